"""Window aggregates for many customers and dates in one pass over unsorted events, by prefix sums.

Time is cut into periods at the edges of the windows. Each event is folded into the cell of its customer and period;
a running total (or maximum) over the periods then answers any window with two look-ups. Cells are whole numbers, so
the order in which events come makes no difference.
"""

from itertools import pairwise
from threading import Lock
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from pipeline.core.arrays import Codes

Whole = NDArray[np.int64]
Days = NDArray[np.int32]
Fold = Literal["sum", "latest", "earliest"]


class Windows:
    """A window runs from after one of the `edges` up to and including a later one. Threads may share it.

    With "sum" it gives the sum of the window's values. With "latest" it gives the greatest value up to the window's
    end, and with "earliest" the greatest from its start on; such values are positive, and 0 says that there is none.
    """

    def __init__(self, fold: Fold, edges: Days, customers: int, *, is_small: bool) -> None:
        """Counts and days are small: they fit in 32 bits, which halves the memory that each event must reach."""
        self._fold, self._lock = fold, Lock()
        self.first, self.last = int(edges[0]) + 1, int(edges[-1])
        # Row 0 stands for the time before the first edge, and stays empty.
        self._cells = np.zeros((len(edges), customers), np.int32 if is_small else np.int64)
        self._row_starts = np.searchsorted(edges, np.arange(self.first - 1, self.last + 1)) * customers
        self._combine = np.add if fold == "sum" else np.maximum

    def add(self, customers: Codes, days: Days, span: tuple[int, int], values: Whole | Days | int) -> None:
        """The days lie within `span`, and that within `first` to `last`."""
        cells, places = self._locate(customers, days, span)
        folded = np.asarray(values, cells.dtype)
        with self._lock:
            self._combine.at(cells, places, folded)

    def close(self) -> None:
        """Call it once, after the last `add`."""
        rows = self._cells[:0:-1] if self._fold == "earliest" else self._cells[1:]
        for before, row in pairwise(rows):
            self._combine(before, row, out=row)

    def read(self, customers: Codes, starts: Days, ends: Days) -> Whole:
        """`starts` and `ends` are edges: one for each customer, or one for all."""

        def at(days: Days) -> Whole:
            cells, places = self._locate(customers, days, (int(days.min()), int(days.max())))
            return cells.take(places)

        if self._fold == "sum":
            return at(ends) - at(starts)
        return at(starts + 1 if self._fold == "earliest" else ends)

    def _locate(self, customers: Codes, days: Days, span: tuple[int, int]) -> tuple[Whole, Codes]:
        """Cells, and the place of each customer and day among them. Days of one period need no look-up."""
        cells, before = self._cells.reshape(-1), self.first - 1
        first_row, last_row = (self._row_starts[day - before] for day in span)
        if first_row == last_row:
            return cells[first_row:], customers
        return cells, self._row_starts.take(days - before) + customers
