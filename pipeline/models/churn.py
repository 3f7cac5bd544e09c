"""Fits the churn scorecard, and a card for each fold so that every row has an honest risk."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from pipeline.arrays import Codes, Floats
from pipeline.models.assembly import blend
from pipeline.models.design import fit_logistic
from pipeline.models.folds import deal_folds, held_out_scores, training_parts
from pipeline.models.metrics import log_loss
from pipeline.models.scorecard import Scorecard
from pipeline.models.scorer import probability
from pipeline.models.trees import Booster
from pipeline.snapshot.schema import LEFT, WEIGHT, Cleaning

CHURN_STEPS = 3
_TREE_COUNTS = (10, 30, 60, 100, 150, 220, 320, 450, 600)


@dataclass(frozen=True)
class ChurnFit:
    card: Scorecard
    kind: str
    folds: Codes
    fold_cards: tuple[Scorecard, ...]
    held_out: Floats
    """Each row's risk by the fold card that never saw it."""
    refit: Callable[[pl.DataFrame], Scorecard]
    """Fits the chosen recipe to other rows, with no search among recipes."""


def fit_churn(frame: pl.DataFrame, cleaning: Cleaning, kind: str, progress: Callable[[str], None]) -> ChurnFit:
    folds = deal_folds(frame, frame[LEFT].to_numpy())
    parts, inputs = training_parts(frame, folds), cleaning.churn_inputs
    refit: Callable[[pl.DataFrame], Scorecard]
    with threadpool_limits(1):
        progress("Cross-validating the churn model")
        if kind == "logistic":
            words, refit = "logistic regression", partial(fit_logistic, inputs=inputs)
            cards = [refit(part) for part in parts]
        else:
            boosters = [Booster(part, inputs) for part in parts]
            trees = _best_tree_count(boosters, frame, folds)
            words, cards = "boosted trees", [booster.card(trees) for booster in boosters]

            def refit(rows: pl.DataFrame) -> Scorecard:
                card = Booster(rows, inputs).grow(trees).card(trees)
                return card if kind == "boosted" else blend(rows, [(0.7, card), (0.3, fit_logistic(rows, inputs))])

            if kind == "auto":
                words = "boosted trees and logistic regression"
                cards = [
                    blend(part, [(0.7, card), (0.3, fit_logistic(part, inputs))])
                    for part, card in zip(parts, cards, strict=True)
                ]
        progress("Fitting the churn model")
        card = refit(frame)
    return ChurnFit(card, words, folds, tuple(cards), probability(held_out_scores(cards, frame, folds)), refit)


def _best_tree_count(boosters: Sequence[Booster], frame: pl.DataFrame, folds: Codes) -> int:
    """Grows every fold's trees in step, until more of them stop helping the rows held out."""
    best, least, scores = 0, np.inf, np.empty(frame.height)
    for trees in _TREE_COUNTS:
        for fold, booster in enumerate(boosters):
            scores[folds == fold] = booster.grow(trees).score(frame.filter(folds == fold))
        loss = log_loss(probability(scores), frame[LEFT].to_numpy(), frame[WEIGHT].to_numpy())
        if loss >= least:
            break
        best, least = trees, loss
    return best
