"""Sums over possible calls, from which a list of any length can be forecast."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from pipeline.core.arrays import Floats
from pipeline.core.columns import GAIN, LOSS, RISK, SAVE_RATE
from pipeline.core.kernels.distinct import distinct_rows
from pipeline.core.kernels.product_sums import product_sums
from pipeline.policy.accounts import LINES
from pipeline.policy.assignment import SPEND
from pipeline.policy.forecast import Forecast

_DROPPED_BITS = 17
"""What remains of a float32's size is a bin: 64 for each doubling, whatever the currency."""
_BINS_A_SIDE = 1 << (31 - _DROPPED_BITS)
_SHARE = "share"
_PRODUCTS = ((_SHARE,), (RISK,), (RISK, LOSS), (RISK, SAVE_RATE), (RISK, LOSS, SAVE_RATE), (SPEND, _SHARE))
"""What each figure of CallSums adds up."""


class CallSums(NamedTuple):
    """An account's lines share its call and its cost equally."""

    calls: float = 0.0
    leavers: float = 0.0
    at_risk: float = 0.0
    saves: float = 0.0
    kept: float = 0.0
    cost: float = 0.0

    @classmethod
    def of(cls, lines: pl.DataFrame) -> Self:
        return cls(*product_sums(_factors(lines), _PRODUCTS).ravel().tolist())

    @classmethod
    def by(cls, column: str, lines: pl.DataFrame) -> dict[Any, Self]:
        examples, which = distinct_rows(lines[column])
        sums = product_sums(_factors(lines), _PRODUCTS, which.to_numpy().astype(np.intp), len(examples))
        return {name: cls(*own) for name, own in zip(lines[column][examples], sums.T.tolist(), strict=True)}

    def __add__(self, other: Self) -> CallSums:  # type: ignore[override]
        return CallSums(*np.add(self, other).tolist())

    def scaled(self, factor: float) -> CallSums:
        return CallSums(*(factor * figure for figure in self))

    @property
    def forecast(self) -> Forecast:
        return Forecast(
            calls=round(self.calls),
            leavers_reached=self.leavers,
            expected_saves=self.saves,
            cost=self.cost,
            revenue_kept=self.kept,
            expected_gain=self.kept - self.cost,
        )


@dataclass(frozen=True)
class GainHistogram:
    sums: Floats
    """A row for each figure of CallSums, and a column for each bin of gain, from the highest."""

    @classmethod
    def of(cls, lines: pl.DataFrame) -> Self:
        gains = lines[GAIN].to_numpy()
        sizes = np.abs(gains).astype(np.float32).view(np.int32) >> _DROPPED_BITS
        bins = (_BINS_A_SIDE + np.where(gains > 0, -sizes, sizes)).astype(np.intp)
        return cls(product_sums(_factors(lines), _PRODUCTS, bins, 2 * _BINS_A_SIDE))

    def __add__(self, other: Self) -> GainHistogram:
        return GainHistogram(self.sums + other.sums)

    @property
    def total(self) -> CallSums:
        return CallSums(*self.sums.sum(axis=1).tolist())

    def top(self, calls: int) -> CallSums:
        """The best `calls` accounts."""
        running = np.pad(self.sums[:, self.sums[0] > 0].cumsum(axis=1), [(0, 0), (1, 0)])
        return CallSums(*(float(np.interp(calls, running[0], sums)) for sums in running))


def _factors(lines: pl.DataFrame) -> pl.DataFrame:
    return lines.select(RISK, LOSS, SAVE_RATE, SPEND, (1 / pl.col(LINES)).alias(_SHARE))
