"""How long customers stay: a life table (the Kaplan-Meier estimate) with delayed entry.

A history sees each customer from their present tenure for one horizon, so they count only toward the churn at that
tenure. Chaining those rates, horizon after horizon, needs no guess at when within a horizon somebody left.
Customers are taken to stay as they are, except that they age: they grow into and out of segments that name tenure.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from pipeline.core.arrays import Codes, Floats
from pipeline.core.columns import LEFT, WEIGHT
from pipeline.core.record import Record
from pipeline.features.schema import Cleaning
from pipeline.features.tenure import DAYS_IN_MONTH, MONTHS_IN, tenure_unit
from pipeline.models.conditions import are_whole, contains
from pipeline.models.findings import Segment
from pipeline.models.remaining_months import RemainingMonths, profiles
from pipeline.models.segments import memberships

LIMIT_MONTHS = 36
"""Remaining months are counted no further: beyond this a history says little."""
_MOST_BANDS = 40
_ROWS_IN_BAND = 100
_HIGHEST_RATE = 0.95
"""Where everybody left within a horizon, they did not all leave on its first day."""
_PRIOR_ROWS = 30
"""A segment with fewer customers than this in a band leans mostly on its record over all tenures."""


class Retention(Record):
    kept: tuple[float, ...]
    """The share still customers after 0, 1, … LIMIT_MONTHS months."""
    remaining_months: float

    @property
    def half_gone_by(self) -> int | None:
        return next((month for month, kept in enumerate(self.kept) if kept <= 0.5), None)


class RetentionCurves(Record):
    unit: str
    """What tenure was taken to be counted in."""
    everybody: Retention
    by_segment: tuple[Retention | None, ...]
    """Each segment, then everybody else. Like `everybody`, they run from today, for the customers in the history."""
    newcomers: Retention
    """Runs from `shortest_tenure`, for all customers alike."""
    shortest_tenure: float


@dataclass(frozen=True)
class Survival:
    segments: tuple[Segment, ...]
    months: RemainingMonths
    curves: RetentionCurves


def fit_survival(
    frame: pl.DataFrame, cleaning: Cleaning, segments: Sequence[Segment], horizon_days: int
) -> Survival | None:
    """None unless tenure is a number that varies, and is known for some leavers and some stayers."""
    tenure = cleaning.tenure
    if tenure is None or frame.schema.get(tenure) != pl.Float64:
        return None
    frame = frame.filter(pl.col(WEIGHT) > 0, frame[tenure] >= 0)
    if frame[tenure].n_unique() < 2 or frame[LEFT].n_unique() < 2:
        return None
    table = _LifeTable(frame, tenure, segments, horizon_days)
    weights = frame[WEIGHT].to_numpy()
    cells = table.profiles * len(table.starts) + np.searchsorted(table.starts[:-1], frame[tenure].to_numpy())
    kept = table.project(table.starts).reshape(-1, LIMIT_MONTHS + 1)

    def retention(counted: Floats) -> Retention | None:
        return _retention(np.bincount(cells, counted, len(kept)) @ kept / counted.sum()) if counted.any() else None

    curves = RetentionCurves(
        unit=table.unit,
        everybody=retention(weights),
        by_segment=[retention(weights * members) for members in memberships(segments, frame)],
        newcomers=_retention(table.pooled_from(table.starts.min())),
        shortest_tenure=table.starts.min(),
    )
    months = RemainingMonths(
        tenure=tenure,
        traits=table.traits,
        cuts=table.starts[:-1].tolist(),
        months=np.reshape(np.trapezoid(kept), (-1, len(table.starts))).tolist(),
        average=curves.everybody.remaining_months,
    )
    with_months = tuple(
        segment.model_copy(update={"remaining_months": curve and curve.remaining_months})
        for segment, curve in zip(segments, curves.by_segment, strict=False)
    )
    return Survival(with_months, months, curves)


def _retention(kept: Floats) -> Retention:
    return Retention(kept=kept.tolist(), remaining_months=np.trapezoid(kept))


class _LifeTable:
    """Churn over one horizon, by band of tenure and by the first segment that a customer is in."""

    def __init__(self, frame: pl.DataFrame, tenure: str, segments: Sequence[Segment], horizon_days: int) -> None:
        self.tenure, self.unit = tenure, tenure_unit(frame[tenure])
        self.horizon = horizon_days / DAYS_IN_MONTH
        self.is_whole = are_whole(frame[tenure])
        self.spans = [[each for each in segment.conditions if each.column == tenure] for segment in segments]
        self.traits = [[each for each in segment.conditions if each.column != tenure] for segment in segments]
        self.profiles = profiles(self.traits, frame)

        tenures, weights = frame[tenure].to_numpy(), frame[WEIGHT].to_numpy()
        edges = [cut for span in self.spans for each in span for cut in (each.above, each.up_to) if cut is not None]
        self.cuts = np.union1d(_band_cuts(tenures), edges)
        self.starts = np.union1d(np.quantile(tenures, np.linspace(0, 1, 101), method="inverted_cdf"), edges)
        size, leavers = np.zeros((2, len(segments) + 1, len(self.cuts) + 1))
        cells = (self._groups(self.profiles, tenures), np.searchsorted(self.cuts, tenures))
        np.add.at(size, cells, weights / weights.mean())
        np.add.at(leavers, cells, weights / weights.mean() * frame[LEFT].to_numpy())
        self.pooled = _share(leavers.sum(axis=0), size.sum(axis=0), leavers.sum() / size.sum())
        # On the scale of odds, a group's excess can be carried to any band and still be a probability.
        odds = _share(leavers.sum(axis=1), size @ self.pooled, 1.0)[:, None] * self.pooled
        stays = _share((size - leavers).sum(axis=1), size @ (1 - self.pooled), 1.0)[:, None] * (1 - self.pooled)
        prior = _share(odds, odds + stays, 0.5)
        self.rates = (leavers + _PRIOR_ROWS * prior) / (size + _PRIOR_ROWS)

    def project(self, starts: Floats) -> Floats:
        """The share kept, by profile, starting tenure and month."""
        tenures = self._entries(starts)
        every_profile = np.arange(2 ** len(self.spans))[:, None, None]
        return self._kept(self.rates[self._groups(every_profile, tenures), np.searchsorted(self.cuts, tenures)])

    def pooled_from(self, start: float) -> Floats:
        return self._kept(self.pooled[np.searchsorted(self.cuts, self._entries(np.array([start]))[0])])

    def _entries(self, starts: Floats) -> Floats:
        """For each start, the tenure at which each coming horizon begins."""
        steps: Floats = np.arange(np.ceil(LIMIT_MONTHS / self.horizon)) * self.horizon / MONTHS_IN[self.unit]
        return starts[:, None] + (steps.round() if self.is_whole else steps)

    def _groups(self, profiles: Codes, tenures: Floats) -> Codes:
        groups = np.full(np.broadcast_shapes(profiles.shape, tenures.shape), len(self.spans))
        ages = pl.DataFrame({self.tenure: tenures.ravel()})
        for index, span in reversed(list(enumerate(self.spans))):
            in_span = ages.select(contains(span)).to_series().to_numpy().reshape(tenures.shape)
            groups[(profiles >> index & 1 == 1) & in_span] = index
        return groups

    def _kept(self, rates: Floats) -> Floats:
        """From the churn in each horizon, on the last axis, to the share kept by month."""
        horizons_passed = np.arange(LIMIT_MONTHS + 1) / self.horizon
        part_lived = np.clip(horizons_passed - np.arange(rates.shape[-1])[:, None], 0, 1)
        kept: Floats = np.exp(np.log1p(-np.minimum(rates, _HIGHEST_RATE)) @ part_lived)
        return kept


def _band_cuts(tenures: Floats) -> Floats:
    """Bands of about equal size, made of whole values of tenure."""
    least = max(_ROWS_IN_BAND, len(tenures) / _MOST_BANDS)
    values, counts = np.unique(tenures, return_counts=True)
    so_far = np.cumsum(counts)
    cuts, passed = [], 0
    while (at := np.searchsorted(so_far, passed + least)) < len(values) and len(tenures) - so_far[at] >= least:
        cuts.append(values[at])
        passed = int(so_far[at])
    return np.array(cuts)


def _share(part: Floats, whole: Floats, otherwise: float) -> Floats:
    shares: Floats = np.divide(part, whole, out=np.full(part.shape, otherwise), where=whole > 0)
    return shares
