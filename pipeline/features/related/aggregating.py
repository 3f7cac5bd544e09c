"""Gathers the aggregates that features need, for customers as of their dates, in one pass over the events."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from pipeline.core.arrays import Codes, Floats
from pipeline.core.kernels.windows import Days, Fold, Whole, Windows
from pipeline.features.related.batches import VALUE_LIMIT, Batch
from pipeline.features.related.operations import Aggregate, Statistic

_FAR_DAY = 1 << 19
"""Later than any day that is read, and small enough to share 63 bits with a value."""
_DAY_UNIT = 2 * VALUE_LIMIT
_FOLDS: dict[Statistic, Fold] = {"count": "sum", "sum": "sum", "days_since_first": "earliest"}


@dataclass(frozen=True)
class Moments:
    """Customers as of dates: a customer's number and a day's number for each row. One day may stand for all rows."""

    customers: Codes
    days: Days
    unseen_days: int = 0
    """Events newer than this are not seen, as when the feed always ends a little before the run."""

    def window(self, aggregate: Aggregate) -> tuple[Days, Days]:
        skipped = min(max(aggregate.skipped, self.unseen_days), aggregate.days)
        return self.days - aggregate.days, self.days - skipped


def plan_edges(aggregates: Collection[Aggregate], moments: Moments) -> dict[Aggregate, Days]:
    """Aggregates that differ only in their windows share one series, which is cut at all of their edges."""
    distinct_days = replace(moments, days=np.unique(moments.days))
    edges = defaultdict[Aggregate, list[Days]](list)
    for aggregate in aggregates:
        edges[_series(aggregate)] += distinct_days.window(aggregate)
    return {series: np.unique(np.concatenate(days)) for series, days in edges.items()}


class Aggregator:
    def __init__(self, edges: Mapping[Aggregate, Days], customers: int, steps: Mapping[str, float]) -> None:
        self._steps = steps
        self._windows = {series: _windows(series, days, customers) for series, days in edges.items()}

    def add(self, batch: Batch) -> None:
        for series, windows in self._windows.items():
            if events := batch.select(windows.first, windows.last, series.kind, series.column):
                windows.add(events.customers, events.days, events.span, _encode(series, events))

    def close(self) -> None:
        for windows in self._windows.values():
            windows.close()

    def read(self, moments: Moments, aggregate: Aggregate) -> Floats:
        starts, ends = moments.window(aggregate)
        found = self._windows[_series(aggregate)].read(moments.customers, starts, ends)
        step = self._steps.get(aggregate.column or "", 1.0)
        match aggregate.statistic:
            case "count":
                return found.astype(np.float64)
            case "sum":
                return _in_units(found, step)
            case "days_since_first" | "days_since_last":
                days = found if aggregate.statistic == "days_since_last" else _FAR_DAY - found
                values = (moments.days - days).astype(np.float64)
            case "last_number" | "last_text":
                days, shifted = np.divmod(found, _DAY_UNIT)
                values = _in_units(shifted - VALUE_LIMIT, step)
        return np.where((days > starts) & (days <= ends), values, np.nan)


def _series(aggregate: Aggregate) -> Aggregate:
    return replace(aggregate, days=0, skipped=0)


def _windows(series: Aggregate, edges: Days, customers: int) -> Windows:
    is_small = series.statistic in ("count", "days_since_first", "days_since_last")
    return Windows(_FOLDS.get(series.statistic, "latest"), edges, customers, is_small=is_small)


def _encode(series: Aggregate, events: Batch) -> Whole | Days | int:
    match series.statistic:
        case "count":
            return 1
        case "sum":
            return events.columns[series.column or ""]
        case "days_since_last":
            return events.days
        case "days_since_first":
            return _FAR_DAY - events.days
        case "last_number" | "last_text":
            # The day leads, so the maximum is the last value; of several on one day, the greatest.
            return events.days.astype(np.int64) * _DAY_UNIT + (events.columns[series.column or ""] + VALUE_LIMIT)


def _in_units(steps: Whole, step: float) -> Floats:
    """Dividing by a whole number keeps 0.3 from becoming 0.30000000000000004."""
    return np.asarray(steps / round(1 / step) if step < 1 else steps * step, np.float64)
