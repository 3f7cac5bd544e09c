"""The ways in which a column can differ from a reference.

Each measure gives the size of the effect less what chance could explain, as a multiple of its limit:
1 is worth an alert. A large file therefore alerts no sooner than at the limit, and a small one later.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from pipeline.core.arrays import Floats
from pipeline.monitoring.findings import Cause

_SHIFT, _MISSING, _NEW, _VARIED = 0.12, 0.08, 0.03, 0.02
_SCALE, _LEVEL = 8.0, 1.2
_ERRORS = 3
"""So many standard errors are taken off a change as noise."""
_KOLMOGOROV_SMIRNOV_NOISE = 1.8
_CATEGORY_NOISE, _NOISE_PER_ROOT_LEVEL = 1.2, 0.4
"""The same for a distance between distributions, which for categories grows with the root of their number."""
_ERRORS_FOR_CONSTANT = 4.5
_FEWEST_VALUES = 20
_ROUNDING = 0.01
"""Values that differ by less than this share of the column's spread count as the same."""


@dataclass(frozen=True)
class Values:
    """One column of one set of customers."""

    series: pl.Series
    rows: float
    """How many independent customers are behind it."""
    ageing: float = 0.0
    """How far its values may grow merely because time passes."""
    novelty: float = 0.0
    """The share of new categories that any fresh set of customers would bring."""

    @cached_property
    def missing(self) -> float:
        return self.series.null_count() / len(self.series)

    @cached_property
    def known(self) -> Floats:
        """Sorted; for a category, its codes."""
        return np.sort(self.series.drop_nulls().to_physical().to_numpy().astype(np.float64))

    @cached_property
    def shares(self) -> Floats | None:
        """Of each level, that of new values last. None for a number."""
        if not isinstance(self.series.dtype, pl.Enum):
            return None
        return np.bincount(self.known.astype(np.intp), minlength=len(self.series.dtype.categories)) / max(
            len(self.known), 1
        )

    @property
    def median(self) -> float:
        return float(self.known[len(self.known) // 2]) if len(self.known) else math.nan

    @property
    def new(self) -> float:
        return 0.0 if self.shares is None else float(self.shares[-1])

    @cached_property
    def spread(self) -> float:
        """The range of the middle 80% or, where they are all alike, the standard deviation."""
        if not len(self.known):
            return 0.0
        tail = len(self.known) // 10
        return float(self.known[-1 - tail] - self.known[tail] or self.known.std())

    @cached_property
    def magnitude(self) -> float | None:
        """The geometric mean of the values other than zero, or next to it."""
        sizes = np.abs(self.known)
        sizes = sizes[sizes > _ROUNDING * self.spread]
        return None if self.shares is not None or len(sizes) < _FEWEST_VALUES else math.exp(np.log(sizes).mean())


def distance(now: Values, then: Values) -> float:
    """Total variation for a category; for a number the largest gap between the two distributions, ageing aside."""
    if not len(now.known) or not len(then.known):
        return 0.0
    if now.shares is not None and then.shares is not None:
        return float(np.abs(now.shares - then.shares).sum() / 2)
    grown = min(max(now.median - then.median, 0.0), then.ageing)
    slack = _ROUNDING * then.spread
    moved = (now.known - shift for shift in {0.0, grown})
    return min(max(_lead(values, then.known, slack), _lead(then.known, values, slack)) for values in moved)


def _lead(lower: Floats, higher: Floats, slack: float) -> float:
    """The most by which one distribution function exceeds the other: one side of the Kolmogorov-Smirnov statistic."""
    marks = np.concatenate([lower[:: len(lower) // 200 + 1], higher[:: len(higher) // 200 + 1]])
    below = np.searchsorted(lower, marks, "right") / len(lower)
    return float((below - np.searchsorted(higher, marks + slack, "right") / len(higher)).max(initial=0))


def _noise(now: Values, then: Values) -> float:
    return math.sqrt(1 / now.rows + 1 / then.rows)


def _rise(share_now: float, share_then: float, noise: float, errors: float = _ERRORS) -> float:
    middle = (share_now + share_then) / 2
    return share_now - share_then - errors * math.sqrt(middle * (1 - middle)) * noise


def _shift(now: Values, then: Values) -> float:
    errors = _KOLMOGOROV_SMIRNOV_NOISE
    if now.shares is not None:
        errors = _CATEGORY_NOISE + _NOISE_PER_ROOT_LEVEL * math.sqrt(len(now.shares))
    noise = _noise(now, then) / math.sqrt(max(1 - max(now.missing, then.missing), 1e-9))
    return (distance(now, then) - errors * noise) / _SHIFT


def _missing(now: Values, then: Values) -> float:
    return _rise(now.missing, then.missing, _noise(now, then)) / _MISSING


def _new(now: Values, then: Values) -> float:
    return _rise(now.new, then.novelty, _noise(now, then) if then.novelty else now.rows**-0.5) / _NEW


def _scale(now: Values, then: Values) -> float:
    return abs(math.log(now.magnitude / then.magnitude, _SCALE)) if now.magnitude and then.magnitude else 0.0


def _constant(now: Values, then: Values) -> float:
    if not len(now.known) or not len(then.known) or now.known[0] != now.known[-1]:
        return 0.0
    return _rise(float(np.mean(then.known != now.known[0])), 0.0, _noise(now, then), _ERRORS_FOR_CONSTANT) / _VARIED


def level(now: Values, then: Values) -> float:
    """For the risks themselves: the change of their mean."""
    noise = _ERRORS * then.known.std() / then.known.mean() * _noise(now, then)
    return float((abs(math.log(now.known.mean() / then.known.mean())) - noise) / math.log(_LEVEL))


@dataclass(frozen=True)
class Change:
    cause: Cause
    measure: Callable[[Values, Values], float]
    gradual: float
    """The size at which it is an alert even though no recent week saw a jump."""


CHANGES = (
    Change("missing", _missing, gradual=1.0),
    Change("scale", _scale, gradual=math.inf),
    Change("new", _new, gradual=1.0),
    Change("constant", _constant, gradual=math.inf),
    Change("shift", _shift, gradual=3.0),
)
"""The first that holds names the cause."""
