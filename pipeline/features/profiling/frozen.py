"""Finds columns that were measured after the day on which a customer is looked at.

In a single export a leaver's columns stopped on the day that they left, and a stayer's are today's.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from pipeline.core.arrays import Flags, Floats
from pipeline.core.metrics import auc
from pipeline.features.profiling.leakage import TIMES_FOR_PRESENCE, Leak, churn_leak, only_leavers
from pipeline.features.schema import DateInput
from pipeline.sources.spelling import word_set, words_in

LEAST_ROWS = 30
TOTAL_GROWTH = 2
"""A total is at least this many times as large for the longest third of stays as for the shortest."""
LEAST_ERRORS = 3
GROWTH_AFTER_LEAVING = 0.5
"""The rank correlation with the time since leaving."""
IDLE_AUC = 0.8
EVEN_SPREAD = 3
"""The 95th percentile in medians. Days since leaving are spread evenly, which gives 2; honest idleness gives over 4."""

_SINCE = word_set(
    "since ago recency inactive inactivity idle desde sin inactividad inactivo depuis seit sem sinds inattivo"
)
_LATELY = _SINCE | word_set("last latest recent ultimo ultima ultimos ultimas dernier derniere letzte letzten laatste")
_WINDOW_UNITS = word_set("d day days w wk m mo")


@dataclass(frozen=True)
class LabelledGuard:
    """For a table with a ready label, which may have been exported only once the outcomes were known."""

    dates: Mapping[str, DateInput]
    tenure: str | None

    def __call__(self, values: pl.Series, left: Flags) -> Leak | None:
        if leak := churn_leak(values, left):
            return leak
        counted = self.dates.get(values.name)
        if counted and counted.measure == "until":
            # A renewal date that was never moved on.
            is_overdue = (values < 0).fill_null(False).to_numpy()
            return Leak("frozen") if only_leavers(is_overdue, left, TIMES_FOR_PRESENCE) else None
        if values.name == self.tenure or not values.dtype.is_numeric() or _SINCE.isdisjoint(words_in(values.name)):
            return None
        known = values.is_not_null().to_numpy()
        days, left = values.to_numpy()[known], left[known]
        if auc(days, left) < IDLE_AUC:
            return None
        middle, top = np.quantile(days[left], [0.5, 0.95])
        return Leak("grew_after_leaving") if counted or top < EVEN_SPREAD * middle else None


@dataclass(frozen=True)
class SubscriptionsGuard:
    """For one export of everybody. `left` is whether a customer ever left; the days are NaN where unknown."""

    days_stayed: Floats
    days_gone: Floats
    rebuilt: Collection[str]
    """Inputs counted from dates that were fixed at the start, so that they are true for any day."""
    moving: Collection[str]
    """Those counted from other dates."""
    bill: str | None

    def __call__(self, values: pl.Series, left: Flags) -> Leak | None:
        if values.name in self.rebuilt:
            return None
        if leak := churn_leak(values, left):
            return leak
        if not values.dtype.is_numeric() or values.name == self.bill:
            return None
        if values.name in self.moving or _speaks_of_lately(values.name):
            return Leak("frozen")
        if values.n_unique() > 2 and self._is_total(values.to_numpy(), left):
            return Leak("total")
        return Leak("grew_after_leaving") if _correlation(values, self.days_gone) >= GROWTH_AFTER_LEAVING else None

    def _is_total(self, values: Floats, left: Flags) -> bool:
        """A trait that keeps customers also goes with long stays among leavers, but far less so among stayers."""
        stays = self.days_stayed
        if not _grows_with(values[left], stays[left]):
            return False
        began_together = not _grows_with(stays[~left], stays[~left])
        return _grows_with(values, stays) if began_together else _grows_with(values[~left], stays[~left])


def _speaks_of_lately(name: str) -> bool:
    """Such as `days_since_login`, `last_payment` or `usage_30d`."""
    words = words_in(name)
    has_window = len(words) > 2 and words[-2].isdigit() and words[-1] in _WINDOW_UNITS
    return has_window or not _LATELY.isdisjoint(words)


def _grows_with(values: Floats, days: Floats) -> bool:
    known = ~np.isnan(values + days)
    if known.sum() < LEAST_ROWS:
        return False
    shortest, _, longest = np.array_split(values[known][np.argsort(days[known], kind="stable")], 3)
    error = np.sqrt(shortest.var() / len(shortest) + longest.var() / len(longest))
    is_sure = longest.mean() - shortest.mean() > LEAST_ERRORS * error
    return bool(is_sure and 0 <= TOTAL_GROWTH * shortest.mean() <= longest.mean())


def _correlation(values: pl.Series, days: Floats) -> float:
    both = pl.DataFrame({"values": values, "days": pl.Series(days, nan_to_null=True)}).drop_nulls()
    if both.height < LEAST_ROWS:
        return 0.0
    return float(both.select(pl.corr("values", "days", method="spearman")).item())
