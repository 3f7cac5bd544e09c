"""Opens Parquet files, here or on S3, in ranges of rows. Formats that are converted once end up here too."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime, time, timedelta
from itertools import groupby, pairwise
from pathlib import Path
from zoneinfo import ZoneInfo

import polars as pl

from config.errors import NotReadyError
from pipeline.core.columns import LINE
from pipeline.sources.limits import check_columns
from pipeline.sources.names import check_same_columns
from pipeline.sources.partitions import SAMPLE_ROWS, Contents, Request, survey
from pipeline.sources.readers.cells import as_number, as_stored, as_text, check_cells, flattened
from pipeline.sources.stores import Watch, hash_files
from pipeline.sources.table import FAULTS, Rows, Span

PARTITION_ROWS = 350_000
BULK_CELLS = 8_000_000
"""Larger partitions cut fewer row groups in two, each of which is then decoded twice."""
_ROW = "__row in file"


@dataclass(frozen=True)
class ParquetPart:
    watch: Watch
    constants: Mapping[str, str | None] = field(default_factory=dict)
    """The columns that its folders' names hold, as in `region=Norte/`."""
    first_line: int = 1
    start: int = 0
    rows: int = 0

    @property
    def file(self) -> str:
        return self.watch.name

    def scan(self) -> pl.LazyFrame:
        # polars pushes these two into the scan only while nothing has asked for its schema.
        scan = pl.scan_parquet(self.watch.address, glob=False, hive_partitioning=False)
        scan = scan.with_row_index(_ROW, self.first_line).slice(self.start, self.rows)
        scan = flattened(scan.drop(_ROW) if LINE in scan.collect_schema() else scan.rename({_ROW: LINE}))
        own = scan.collect_schema()
        return scan.with_columns(
            pl.lit(value, pl.String).alias(name) for name, value in self.constants.items() if name not in own
        )

    def load(
        self,
        text: Collection[str],
        numbers: Collection[str] = (),
        stored: Collection[str] = (),
        within: Span | None = None,
    ) -> Rows:
        with reading(self.watch):
            scan = self.scan()
            kinds = scan.collect_schema()
            if within and kinds[within.column] in (pl.Date, pl.Datetime):
                scan = scan.filter(_may_be_within(within, kinds[within.column]))
            frame = scan.select(
                pl.col(LINE).cast(pl.Int64),
                *(as_text(name, kinds[name]) for name in text),
                *(as_number(name, kinds[name]) for name in numbers),
                *(as_stored(name, kinds[name]) for name in stored),
            ).collect()
        check_cells(frame.drop(stored), self.file)
        return Rows(frame, FAULTS.to_frame())


def open_parquet(files: Sequence[ParquetPart], fingerprint: str, *, in_bulk: bool = False) -> Contents:
    """The files are parts of one table, so they must have the same columns. `in_bulk` is as in `Request`."""
    parts: list[ParquetPart] = []
    columns: list[str] = []
    texts: set[str] = set()
    for file in files:
        with reading(file.watch):
            stored = file.scan().collect_schema()
            rows = pl.scan_parquet(file.watch.address, glob=False).select(pl.len()).collect().item()
        own = [name for name in stored if name != LINE]
        check_columns(file.file, len(own))
        columns = columns or own
        check_same_columns(file.file, own, files[0].file, columns)
        texts.update(name for name in own if stored[name] in (pl.String, pl.Categorical, pl.Enum))
        most_rows = max(PARTITION_ROWS, BULK_CELLS // max(len(own), 1)) if in_bulk else PARTITION_ROWS
        count = -(-rows // most_rows)
        # With an even number of partitions, workers finish together.
        count += count % 2 if len(files) == 1 < count else 0
        cuts = [rows * each // count for each in range(count)] + [rows]
        parts += [replace(file, start=start, rows=end - start) for start, end in pairwise(cuts)]
    parts = parts or [files[0]]
    if in_bulk:
        # One process reads it all, so a decimal mark can wait until a cell depends on it.
        return Contents(columns, parts, fingerprint, marks=dict.fromkeys(sorted(texts)), doubtful=())
    sample = replace(parts[0], rows=min(parts[0].rows, SAMPLE_ROWS)).load(sorted(texts)).frame
    return Contents(columns, parts, fingerprint, *survey(sample))


def open_frames(frames: Iterable[pl.DataFrame], request: Request) -> Contents:
    """Writes rows that came in another format into scratch. A column that a batch lacks is blank there."""
    files, line = [], 1
    columns: dict[str, None] = {}
    for frame in _batches(frames):
        if frame.width:
            frame.write_parquet(path := request.new_path(), compression="lz4", statistics=False)
            files.append(ParquetPart(Watch(path, request.name), first_line=line))
            columns |= dict.fromkeys(name for name in files[-1].scan().collect_schema() if name != LINE)
            check_columns(request.name, len(columns))
        line += frame.height
    if not columns:
        raise NotReadyError(f"{request.name} is empty.")
    fingerprint = hash_files(Path(file.watch.address) for file in files)
    contents = open_parquet([replace(file, constants=columns) for file in files], fingerprint)
    return replace(contents, writes_points=True)


def _batches(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Joins small pages of one shape, since each partition has a fixed cost."""
    for _, alike in groupby(frames, lambda frame: frame.schema):
        batch, rows = [], 0
        for frame in alike:
            batch.append(frame)
            if (rows := rows + frame.height) >= PARTITION_ROWS // 2:
                yield pl.concat(batch)
                batch, rows = [], 0
        if batch:
            yield pl.concat(batch)


def _may_be_within(span: Span, kind: pl.DataType) -> pl.Expr:
    """A plain comparison, which polars holds against the statistics of each row group to skip it unread."""
    cells = pl.col(span.column)
    if kind == pl.Date:
        return span.contains(cells)
    zone = kind.time_zone if isinstance(kind, pl.Datetime) else None
    noon = time(12, tzinfo=ZoneInfo(zone) if zone else None)
    bounds = [pl.lit(True)]
    if span.first:
        bounds.append(cells > datetime.combine(span.first - timedelta(days=1), noon))
    if span.last:
        bounds.append(cells < datetime.combine(span.last + timedelta(days=1), noon))
    return pl.all_horizontal(bounds)


@contextmanager
def reading(watch: Watch) -> Iterator[None]:
    with watch.reading():
        try:
            yield
        except pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError:
            raise NotReadyError(
                f"{watch.name} cannot be read as Parquet: it is unfinished, damaged, out of reach or in another format."
            ) from None
