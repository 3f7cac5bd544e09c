"""Opens JSON Lines. Flat objects are read where they lie, in ranges of bytes; nested ones are converted once."""

import re
from codecs import BOM_UTF8
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl
import xxhash

from config.errors import InputError
from pipeline.core.columns import LINE
from pipeline.sources.limits import check_columns
from pipeline.sources.partitions import Contents, Request, survey
from pipeline.sources.readers.cells import as_number, as_text, check_cells
from pipeline.sources.readers.csv.layout import count
from pipeline.sources.readers.decoding import NotPlainTextError, check_utf8
from pipeline.sources.readers.header import column_names
from pipeline.sources.readers.json.parsing import parse
from pipeline.sources.readers.parquet import open_frames
from pipeline.sources.readers.values import record_frame
from pipeline.sources.stores import Watch, hash_files, read_range
from pipeline.sources.table import FAULTS, Rows, Span

BLOCK_BYTES = 1 << 19
BLOCKS_A_PARTITION = 80
_TAIL_BYTES = 100
_HALF_A_CHARACTER = re.compile(rb"\\u[dD](?:[89abAB]..(?!\\u[dD][c-fC-F])|[c-fC-F](?<![dD][89abAB]..\\u..))")


@dataclass(frozen=True)
class LinesPart:
    watch: Watch
    start: int
    end: int
    first_line: int
    lines: int
    kinds: Mapping[str, pl.DataType]
    """Each column's type where it first appears."""

    @property
    def file(self) -> str:
        return self.watch.name

    def load(
        self,
        text: Collection[str],
        numbers: Collection[str] = (),
        stored: Collection[str] = (),
        within: Span | None = None,
    ) -> Rows:
        block, text = read_range(self.watch, self.start, self.end), [*text, *stored]
        asked: dict[str, pl.DataType] = dict.fromkeys([*text, *numbers], pl.String())
        asked |= {name: pl.Float64() for name in numbers if self.kinds[name].is_numeric()}
        asked |= {name: pl.Boolean() for name in numbers if self.kinds[name] == pl.Boolean}
        frame = read_flat(block, asked, self.first_line, self.lines)
        if frame is None:
            frame = read_any(block, self.file, self.first_line)
            frame = frame.with_columns(pl.lit(None, pl.String).alias(name) for name in asked if name not in frame)
        kinds = frame.schema
        frame = frame.select(
            LINE, *(as_text(name, kinds[name]) for name in text), *(as_number(name, kinds[name]) for name in numbers)
        )
        check_cells(frame, self.file)
        return Rows(frame, FAULTS.to_frame())


def open_lines(path: Path, request: Request) -> Contents:
    if contents := open_flat(path, request.name):
        return contents
    blocks = _blocks(path, request.name, BLOCK_BYTES * BLOCKS_A_PARTITION // 2)
    frames = (read_any(block, request.name, line) for block, _, line, _ in blocks)
    return replace(open_frames(frames, request), fingerprint=hash_files([path]))


def read_any(block: bytes, name: str, first_line: int) -> pl.DataFrame:
    """Copes with nesting, NaN and blank lines, and names a faulty line."""
    records = {}
    for number, line in enumerate(block.removeprefix(BOM_UTF8).split(b"\n"), first_line):
        if line.strip():
            if not isinstance(record := parse(line, name, number), dict):
                raise InputError(f"{name}: line {number} is not a JSON object.")
            records[number] = record
    return record_frame(list(records.values()), name).with_columns(pl.Series(LINE, list(records), pl.Int64))


def read_flat(block: bytes, kinds: Mapping[str, pl.DataType], first_line: int, lines: int) -> pl.DataFrame | None:
    """A kernel: gives what `read_any` would for flat objects, several times as fast, or None if it is not sure."""
    if b"\\" in block and _HALF_A_CHARACTER.search(block):
        return None
    try:
        frame = pl.read_ndjson(block, schema=dict(kinds) or {LINE: pl.Int64})
    except pl.exceptions.PolarsError:
        return None
    return frame.with_columns(pl.int_range(first_line, first_line + lines).alias(LINE)) if len(frame) == lines else None


def open_flat(path: Path, name: str) -> Contents | None:
    """One pass hashes the file, finds its columns and cuts it at line ends."""
    watch, digest = Watch(path, name), xxhash.xxh3_128()
    kinds: dict[str, pl.DataType] = {}
    blocks: list[LinesPart] = []
    for block, start, first_line, lines in _blocks(path, name, BLOCK_BYTES):
        if count(block, "{") != lines or b"[" in block or not _add_columns(kinds, block, lines):
            return None
        check_columns(name, len(kinds))
        digest.update(block)
        blocks.append(LinesPart(watch, start, start + len(block), first_line, lines, kinds))
    if not kinds or column_names(list(kinds)) != list(kinds):
        return None
    # The last lines show at once whether the export was cut off.
    blocks[-1].load(())
    sample = blocks[0].load([column for column, kind in kinds.items() if kind == pl.String]).frame
    runs = (blocks[at : at + BLOCKS_A_PARTITION] for at in range(0, len(blocks), BLOCKS_A_PARTITION))
    parts = [replace(run[0], end=run[-1].end, lines=sum(each.lines for each in run)) for run in runs]
    return Contents(list(kinds), parts, digest.hexdigest(), *survey(sample), writes_points=True)


def _add_columns(kinds: dict[str, pl.DataType], block: bytes, lines: int) -> bool:
    """Parses the block only if it has not one key for each known column on each line. False if that fails."""
    codes = np.frombuffer(block, np.uint8)
    keys = np.count_nonzero((codes[:-1] == ord('"')) & (codes[1:] == ord(":")))
    if kinds and keys == lines * len(kinds):
        return True
    try:
        found = pl.scan_ndjson(block, infer_schema_length=None).collect_schema()
    except pl.exceptions.PolarsError:
        return False
    kinds |= {name: kind for name, kind in found.items() if kinds.get(name, pl.Null) == pl.Null}
    # Of a key that is given twice, polars would take the first value and other readers the last.
    return bool(keys <= lines * len(kinds))


def _blocks(path: Path, name: str, size: int) -> Iterator[tuple[bytes, int, int, int]]:
    """Runs of whole lines, each with its place, its first line and its lines up to any last blank ones."""
    start, line = 0, 1
    with path.open("rb") as file:
        while block := file.read(size):
            if start == 0 and b"\r{" in block:
                raise NotPlainTextError(name)
            block += file.readline()
            check_utf8(block, name)
            breaks, tail = count(block, "\n"), block[-_TAIL_BYTES:]
            yield block, start, line, breaks + 1 - tail.count(b"\n", len(tail.rstrip()))
            start, line = start + len(block), line + breaks
