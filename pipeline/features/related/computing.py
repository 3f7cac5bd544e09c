"""Computes a related table's features for customers as of dates. Training and the weekly run both come here."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
import polars as pl

from pipeline.core.arrays import Codes, blocks
from pipeline.features.related.aggregating import Aggregator, Moments, plan_edges
from pipeline.features.related.batches import Batch, BatchReader
from pipeline.features.related.definitions import Related
from pipeline.features.related.events import EventTable, day_numbers
from pipeline.features.related.matching import NOBODY, Customers
from pipeline.features.related.operations import aggregates_of, compute
from pipeline.features.related.peers import as_column
from pipeline.features.schema import AS_OF

MOST_CELLS = 40_000_000
"""Of 4 or 8 bytes each. Customers who need more are taken a block at a time."""
MOST_HELD = 40_000_000
"""Events that fit in so many numbers stay in memory for the next block. The rest are read again."""


@dataclass(frozen=True)
class Computed:
    features: pl.DataFrame
    arrivals: Codes
    """The number of events on each day that was read, the last day first."""
    matched: Codes
    """Those among them that belong to the customers asked about."""


def compute_features(
    related: Related, events: EventTable, rows: pl.DataFrame, unseen_days: int = 0, days_counted: int = 0
) -> Computed:
    """`rows` has ids, WEIGHT, AS_OF and the columns that define peers. No row sees anything after its AS_OF."""
    customers = Customers(rows[events.matches], events.table.name)
    numbers, days = customers.numbers, day_numbers(rows[AS_OF])
    aggregates = aggregates_of(related.features)
    edges = plan_edges(aggregates, Moments(numbers, days, unseen_days))
    first, last = min(int(one[0]) for one in edges.values()) + 1, int(days.max())
    first = min(first, last - days_counted + 1)
    size = max(1, MOST_CELLS // sum(len(one) - 1 for one in edges.values()))
    reader = BatchReader(events, customers, aggregates, related.steps)
    all_fit = len(customers) <= size
    scan = _Scan(events, reader, first, last, room=0 if all_fit else MOST_HELD)

    is_one_day = days.min() == last
    values = {feature: np.empty(rows.height) for feature in related.features}
    for start in range(0, len(customers), size):
        block = range(start, min(start + size, len(customers)))
        aggregator = scan.aggregate(Aggregator(edges, len(block), related.steps), None if all_fit else block)
        own = np.flatnonzero((numbers >= block.start) & (numbers < block.stop))
        for some in (own[run] for run in blocks(len(own))):
            moments = Moments(numbers[some] - start, days[:1] if is_one_day else days[some], unseen_days)
            read = lru_cache(partial(aggregator.read, moments))
            for feature, column in values.items():
                column[some] = compute(feature, read)
        del aggregator, read
    columns = [as_column(feature, values.pop(feature), rows) for feature in related.features]
    return Computed(pl.DataFrame(columns), *scan.counts())


class _Scan:
    """Passes over the events from one day to another."""

    def __init__(self, events: EventTable, reader: BatchReader, first: int, last: int, room: int) -> None:
        self._events, self._reader, self._first, self._last, self._room = events, reader, first, last, room
        self._held: dict[int, list[Batch]] = {}
        self._counts: dict[int, Codes] = {}

    def aggregate(self, aggregator: Aggregator, block: range | None) -> Aggregator:
        """With no `block`, the aggregator has room for every customer."""

        def add(place: int) -> None:
            for batch in self._held[place] if place in self._held else self._read(place):
                aggregator.add(batch.of_customers(block) if block else batch)

        list(self._events.each_partition(add))
        aggregator.close()
        return aggregator

    def counts(self) -> Codes:
        """By day: of all events, and of those of known customers."""
        return sum(self._counts.values(), np.zeros((2, self._last - self._first + 1), np.intp))

    def _read(self, place: int) -> Iterator[Batch]:
        held, counts = [], np.zeros((2, self._last - self._first + 1), np.intp)
        for batch in self._reader.read(place, self._first, self._last):
            ages, is_known = self._last - batch.days, batch.customers != NOBODY
            everybody, strangers = (np.bincount(each, minlength=counts.shape[1]) for each in (ages, ages[~is_known]))
            counts += everybody, everybody - strangers
            yield (known := batch.only(is_known))
            self._room -= len(known.days) * (2 + len(known.columns))
            held += [known] if self._room > 0 else []
        self._counts[place] = counts
        if self._room > 0:
            self._held[place] = held
