"""A week's files as database tables: names that are safe in SQL, column types, and rows in batches."""

import csv
import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import batched, chain, count
from pathlib import Path

import polars as pl
import polars.selectors as cs

from config.columns import Columns
from config.settings import Settings
from jobs.store.week import WeekFolder
from pipeline.core.spreadsheets import as_text
from pipeline.sources.names import find_column

BATCH_ROWS = 10_000

_NAME_BYTES = 58
"""PostgreSQL keeps 63 bytes of a name, and a repeated one gets a number."""
_TAKEN_NAMES = ("week", "tableoid", "xmin", "cmin", "xmax", "cmax", "ctid")
"""Ours, and PostgreSQL's system columns."""


@dataclass(frozen=True)
class Table:
    name: str
    schema: pl.Schema
    batches: Iterator[pl.DataFrame]
    """Read as they are needed, which bounds memory."""


def week_tables(week: WeekFolder, settings: Settings) -> list[Table]:
    summary, parts = week.summary, sorted(week.scores.glob("*.parquet"))
    scores = pl.read_parquet(parts[0], n_rows=0, glob=False)
    about = {"as_of": summary.as_of, "model": summary.model.id, "calls": summary.list.calls}

    def table(name: str, frames: Iterable[pl.DataFrame]) -> Table:
        batches = (_storable(frame, week.path.name) for frame in frames)
        first = next(batches)
        return Table(settings.output.table_prefix + name, first.schema, chain([first], batches))

    return [
        table("scores", chain([scores], _scores(parts))),
        table("calls", _calls(week.calling_list, scores.schema, settings.columns)),
        table("weeks", [pl.DataFrame([about | {"written_at": datetime.now(UTC).isoformat(timespec="seconds")}])]),
    ]


def column_names(headers: Iterable[str]) -> list[str]:
    """Lower-case letters, digits and underscores only, so that no header can be read as SQL. All are distinct."""
    names = list(_TAKEN_NAMES)
    for header in headers:
        # MySQL takes no character beyond the Basic Multilingual Plane in a name.
        words = re.findall(r"[^\W\U00010000-\U0010ffff]+", unicodedata.normalize("NFKC", header).lower())
        stem = "_".join(words).encode()[:_NAME_BYTES].decode(errors="ignore") or "column"
        candidates = chain([stem], (f"{stem}_{number}" for number in count(2)))
        names.append(next(name for name in candidates if name not in names))
    return names[len(_TAKEN_NAMES) :]


def _scores(parts: Iterable[Path]) -> Iterator[pl.DataFrame]:
    for part in parts:
        yield from pl.read_parquet(part, glob=False).iter_slices(BATCH_ROWS)


def _calls(file: Path, scores: pl.Schema, columns: Columns) -> Iterator[pl.DataFrame]:
    """Types are never guessed from the values, so a phone number keeps its zeros and a column its type."""
    csv.field_size_limit(sys.maxsize)
    # polars' batched reader runs hundreds of megabytes ahead of a slow database.
    with file.open(newline="", encoding="utf-8") as text:
        lines = csv.reader(text)
        headers = next(lines)
        numbers = {name: kind for name, kind in scores.items() if kind.is_numeric()} | {"rank": pl.Int64()}
        if columns.account:
            numbers["lines"] = pl.Int64()
        if columns.bill and (header := find_column(headers, columns.bill)):
            numbers[header] = pl.Float64()
        schema = {header: numbers.get(header, pl.String()) for header in headers}
        yield pl.DataFrame(schema=schema)
        for rows in batched(lines, BATCH_ROWS, strict=False):
            cells = pl.DataFrame(rows, schema=dict.fromkeys(headers, pl.String), orient="row")
            yield pl.DataFrame(_as_written(column).cast(schema[column.name]) for column in cells)


def _as_written(cells: pl.Series) -> pl.Series:
    """Takes off the apostrophe that keeps a spreadsheet from running a cell. An empty cell is null."""
    bare = cells.str.strip_prefix("'")
    return bare.zip_with(as_text(bare) == cells, cells).replace("", None)


def _storable(rows: pl.DataFrame, week: str) -> pl.DataFrame:
    """Leaves only what all the databases take: PostgreSQL refuses NUL in text, and MySQL NaN and infinity."""
    floats, texts = cs.float(), ~(cs.numeric() | cs.boolean() | cs.date())
    return (
        rows.rename(dict(zip(rows.columns, column_names(rows.columns), strict=True)))
        .with_columns(texts.cast(pl.String).str.replace_all("\0", ""), pl.when(floats.is_finite()).then(floats))
        .select(pl.lit(week).alias("week"), pl.all())
    )
