"""Reads a table of events, a partition at a time."""

from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import date, timedelta

import polars as pl

from pipeline.core.columns import ID
from pipeline.core.kernels.windows import Days
from pipeline.features.related.set_aside import SetAside
from pipeline.sources.names import require_column
from pipeline.sources.table import Span, Table

_EPOCH = date(1970, 1, 1)
_THREADS = 3
"""One reads while the others add up. More would only queue for the interpreter."""


@dataclass(frozen=True)
class EventTable:
    name: str
    """Its name in the settings."""
    table: Table
    id: str
    date: str
    ignored: Collection[str] = ()
    matches: str = ID
    """The customers' column that its ids refer to: ID or ACCOUNT_ID."""
    is_snapshots: bool = False
    """Whether each row is a customer's state on a date, and not something that happened."""
    set_aside: SetAside = field(default_factory=SetAside)

    def column(self, name: str) -> str:
        return require_column(self.table, name, f"which the model reads from data.related.{self.name}")

    def read(
        self,
        place: int,
        first: int,
        last: int,
        text: Collection[str] = (),
        numbers: Collection[str] = (),
        *,
        with_ids: bool = True,
    ) -> pl.DataFrame:
        """The id, the date and these columns of one partition, for the days from `first` to `last`."""
        span = Span(self.date, as_date(first), as_date(last))
        stored = [self.id, *text] if with_ids else text
        rows = self.table.partitions[place].read(numbers=numbers, dates=[self.date], stored=stored, within=span)
        if not self.is_snapshots:
            self.set_aside.note(place, rows, self.date)
        return rows.frame

    def each_partition[Result](self, work: Callable[[int], Result]) -> Iterator[Result]:
        """`work` is given each partition's place. It runs in threads, which polars and NumPy leave free to run."""
        with ThreadPoolExecutor(_THREADS) as threads:
            yield from threads.map(work, range(len(self.table.partitions)))
        self.set_aside.refuse_many(self.table)


def day_numbers(dates: pl.Series) -> Days:
    return dates.to_physical().to_numpy()


def day_number(day: date) -> int:
    return (day - _EPOCH).days


def as_date(day: int) -> date:
    return _EPOCH + timedelta(int(day))
