"""The sums in which the campaign's experiment is carried from week to week."""

from collections.abc import Iterable
from datetime import date
from typing import Self

from pipeline.core.record import Record


class Additive(Record):
    def __add__(self, other: Self) -> Self:
        return type(self)(**{name: value + getattr(other, name) for name, value in self})


class Sums(Additive):
    """Over accounts, of a weighted outcome y and the weighted figure e that the risks expected for it.

    They are enough for the ratio of y to e, and for its standard error with the account as the unit.
    """

    y: float = 0.0
    e: float = 0.0
    yy: float = 0.0
    ye: float = 0.0
    ee: float = 0.0

    def __sub__(self, other: Sums) -> Sums:
        return Sums(**{name: value - getattr(other, name) for name, value in self})

    def times(self, weight: float) -> Sums:
        square = weight**2
        return Sums(y=weight * self.y, e=weight * self.e, yy=square * self.yy, ye=square * self.ye, ee=square * self.ee)

    @property
    def ratio(self) -> float:
        return self.y / self.e if self.e else 0.0

    @property
    def variance(self) -> float:
        """Of the ratio."""
        return max(self.yy - 2 * self.ratio * self.ye + self.ratio**2 * self.ee, 0.0) / self.e**2 if self.e else 0.0


class Arm(Additive):
    customers: int = 0
    leavers: int = 0
    foreseen: float = 0.0
    """The sum of their risks."""
    churn: Sums = Sums()
    loss: Sums = Sums()


class Comparison(Additive):
    """Controls are weighted up to stand for the called."""

    called: Arm = Arm()
    controls: Arm = Arm()
    called_again: Arm = Arm()
    controls_again: Arm = Arm()
    """Those of each group who had been selected before."""
    call_costs: float = 0.0
    incentives: float = 0.0


class Stratum(Record):
    quarter: date | None
    offer: str
    comparison: Comparison


def pooled(strata: Iterable[Stratum]) -> Comparison:
    return sum((one.comparison for one in strata), Comparison())


class Trial(Record):
    """Every selection so far whose outcome is known."""

    strata: tuple[Stratum, ...] = ()

    def plus(self, quarter: date, offer: str, more: Comparison) -> Trial:
        sums = {(one.quarter, one.offer): one.comparison for one in self.strata}
        sums[quarter, offer] = sums.get((quarter, offer), Comparison()) + more
        return Trial(strata=tuple(Stratum(quarter=q, offer=name, comparison=one) for (q, name), one in sums.items()))


class Intake(Record):
    """The selections of one week that are followed for a horizon."""

    as_of: date
    called: int
    controls: int
    foreseen: float
    """The sum of their risks."""
