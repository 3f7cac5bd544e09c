"""The AUC that a model is held to, and what a suspiciously good one rests on."""

from collections.abc import Sequence
from concurrent.futures import Executor
from datetime import date

import numpy as np
import polars as pl

from pipeline.core.arrays import Flags, Floats
from pipeline.core.columns import KEY, LEFT, WEIGHT
from pipeline.core.metrics import auc_estimate
from pipeline.core.record import Estimate
from pipeline.features.past.outcomes import LEAST_OF_EACH
from pipeline.features.schema import AS_OF
from pipeline.models.evaluation.importance import permutation_importance
from pipeline.models.fitting.clusters import clusters
from pipeline.models.fitting.executors import on_one_thread
from pipeline.models.fitting.validation import Validation
from pipeline.models.scorer import Scorer

LATER_SHARE = 1 / 3
"""About this share of the leavers is kept for judging."""
NEAR_PERFECT = 0.95
MOST_NAMED = 3
LEAST_IMPORTANCE = 0.2
"""Of the most important input's."""
MOST_SHUFFLED = 5_000


def measure_baseline(frame: pl.DataFrame, churn: Validation, executor: Executor) -> tuple[Estimate, date | None]:
    """Out-of-time validation, with the first date that was judged; with one date, plain cross-validation.

    Each fold's later rows are scored by a model that was fitted to the earlier rows of the other folds.
    """
    split = _first_later_date(frame)
    if split is None:
        return _estimate(churn.held_out, frame), None
    is_later = (frame[AS_OF] >= split).to_numpy()
    scores = np.empty(frame.height)
    earlier = [frame.filter(~is_later & (churn.folds != fold)) for fold in range(len(churn.fold_cards))]
    fits = [executor.submit(on_one_thread, churn.recipe.fit, rows) for rows in earlier]
    for fold, fit in enumerate(fits):
        judged: Flags = is_later & (churn.folds == fold)
        scores[judged] = Scorer(fit.result()).score(frame.filter(judged))
    return _estimate(scores[is_later], frame.filter(is_later)), split


def _first_later_date(frame: pl.DataFrame) -> date | None:
    if AS_OF not in frame:
        return None
    leavers = frame.filter(LEFT).sort(AS_OF)
    days = leavers[AS_OF].unique().sort()
    if len(days) < 2:
        return None
    split: date = max(leavers[AS_OF][int((1 - LATER_SHARE) * leavers.height)], days[1])
    sides = (leavers.filter(side)[KEY].n_unique() for side in (pl.col(AS_OF) < split, pl.col(AS_OF) >= split))
    return split if min(sides) >= 2 * LEAST_OF_EACH else None


def _estimate(scores: Floats, rows: pl.DataFrame) -> Estimate:
    return auc_estimate(scores, rows[LEFT].to_numpy(), rows[WEIGHT].to_numpy(), clusters(rows))


def main_inputs(frame: pl.DataFrame, churn: Validation, inputs: Sequence[str], baseline: Estimate) -> tuple[str, ...]:
    """By permutation importance, and only for a near-perfect model."""
    if baseline.value < NEAR_PERFECT:
        return ()
    rows = np.arange(0, frame.height, frame.height // MOST_SHUFFLED + 1)
    ranked = permutation_importance(frame[rows], churn.folds[rows], churn.fold_cards, inputs)
    least = LEAST_IMPORTANCE * ranked[0].auc_lost.value
    return (ranked[0].column, *(one.column for one in ranked[1:MOST_NAMED] if one.auc_lost.value >= least))
