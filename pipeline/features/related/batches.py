"""Turns a partition of events into arrays of whole numbers, and picks out those of a period or a kind."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import polars as pl

from pipeline.core.arrays import Codes, Flags
from pipeline.core.kernels.memo import Memo
from pipeline.core.kernels.windows import Days, Whole
from pipeline.core.keys import id_keys
from pipeline.features.related.definitions import Kind
from pipeline.features.related.events import EventTable, day_numbers
from pipeline.features.related.matching import Customers
from pipeline.features.related.operations import Aggregate
from pipeline.sources.spelling import fold_flag

VALUE_LIMIT = 1 << 42
"""No value counts for as many steps as this, which is millions of times a usual one."""
_BLANK = -VALUE_LIMIT
_TEXT_CODES = 1 << 27
_USUAL_SPELLINGS = 2_000
_BATCH_ROWS = 700_000
"""A batch brings every customer's cells into the processor's cache, so smaller ones are slower."""


@dataclass
class Batch:
    """Some events, none of them dated outside `span`."""

    customers: Codes
    days: Days
    span: tuple[int, int]
    columns: dict[str, Whole]
    """Numbers in steps, and text as codes."""
    _kinds: dict[Kind, Batch] = field(default_factory=dict)

    def select(self, first: int, last: int, kind: Kind | None, column: str | None) -> Batch | None:
        """The events of a kind, from one day to another, in which `column` is filled in. It has no other column."""
        span = max(first, self.span[0]), min(last, self.span[1])
        if span[0] > span[1]:
            return None
        source = self._of_kind(kind) if kind else self
        events = Batch(source.customers, source.days, span, {column: source.columns[column]} if column else {})
        if span != self.span:
            events = events.only((events.days >= first) & (events.days <= last))
        return events.only(events.columns[column] != _BLANK) if column else events

    def of_customers(self, numbers: range) -> Batch:
        """Numbered again from 0."""
        own = self.only((self.customers >= numbers.start) & (self.customers < numbers.stop))
        return Batch(own.customers - numbers.start if numbers.start else own.customers, own.days, own.span, own.columns)

    def only(self, wanted: Flags) -> Batch:
        if wanted.all():
            return self
        rows = np.flatnonzero(wanted)
        columns = {name: values.take(rows) for name, values in self.columns.items()}
        return Batch(self.customers.take(rows), self.days.take(rows), self.span, columns)

    def _of_kind(self, kind: Kind) -> Batch:
        if kind not in self._kinds:
            others = {name: values for name, values in self.columns.items() if name != kind.column}
            is_of_kind = self.columns[kind.column] == _code_of(kind.value)
            self._kinds[kind] = Batch(self.customers, self.days, self.span, others).only(is_of_kind)
        return self._kinds[kind]


class BatchReader:
    """Reads only the columns that the aggregates need. A column with a step is a number, and any other is text."""

    def __init__(
        self, events: EventTable, customers: Customers, aggregates: Collection[Aggregate], steps: Mapping[str, float]
    ) -> None:
        names = {one.column for one in aggregates if one.column} | {one.kind.column for one in aggregates if one.kind}
        self.events, self._customers, self._steps = events, customers, steps
        self._numbers = {name: events.column(name) for name in names if name in steps}
        self._text = {name: events.column(name) for name in names if name not in steps}
        self._codes = Memo(text_codes, _USUAL_SPELLINGS)

    def read(self, place: int, first: int, last: int) -> Iterator[Batch]:
        """The events of unknown customers are still in, with NOBODY as their customer."""
        frame = self.events.read(place, first, last, list(self._text.values()), list(self._numbers.values()))
        for rows in frame.iter_slices(_BATCH_ROWS):
            columns = {name: _in_steps(rows[found], self._steps[name]) for name, found in self._numbers.items()}
            for name, found in self._text.items():
                columns[name] = codes = self._codes(rows[found])
                codes[codes < 0] = _BLANK
            days = day_numbers(rows[self.events.date])
            yield Batch(self._customers.find(rows[self.events.id]), days, (int(days.min()), int(days.max())), columns)


def text_codes(cells: pl.Series) -> Codes:
    """One code for all spellings of a value, and -1 for a blank."""
    text = cells.cast(pl.String).fill_null("")
    distinct = text.unique()
    folded = pl.Series([fold_flag(cell) for cell in distinct], dtype=pl.String)
    codes = np.where((folded == "").to_numpy(), -1, (id_keys(folded) % _TEXT_CODES).astype(np.intp))
    return text.replace_strict(distinct, codes, return_dtype=pl.Int64).cast(pl.Int64).to_numpy()


@cache
def _code_of(value: str) -> int:
    return int(text_codes(pl.Series([value]))[0])


def _in_steps(numbers: pl.Series, step: float) -> Whole:
    steps = np.rint(numbers.to_numpy() / step).clip(1 - VALUE_LIMIT, VALUE_LIMIT - 1)
    # fmax turns what is missing into the mark for a blank.
    whole: Whole = np.fmax(steps, _BLANK).astype(np.int64)
    return whole
