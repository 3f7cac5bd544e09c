"""Keeps the few features that earn their place: forward stagewise selection, judged on held-out customers.

A simple additive model is boosted one input at a time. At each round every input is fitted to what the model still
gets wrong, on four fifths of the customers, and scored on the other fifth. The best one takes the next step.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pipeline.core.arrays import Codes, Flags, Floats
from pipeline.core.columns import ACCOUNT, KEY, LEFT
from pipeline.core.keys import draw
from pipeline.features.related.definitions import Feature
from pipeline.features.related.events import day_numbers
from pipeline.features.related.operations import days_read
from pipeline.features.schema import AS_OF

MOST_KEPT = 20
_FOLDS = 5
_CUTS = (0.03, 0.08, 0.17, 0.33, 0.5, 0.67, 0.83, 0.92, 0.97)
_STAYERS_FOR_EACH_LEAVER, _MOST_ROWS = 4, 24_000
_ROUNDS, _STEP = 100, 0.3
_OWN_SWEEPS, _OWN_STEP = 4, 0.6
_RIDGE, _STIFFNESS = 10.0, 300.0
_LEAST_GAIN = 2.5
"""In log-likelihood on the held-out customers."""
_LEAST_SHARE = 0.002
"""Of all that the model has gained so far. It stops a large history from keeping trifles."""
_NEWCOMER_HANDICAP = 0.8
"""A feature that is not kept yet must be clearly better than one that is."""
_PREFERENCE, _SHORT_READS = 0.85, (90, 180)


def informative_rows(rows: pl.DataFrame) -> Codes:
    """Case-control sampling: leavers say most, so a few stayers for each are enough."""
    left, stayed = (rows[LEFT].eq_missing(outcome).to_numpy() for outcome in (True, False))
    lots = draw(rows[KEY].to_numpy() + day_numbers(rows[AS_OF]).astype(np.uint64), "selection")
    chances = left + stayed * min(1.0, _STAYERS_FOR_EACH_LEAVER * left.sum() / max(stayed.sum(), 1))
    return np.flatnonzero(lots < chances * min(1.0, _MOST_ROWS / chances.sum()))


def select(candidates: Mapping[Feature, pl.Series], own: Sequence[pl.Series], rows: pl.DataFrame) -> list[Feature]:
    """Those kept, the most useful first. The model has its `own` inputs anyway; `rows` has KEY, AS_OF, LEFT."""
    # Lines of an account share its events, so a feature could otherwise be kept for memorising accounts.
    units = rows.get_column(ACCOUNT, default=rows[KEY])
    left, folds = rows[LEFT].to_numpy(), (draw(units.to_numpy(), "selection") * _FOLDS).astype(np.intp)
    columns = [*own, *candidates.values()]
    cells = [(_bins(column) * _FOLDS + folds).astype(np.int16) for column in columns]
    # Each date has its own level, so nothing is kept merely for following the calendar.
    dates = np.unique(day_numbers(rows[AS_OF]), return_inverse=True)[1]
    level = (np.bincount(dates, left) + 0.5) / (np.bincount(dates) + 1)
    scores = np.log(level / (1 - level))[dates]

    # The model's own inputs go first (backfitting), so that no feature is kept for merely repeating one of them.
    for place in [*range(len(own))] * _OWN_SWEEPS:
        gain, step = _fit(cells[place], columns[place].dtype.is_float(), *_residuals(left, scores))
        scores += (gain > 0) * _OWN_STEP * step[cells[place] // _FOLDS]

    handicaps = np.array([*[1.0] * len(own), *map(_handicap, candidates)])
    kept, gained, gains = list[Feature](), 0.0, np.full(len(columns), np.inf)
    for _ in range(_ROUNDS):
        errors, curvatures = _residuals(left, scores)
        # Lazy greedy search: gains seldom grow, so only the leader's is worked out again, until one keeps the lead.
        steps: dict[int, Floats] = {}
        while (best := int((gains * handicaps).argmax())) not in steps:
            gains[best], steps[best] = _fit(cells[best], columns[best].dtype.is_float(), errors, curvatures)
        if gains[best] * handicaps[best] < max(_LEAST_GAIN, _LEAST_SHARE * gained) or len(kept) == MOST_KEPT:
            break
        if handicaps[best] < 1:
            kept.append(list(candidates)[best - len(own)])
        handicaps[best] = 1
        scores += _STEP * steps[best][cells[best] // _FOLDS]
        gained += gains[best] * _STEP * (2 - _STEP)
    return kept


def _residuals(left: Flags, scores: Floats) -> tuple[Floats, Floats]:
    """The first and second derivatives of the log-likelihood."""
    risk = 1 / (1 + np.exp(-scores))
    return left - risk, risk * (1 - risk)


def _handicap(feature: Feature) -> float:
    """Of features that are about as good, the one that is plainer to say and reads fewer days is kept."""
    is_plain = feature.operation in ("count", "days_since", "change", "changed") and feature.peers is None
    reads_long = sum(days_read([feature]) > days for days in _SHORT_READS)
    return _NEWCOMER_HANDICAP * _PREFERENCE ** (reads_long + (not is_plain))


def _bins(column: pl.Series) -> Codes:
    """0 where it is missing. A value that many share has a bin to itself."""
    if not column.dtype.is_float():
        return (column.to_physical().cast(pl.Int64) + 1).fill_null(0).to_numpy()
    values = column.to_numpy()
    known = ~np.isnan(values)
    cuts = np.quantile(values[known], _CUTS, method="lower") if known.any() else np.zeros(1)
    cuts, repeats = np.unique(cuts, return_counts=True)
    cuts = np.sort([*cuts, *np.nextafter(cuts[repeats > 1], -np.inf)])
    places = np.searchsorted(cuts, values)
    bins: Codes = np.cumsum(np.bincount(places[known], minlength=len(cuts) + 1) > 0)[places]
    return np.where(known, bins, 0)


def _fit(cells: NDArray[np.int16], is_ordered: bool, errors: Floats, curvatures: Floats) -> tuple[float, Floats]:
    """A penalised Newton step for each bin (a P-spline, for a number), and its cross-validated gain."""
    bins = int(cells.max()) // _FOLDS + 1
    error, curvature = (np.bincount(cells, each, bins * _FOLDS).reshape(-1, _FOLDS).T for each in (errors, curvatures))
    bends = np.diff(np.eye(bins)[1:], 2, axis=0)
    penalty = _RIDGE * np.eye(bins) + is_ordered * _STIFFNESS * bends.T @ bends

    def step(rows: NDArray[np.bool_]) -> Floats:
        return np.linalg.solve(np.diag(curvature[rows].sum(axis=0)) + penalty, error[rows].sum(axis=0))

    held_out = np.array([step(others) for others in ~np.eye(_FOLDS, dtype=np.bool_)])
    gain = (held_out * error - held_out**2 * curvature / 2).sum()
    return float(gain), step(np.ones(_FOLDS, np.bool_))
