"""What all formats share: stored cells become the kinds that a caller asks for, under one decimal mark a column."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import polars as pl

from config.errors import InputError
from pipeline.snapshot.numbers import Mark, ambiguous, finite, means_no_number, parse_numbers, shown_mark
from pipeline.snapshot.table import FAULTS, LINE, Rows

NOT_A_NUMBER = "not a number"
SAMPLE_ROWS = 2_000


class Part(Protocol):
    """A run of rows as their format stores them."""

    @property
    def file(self) -> str: ...

    def load(self, text: Collection[str], numbers: Collection[str] = ()) -> Rows:
        """`text` as String; `numbers` in a numeric type where that is beyond doubt, or else as String too."""


@dataclass(frozen=True)
class Contents:
    """What a format finds in a file."""

    columns: Sequence[str]
    parts: Sequence[Part]
    fingerprint: str
    marks: Mapping[str, Mark | None]
    """For each column stored as text, the decimal mark that its first rows show."""
    doubtful: Collection[str]
    """The columns whose first rows hold cells such as 1.234."""
    usual_mark: Mark | None = None
    """The mark that the format itself speaks for."""


def survey(sample: pl.DataFrame) -> tuple[dict[str, Mark | None], list[str]]:
    """The `marks` and `doubtful` of a table's first rows."""
    texts = sample.select(pl.col(pl.String))
    marks = {cells.name: shown_mark(cells) for cells in texts}
    return marks, [cells.name for cells in texts if not marks[cells.name] and len(ambiguous(cells))]


class DecimalMarks:
    """Settles a column's mark for the whole table, reading beyond the first rows only when a cell depends on it."""

    def __init__(self, contents: Contents, setting: Mark | None) -> None:
        self._contents = contents
        self._fallback = setting or contents.usual_mark
        self._settled = {column: mark for column, mark in contents.marks.items() if mark}
        # Settled here, once, so that workers do not each search the table.
        for column in contents.doubtful:
            self._settle(column)

    def of(self, cells: pl.Series, file: str) -> Mark:
        if cells.name in self._settled:
            return self._settled[cells.name]
        doubtful = ambiguous(cells)
        mark = self._settle(cells.name) if len(doubtful) else "."
        if mark is None:
            raise InputError(
                f"{file}: in the column {cells.name!r}, {doubtful[0].strip()} could have a decimal mark or a thousands "
                'mark, and nothing in the file settles it. Set data.decimal to "." or ",".'
            )
        return mark

    def _settle(self, column: str) -> Mark | None:
        shown = next(self._search([column]), None) or set(filter(None, self._contents.marks.values()))
        shown = shown or next(self._search(self._contents.marks), set())
        mark = shown.pop() if len(shown) == 1 else self._fallback
        if mark:
            self._settled[column] = mark
        return mark

    def _search(self, columns: Collection[str]) -> Iterator[set[Mark]]:
        for part in self._contents.parts:
            if shown := set(filter(None, map(shown_mark, part.load(columns).frame.drop(LINE)))):
                yield shown


@dataclass(frozen=True)
class TypedPiece:
    part: Part
    marks: DecimalMarks

    @property
    def file(self) -> str:
        return self.part.file

    def read(self, text: Collection[str] = (), numbers: Collection[str] = (), names: Collection[str] = ()) -> Rows:
        stored = self.part.load([*text, *names], numbers)
        frame = stored.frame.with_columns(
            *(pl.col(name).cast(pl.Categorical) for name in names),
            *(pl.col(name).cast(pl.Float64) for name in numbers if stored.frame.schema[name] != pl.String),
        )
        faults, converted = [stored.faults], []
        for cells in map(stored.frame.get_column, numbers):
            if cells.dtype == pl.String:
                converted.append(parse_numbers(cells, self.marks.of(cells, self.file)))
                if converted[-1].null_count() > cells.null_count():
                    faults.append(_unread(frame[LINE], cells, converted[-1]))
            elif cells.dtype.is_float():
                converted.append(finite(frame[cells.name]))
        return Rows(frame.with_columns(converted), pl.concat(faults))


def _unread(lines: pl.Series, cells: pl.Series, numbers: pl.Series) -> pl.DataFrame:
    lost = pl.DataFrame({LINE: lines, "value": cells}).filter(numbers.is_null() & cells.is_not_null())
    lost = lost.filter(~means_no_number(lost["value"]))
    return lost.with_columns(column=pl.lit(cells.name), cause=pl.lit(NOT_A_NUMBER)).select(FAULTS.names())
