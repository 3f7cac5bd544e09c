"""The one model form: a generalised additive model, of slopes and lookup tables over at most three binned inputs."""

from typing import Literal

from pipeline.core.record import Record
from pipeline.models.findings import RiskBands


class NumberAxis(Record):
    """Slot i holds values up to and including `cuts[i]`; then come a slot for the rest and one for missing."""

    kind: Literal["number"] = "number"
    input: str
    cuts: tuple[float, ...]

    @property
    def size(self) -> int:
        return len(self.cuts) + 2


class CategoryAxis(Record):
    """`slots` gives the slot of each level, in the cleaning's order, and lastly that of a missing value."""

    kind: Literal["category"] = "category"
    input: str
    slots: tuple[int, ...]

    @property
    def size(self) -> int:
        return max(self.slots) + 1


Axis = NumberAxis | CategoryAxis
Baseline = Literal["expected", "average", "base_price"]


class Lookup(Record):
    axes: tuple[Axis, ...]
    values: tuple[float, ...]
    """Row-major, one for each combination of the axes' slots."""


class Slope(Record):
    """Adds `per_unit × value`, the value being held between `low` and `high`, and `fill` where missing."""

    input: str
    per_unit: tuple[float, ...]
    """One figure, or one for each slot of `by`."""
    fill: float
    by: Axis | None = None
    low: float | None = None
    high: float | None = None


class Residual(Record):
    """A derived feature: a column minus what is usual for customers alike in the inputs of `usual`."""

    kind: Literal["residual"] = "residual"
    name: str
    column: str
    usual: Scorecard
    baseline: Baseline = "expected"
    plan: str = ""
    """The category whose average or base price is the baseline."""


class Ratio(Record):
    """A derived feature: `column / (per + offset)`; missing where that is not finite."""

    kind: Literal["ratio"] = "ratio"
    name: str
    column: str
    per: str
    offset: float = 0.0
    unit: str = "months"
    """Of `per`."""


Derived = Residual | Ratio


class Spread(Record):
    """How an input was spread at training, over bins at least as fine as any lookup's."""

    cuts: tuple[float, ...] | None
    """None for a category."""
    shares: tuple[float, ...]
    """Of each bin or level, then of missing values."""
    usual: tuple[float, float, float] | None = None
    """A number's 20th, 50th and 80th percentile."""


class Scorecard(Record):
    """A score is log-odds for churn and money for bills.

    A level that training never saw scores as the average of the others, and so does
    a missing value of a binned input that training never saw missing.
    """

    intercept: float
    derived: tuple[Derived, ...] = ()
    slopes: tuple[Slope, ...] = ()
    lookups: tuple[Lookup, ...] = ()
    spreads: dict[str, Spread] = {}  # noqa: RUF012
    slope_means: tuple[float, ...] = ()
    """The mean, at training, of the value that each slope multiplies."""
    risk_bands: dict[str, RiskBands] = {}  # noqa: RUF012
    """Of each input of a churn card that gives reasons. They play no part in the score."""
    needs: tuple[str, ...] = ()
    """Of a bill card: where one of these inputs is blank, the expected bill is too rough to hold a bill against."""
