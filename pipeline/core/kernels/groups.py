"""Window functions over rows that share a key, several times as fast as polars' `over` where groups are tiny."""

import numpy as np
import polars as pl

from pipeline.core.arrays import Codes, Floats, Keys

_ROUNDER = 1.5 * 2.0**24
"""Adding this and taking it away again rounds to a multiple of 2**-28, and sums of those are exact."""


class Groups:
    """Every answer has a value for each row, and none depends on the order of the rows. There must be no nulls."""

    def __init__(self, keys: pl.Series) -> None:
        order, ordered = _sorted(keys.to_numpy())
        is_first = np.ones(len(order), dtype=np.bool_)
        is_first[1:] = ordered[1:] != ordered[:-1]
        self._count = int(is_first.sum())
        self._of_row: Codes = np.empty_like(order)
        self._of_row[order] = is_first.cumsum() - 1

    def sum(self, values: pl.Series) -> pl.Series:
        rounded: Floats = values.cast(pl.Float64).to_numpy() + _ROUNDER
        rounded -= _ROUNDER
        return pl.Series(values.name, np.bincount(self._of_row, rounded, self._count).take(self._of_row), pl.Float64)

    def any(self, flags: pl.Series) -> pl.Series:
        if flags.all() or not flags.any():
            return flags
        found = np.zeros(self._count, dtype=np.bool_)
        found[self._of_row.take(flags.arg_true().to_numpy())] = True
        return pl.Series(flags.name, found.take(self._of_row))

    def arg_max(self, values: pl.Series, tie_breakers: pl.Series) -> pl.Series:
        """The row of the group's highest value. Among equals the lowest tie-breaker wins, and those must differ."""
        numbers, highest = values.to_numpy(), np.full(self._count, -np.inf)
        np.maximum.at(highest, self._of_row, numbers)
        tied = np.flatnonzero(highest.take(self._of_row) == numbers)
        groups, breakers = self._of_row.take(tied), tie_breakers.to_numpy().take(tied)
        lowest: Keys = np.full(self._count, np.iinfo(np.uint64).max, dtype=np.uint64)
        np.minimum.at(lowest, groups, breakers)
        wins = lowest.take(groups) == breakers
        winners = np.empty(self._count, dtype=np.uint32)
        winners[groups[wins]] = tied[wins]
        return pl.Series(winners.take(self._of_row))


def _sorted(hashes: Keys) -> tuple[Codes, Keys]:
    """The order and the sorted values. Sorting with each row's number in its last bits is thrice as fast as argsort."""
    row_bits = np.uint64((1 << len(hashes).bit_length()) - 1)
    numbered = hashes & ~row_bits | np.arange(len(hashes), dtype=np.uint64)
    numbered.sort()
    order = (numbered & row_bits).view(np.intp)
    ordered = hashes.take(order)
    if (ordered[1:] < ordered[:-1]).any():
        # Two differ only in those bits.
        mended = np.argsort(ordered, kind="stable")
        return order.take(mended), ordered.take(mended)
    return order, ordered
