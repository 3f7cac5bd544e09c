"""The cleaning learned at training, and the shape of the frames that it yields.

A clean frame has LINE, ID, KEY and LEFT, then each column under its name at training:
numbers as Float64, categories as their `dtype`, shown columns as String. Null is missing.
"""

import hashlib
import math
from datetime import date
from typing import Literal

import polars as pl

from pipeline.core.record import Record
from pipeline.features.related.definitions import Related
from pipeline.features.tenure import Unit

AS_OF = "__as_of"
"""The date on which a row was true (Date)."""
GROUP = "__group "
"""In training rows, this starts the name of each protected column (String), which is kept only to report on."""

OTHER = "(other)"
"""The level that pools the values that were rare at training."""
UNSEEN = "(new)"
"""The level of values that training never saw."""


class Number(Record):
    kind: Literal["number"] = "number"
    name: str
    low: float | None = None
    high: float | None = None
    flag: bool = False
    """It held only 0 and 1, so a later export may spell them as no and yes."""
    formula: str | None = None
    """Set where the column is derived."""

    def within(self, low: float, high: float) -> Number:
        """An infinite bound is no bound, and JSON could not store it."""
        bounds = {"low": low, "high": high}
        return self.model_copy(update={side: bound for side, bound in bounds.items() if math.isfinite(bound)})


class Category(Record):
    kind: Literal["category"] = "category"
    name: str
    levels: tuple[str, ...]
    """Commonest first, each in its commonest spelling; OTHER, if there is one, comes last."""
    rare: tuple[str, ...] = ()
    """The `digest` of each pooled value. The text itself could be about one person, so it is not stored."""
    formula: str | None = None

    @property
    def dtype(self) -> pl.Enum:
        return pl.Enum([*self.levels, UNSEEN])


def digest(folded: str) -> str:
    return hashlib.sha256(folded.encode()).hexdigest()[:12]


class DateInput(Record):
    """A number that is worked out from a date column and the date of the row."""

    name: str
    column: str | None
    """None stands for the date of the row itself."""
    measure: Literal["since", "until"] = "since"
    unit: Unit = "days"
    """Only whole units count."""


class Origin(Record):
    """An undated history, and the day on which its rows are taken to have been true."""

    fingerprint: str
    true_on: date


class LeftOut(Record):
    column: str
    reason: str
    """A code, which pipeline/report/wording/columns.py puts into words."""
    leak: bool = False
    other: str | None = None
    """The second column that the reason names."""
    auc: float | None = None
    """How well the column alone tells who left, where that is the reason."""


class Cleaning(Record):
    columns: tuple[Number | Category, ...]
    """Everything that is read or derived for a model, the bill included."""
    churn_inputs: tuple[str, ...]
    bill_inputs: tuple[str, ...]
    bill: str | None = None
    tenure: str | None = None
    left_out: tuple[LeftOut, ...] = ()
    bill_leaks: tuple[LeftOut, ...] = ()
    """Inputs of the churn model that would give the bill away to the bill model."""
    stayed: tuple[str, ...] = ()
    """The history's own label values for "stayed", folded."""
    vetted: bool = False
    """Whether training looked for protected traits, and for dates that overrule the label. Format 1's did not."""
    left_by_dates: bool = False
    """Dates said who left. A label in a snapshot then only marks those who have gone, and is no outcome."""
    dates: tuple[DateInput, ...] = ()
    """Those of `columns` that are worked out from dates."""
    related: tuple[Related, ...] = ()
    """Those that are worked out from related tables."""
    origin: Origin | None = None
    """Set where columns are worked out from dates, so that the history itself is scored as it was learned."""
