"""Measures how a feed's events arrive: at training for its profile, and each week for the checks against it."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from pipeline.core.arrays import Codes
from pipeline.core.columns import WEIGHT
from pipeline.features.related.definitions import Feature, FeedProfile
from pipeline.features.schema import AS_OF

REACH_DAYS = 35
"""Long enough to hold an event that comes once a month."""
_PROFILE_DAYS = 371
_LONGEST_LAG = 6
_STRAY_SHARE = 0.0005


@dataclass(frozen=True)
class Feed:
    """What a weekly run saw of a table of events."""

    name: str
    profile: FeedProfile
    days_needed: int
    """How far back the model's features look."""
    arrivals: Codes
    """The number of events on each day that was read, the as-of date first."""
    matched: Codes
    """Those among them that belong to a customer."""
    customers: int
    reach: float
    """The share of customers with an event in the last REACH_DAYS."""
    set_aside: int = 0
    """Rows that are malformed, or whose date cannot be read."""


def reach_probe(table: str) -> Feature:
    return Feature(table=table, operation="count", days=REACH_DAYS)


def lowest_reach(counts: pl.Series, rows: pl.DataFrame) -> float:
    """`counts` are the probe's values. The result is the lowest on any date."""
    reached = rows.select(AS_OF, WEIGHT, reached=pl.lit(counts) > 0).partition_by(AS_OF)
    return min(float(np.average(day["reached"].to_numpy(), weights=day[WEIGHT].to_numpy())) for day in reached)


def silence(arrivals: Codes) -> int:
    """The days since the last event."""
    return int(arrivals.astype(np.bool_).argmax()) if arrivals.any() else len(arrivals)


def days_covered(arrivals: Codes) -> int:
    """How far back the events reach, a few strays aside."""
    return int(np.searchsorted(np.cumsum(arrivals), (1 - _STRAY_SHARE) * arrivals.sum())) + 1


def weekly(counts: Codes) -> Codes:
    """The sums of whole weeks."""
    weeks: Codes = counts[: len(counts) // 7 * 7].reshape(-1, 7).sum(axis=1)
    return weeks


def feed_lag(arrivals: Codes) -> int:
    """A feed that ends a day or two before the run will do so every week, so training must not see those days."""
    return silence(arrivals) if _longest_silence(arrivals) < silence(arrivals) <= _LONGEST_LAG else 0


def profile_feed(arrivals: Codes, reach: float) -> FeedProfile:
    weeks = weekly(_last_year(arrivals))
    return FeedProfile(
        days=days_covered(arrivals),
        longest_silence=_longest_silence(arrivals),
        lag=feed_lag(arrivals),
        mean_week=float(7 * _last_year(arrivals).mean()),
        typical_week=float(np.median(weeks)) if len(weeks) else 0.0,
        quietest_week=float(weeks.min()) if len(weeks) else 0.0,
        reach=reach,
    )


def _longest_silence(arrivals: Codes) -> int:
    return int(np.diff(np.flatnonzero(_last_year(arrivals))).max(initial=1)) - 1


def _last_year(arrivals: Codes) -> Codes:
    return arrivals[silence(arrivals) : days_covered(arrivals)][:_PROFILE_DAYS]
