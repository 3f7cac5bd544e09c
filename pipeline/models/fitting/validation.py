"""Cross-validates the churn model: a card for each fold, so that every training row has an honest risk."""

from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import chain

import polars as pl
from threadpoolctl import threadpool_limits

from pipeline.core.arrays import Codes, Floats
from pipeline.models.fitting.churn import ChurnFit
from pipeline.models.fitting.executors import IN_PROCESS, on_one_thread
from pipeline.models.fitting.folds import held_out_scores, split
from pipeline.models.fitting.pruning import pruned
from pipeline.models.fitting.recipes import Recipe
from pipeline.models.scorecard import Scorecard
from pipeline.models.scorer import probability


@dataclass(frozen=True)
class Validation:
    recipe: Recipe
    folds: Codes
    fold_cards: tuple[Scorecard, ...]
    held_out: Floats
    """Each row's risk by the fold card that never saw it."""


def cross_validate(frame: pl.DataFrame, fit: ChurnFit, executor: Executor = IN_PROCESS) -> Validation:
    learned = [one.learned for one in split(frame, fit.folds)]
    with threadpool_limits(1):
        cards = list(fit.first_cards)
        others = [executor.submit(on_one_thread, fit.recipe.fit, rows) for rows in learned[len(cards) :]]
        cards = list(map(pruned, chain(cards, (other.result() for other in others)), learned, strict=True))
    return Validation(fit.recipe, fit.folds, tuple(cards), probability(held_out_scores(cards, frame, fit.folds)))
