"""A direct-address table: whole numbers that lie close together, as serial ids do, are looked up without hashing."""

import numpy as np
import polars as pl

from pipeline.core.arrays import Codes

_MOST_SLOTS = 1 << 24


class NumberTable:
    """`NumberTable(numbers, answers)(cells)` gives each cell the answer of the number that it equals, or else -1."""

    def __init__(self, numbers: Codes, answers: Codes) -> None:
        # The first and the last slot stay empty, and stand for all that lies beyond them.
        self._below = int(numbers.min()) - 1
        self._slots = np.full(int(numbers.max()) - self._below + 2, -1, np.int32)
        self._slots[numbers - self._below] = answers

    @staticmethod
    def can_hold(numbers: Codes) -> bool:
        return bool(len(numbers) and numbers.min() >= 0 and np.ptp(numbers) < _MOST_SLOTS)

    def __call__(self, cells: pl.Series) -> Codes:
        numbers = (cells.fill_null(self._below) if cells.has_nulls() else cells).to_numpy()
        answers: Codes = self._slots.take(numbers - self._below, mode="clip").astype(np.intp)
        return answers
