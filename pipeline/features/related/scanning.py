"""Passes over the events of some days: once, or once for each block of customers where they are too many for one."""

from collections.abc import Iterator

import numpy as np

from pipeline.core.arrays import Codes
from pipeline.features.related.aggregating import Aggregator
from pipeline.features.related.batches import Batch, BatchReader
from pipeline.features.related.matching import NOBODY

MOST_HELD = 40_000_000
"""Events that fit in so many numbers stay in memory for the next block. The rest are read again."""


class Scan:
    def __init__(self, reader: BatchReader, first: int, last: int, *, has_blocks: bool) -> None:
        self._reader, self._first, self._last, self._has_blocks = reader, first, last, has_blocks
        self._room = MOST_HELD if has_blocks else 0
        self._held: dict[int, list[Batch]] = {}
        self._counts: dict[int, Codes] = {}

    def fill(self, aggregator: Aggregator, block: range) -> None:
        def add(place: int) -> None:
            for batch in self._held[place] if place in self._held else self._read(place):
                aggregator.add(batch.of_customers(block) if self._has_blocks else batch)

        list(self._reader.events.each_partition(add))
        aggregator.close()

    def counts(self) -> Codes:
        """By day, the last day first: a row for all events, and one for those of known customers."""
        return sum(self._counts.values(), self._no_counts())

    def _no_counts(self) -> Codes:
        return np.zeros((2, self._last - self._first + 1), np.intp)

    def _read(self, place: int) -> Iterator[Batch]:
        """The events of known customers."""
        held, counts = [], self._no_counts()
        for batch in self._reader.read(place, self._first, self._last):
            ages, is_known = self._last - batch.days, batch.customers != NOBODY
            counts += np.bincount(ages, minlength=counts.shape[1])
            counts[1] -= np.bincount(ages[~is_known], minlength=counts.shape[1])
            known = batch.only(is_known)
            yield known
            self._room -= len(known.days) * (2 + len(known.columns))
            if self._room > 0:
                held.append(known)
        self._counts[place] = counts
        if self._room > 0:
            self._held[place] = held
