"""Ranks the model among simpler methods, by cross-validation on the same rows and folds."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
import polars as pl

from pipeline.core.arrays import Codes, Floats
from pipeline.core.columns import LEFT, WEIGHT
from pipeline.core.metrics import auc, auc_estimate, auc_gain, log_loss
from pipeline.core.record import Estimate, Record
from pipeline.models.evaluation.baselines import MOST_ROWS, Baselines
from pipeline.models.fitting.clusters import clusters

_SHARP_AUC, _SHARP_LEAF, _NOISY_LEAF = 0.9, 2, 15
"""A forest does best with small leaves where outcomes can be told apart well, and with large ones elsewhere."""

Method = Literal["ours", "forest", "logistic", "tree", "column", "majority"]


class Contender(Record):
    method: Method
    auc: Estimate
    fold_spread: float
    """The standard deviation of its AUC over the folds."""
    our_lead: Estimate
    log_loss: float
    gain: float
    """Of the calls that it expects to pay."""


class Leaderboard(Record):
    rows: int
    best_column: str
    contenders: tuple[Contender, ...]
    """Best AUC first."""

    @property
    def is_sampled(self) -> bool:
        """Whether the other methods learned from fewer rows than the model."""
        return self.rows > MOST_ROWS

    @property
    def rival(self) -> Contender:
        return next(each for each in self.contenders if each.method != "ours")


def compare_methods(
    frame: pl.DataFrame, inputs: Sequence[str], folds: Codes, ours: Floats, gain: Callable[[Floats], float]
) -> Leaderboard:
    """`ours` is the model's out-of-fold risk, and `gain` the money that calling by a method's risks would make."""
    left, weights, baselines = frame[LEFT].to_numpy(), frame[WEIGHT].to_numpy(), Baselines(frame, inputs, folds)
    best_column, by_column = baselines.best_column()
    risks: dict[Method, Floats] = {
        "ours": ours,
        "forest": baselines.forest(_SHARP_LEAF if auc(ours, left, weights) > _SHARP_AUC else _NOISY_LEAF),
        "logistic": baselines.logistic(),
        "tree": baselines.tree(),
        "column": by_column,
        "majority": baselines.majority(),
    }
    clustered = clusters(frame)
    each_fold = [folds == fold for fold in np.unique(folds)]
    contenders = [
        Contender(
            method=method,
            auc=auc_estimate(risk, left, weights, clustered),
            fold_spread=np.std([auc(risk[held], left[held], weights[held]) for held in each_fold], ddof=1),
            our_lead=auc_gain(ours, risk, left, weights, clustered),
            log_loss=log_loss(risk, left, weights),
            gain=gain(risk),
        )
        for method, risk in risks.items()
    ]
    ranked = sorted(contenders, key=lambda each: -round(each.auc.value, 9))
    return Leaderboard(rows=frame.height, best_column=best_column, contenders=tuple(ranked))
