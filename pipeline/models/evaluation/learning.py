"""The learning curve, and the gap between training and validation."""

import numpy as np
import polars as pl

from pipeline.core.arrays import Codes, Flags, Floats
from pipeline.core.columns import LEFT, WEIGHT
from pipeline.core.metrics import auc, auc_gain
from pipeline.core.record import Estimate, Record
from pipeline.models.fitting.clusters import clusters
from pipeline.models.fitting.folds import sample_rows
from pipeline.models.fitting.validation import Validation
from pipeline.models.scorer import Scorer

_THINNINGS = (4, 1)
"""The smaller fits of the learning curve take one row in each of these many."""
_MOST_JUDGED = 15_000


class Fit(Record):
    """One card's AUC on the rows that it learned from, and on others."""

    rows: int
    seen: float
    unseen: float


class Learning(Record):
    folds: tuple[Fit, ...]
    curve: tuple[Fit, ...]
    """By rising size, all judged on the same unseen rows. The last stands for the fold cards."""
    last_gain: Estimate
    """The AUC that the curve's last step added."""

    @property
    def seen(self) -> float:
        return float(np.mean([fold.seen for fold in self.folds]))

    @property
    def unseen(self) -> float:
        return float(np.mean([fold.unseen for fold in self.folds]))


def judge_learning(frame: pl.DataFrame, churn: Validation) -> Learning:
    left, weights = frame[LEFT].to_numpy(), frame[WEIGHT].to_numpy()

    def some(among: Flags) -> Codes:
        return np.flatnonzero(among)[sample_rows(int(among.sum()), _MOST_JUDGED)]

    def fit(scorer: Scorer, seen: Flags, unseen: Codes, unseen_scores: Floats) -> Fit:
        rows = some(seen)
        on_seen = auc(scorer.score(frame[rows]), left[rows], weights[rows])
        return Fit(rows=seen.sum(), seen=on_seen, unseen=auc(unseen_scores, left[unseen], weights[unseen]))

    folds = []
    for fold, card in enumerate(churn.fold_cards):
        held = np.flatnonzero(churn.folds == fold)
        folds.append(fit(Scorer(card), churn.folds != fold, held, churn.held_out[held]))

    is_judged = churn.folds >= len(folds) // 2
    # In order of outcome, so that thinning keeps the share of leavers.
    pool = np.flatnonzero(~is_judged)[np.argsort(~left[~is_judged], kind="stable")]
    judged, curve = some(is_judged), []
    for step in _THINNINGS:
        seen = np.isin(np.arange(frame.height), pool[::step])
        scorer = Scorer(churn.recipe.fit(frame.filter(seen)))
        curve.append(fit(scorer, seen, judged, scores := scorer.score(frame[judged])))
    risks, left, weights = churn.held_out[judged], left[judged], weights[judged]
    full = Fit(rows=folds[0].rows, seen=np.mean([fold.seen for fold in folds]), unseen=auc(risks, left, weights))
    last_gain = auc_gain(risks, scores, left, weights, clusters(frame[judged]))
    return Learning(folds=tuple(folds), curve=(*curve, full), last_gain=last_gain)
