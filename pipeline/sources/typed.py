"""Turns stored cells into the kinds that a caller asks for, under one decimal mark and one date order a column."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

import polars as pl

from config.data import Data
from config.errors import InputError
from pipeline.core.columns import LINE
from pipeline.sources.dates import DateOrderError, Order, parse_dates, shown_order
from pipeline.sources.numbers import Mark, ambiguous, finite, means_no_number, parse_numbers, shown_mark
from pipeline.sources.partitions import Contents, Part
from pipeline.sources.table import DESCRIPTIONS, FAULTS, NOT_A_DATE, NOT_A_NUMBER, Rows, Span, Table

_PARTS_AGAINST_SETTING = 4
"""How many partitions are searched for a date that overrules `data.date_order`."""


class DecimalMarks:
    """Settles a column's mark for the whole table, reading beyond the first rows only when a cell depends on it."""

    def __init__(self, contents: Contents, setting: Mark | None) -> None:
        self._contents = contents
        self._setting = setting
        self._settled = {column: mark for column, mark in contents.marks.items() if mark}
        # Settled here, once, so that workers do not each search the table.
        self._searched = {column: self._search(column) for column in contents.doubtful}

    def of(self, cells: pl.Series, file: str) -> Mark:
        if cells.name in self._settled:
            return self._settled[cells.name]
        doubtful = ambiguous(cells)
        if doubtful.is_empty():
            return "."
        if cells.name not in self._searched:
            self._searched[cells.name] = self._search(cells.name)
        if mark := self._searched[cells.name] or self._setting:
            return mark
        if self._contents.writes_points and not doubtful.str.contains(",").any():
            return "."
        raise InputError(
            f"{file}: in the column {cells.name!r}, {doubtful[0].strip()!r} could have a decimal mark or a thousands "
            'mark, and nothing in the file settles it. Set data.decimal to "." or ",".'
        )

    def _search(self, column: str) -> Mark | None:
        """The column's own word counts first, and then that of the other columns, if they agree."""
        shown = self._first_shown([column]) or set(self._settled.values()) or self._first_shown(self._contents.marks)
        return shown.pop() if len(shown) == 1 else None

    def _first_shown(self, columns: Collection[str]) -> set[Mark]:
        for part in self._contents.parts:
            if shown := {mark for cells in part.load(columns).frame.drop(LINE) if (mark := shown_mark(cells))}:
                return shown
        return set()


class DateOrders:
    """Settles the order of day and month from other partitions, where a partition's own dates leave it open."""

    def __init__(self, contents: Contents, setting: Order | None) -> None:
        self._parts = contents.parts
        self._setting = setting
        self._searched: dict[str, Order | None] = {}

    def parse(self, cells: pl.Series) -> pl.Series:
        try:
            return parse_dates(cells, self._searched.get(cells.name))
        except DateOrderError:
            self._searched[cells.name] = self._search(cells.name) or self._setting
            return parse_dates(cells, self._searched[cells.name])

    def _search(self, column: str) -> Order | None:
        step = max(1, len(self._parts) // _PARTS_AGAINST_SETTING) if self._setting else 1
        shown = (shown_order(part.load([column]).frame[column]) for part in self._parts[::step])
        return next(filter(None, shown), None)


@dataclass(frozen=True)
class TypedPartition:
    part: Part
    marks: DecimalMarks
    orders: DateOrders
    descriptions: Collection[int] = ()
    """The lines that describe the columns."""
    check_unchanged: Callable[[], None] | None = None
    """Raises if the table as a whole is no longer the one that was opened."""

    @property
    def file(self) -> str:
        return self.part.file

    def read(
        self,
        text: Collection[str] = (),
        numbers: Collection[str] = (),
        dates: Collection[str] = (),
        within: Span | None = None,
        stored: Collection[str] = (),
    ) -> Rows:
        loaded = self.part.load(text, numbers, [*dates, *stored], within)
        if self.check_unchanged:
            self.check_unchanged()
        frame, faults = loaded.frame, [loaded.faults]
        if self.descriptions:
            frame = frame.filter(~pl.col(LINE).is_in(list(self.descriptions)))
            rows = [(line, None, None, DESCRIPTIONS) for line in self.descriptions]
            faults.insert(0, pl.DataFrame(rows, FAULTS, orient="row"))
        for name in dates:
            converted = self.orders.parse(frame[name])
            faults += _unread(frame, converted, NOT_A_DATE)
            frame = frame.with_columns(converted)
        if within and not _all_within(frame[within.column], within):
            frame = frame.filter(within.contains(pl.col(within.column)))
        numeric = [self._numbers(frame[name]) for name in numbers]
        for converted in numeric:
            if frame.schema[converted.name] == pl.String:
                faults += _unread(frame, converted, NOT_A_NUMBER)
        return Rows(frame.with_columns(numeric), pl.concat(faults))

    def _numbers(self, cells: pl.Series) -> pl.Series:
        if cells.dtype == pl.String:
            return parse_numbers(cells, self.marks.of(cells, self.file))
        return finite(cells.cast(pl.Float64)) if cells.dtype.is_float() else cells.cast(pl.Float64)


def typed_table(
    name: str, contents: Contents, settings: Data, check_unchanged: Callable[[], None] | None = None
) -> Table:
    marks, orders = DecimalMarks(contents, settings.decimal), DateOrders(contents, settings.date_order)
    partitions = [TypedPartition(part, marks, orders) for part in contents.parts]
    partitions[0] = replace(partitions[0], descriptions=contents.descriptions)
    partitions[-1] = replace(partitions[-1], check_unchanged=check_unchanged)
    return Table(name, contents.columns, partitions, contents.fingerprint)


def _all_within(days: pl.Series, span: Span) -> bool:
    """Filtering would then only copy every row."""
    ends = pl.Series([days.min(), days.max()], dtype=pl.Date)
    return not days.has_nulls() and bool(pl.select(span.contains(pl.lit(ends)).all()).item())


def _unread(frame: pl.DataFrame, converted: pl.Series, cause: str) -> list[pl.DataFrame]:
    """The faults of the cells that were lost in converting, apart from those that say they are blank."""
    cells = frame[converted.name]
    if converted.null_count() == cells.null_count():
        return []
    lost = pl.DataFrame({LINE: frame[LINE], "value": cells}).filter(converted.is_null() & cells.is_not_null())
    lost = lost.cast({"value": pl.String})
    lost = lost.filter(~means_no_number(lost["value"]))
    return [lost.with_columns(column=pl.lit(cells.name), cause=pl.lit(cause)).select(FAULTS.names())]
