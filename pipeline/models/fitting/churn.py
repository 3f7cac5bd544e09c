"""Chooses the churn model's recipe on held-out folds, and fits its scorecard to every row."""

import math
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from pipeline.core.arrays import Codes
from pipeline.core.columns import LEFT
from pipeline.features.schema import Cleaning
from pipeline.models.fitting.clusters import independent_share
from pipeline.models.fitting.derived_features import derived_features
from pipeline.models.fitting.executors import IN_PROCESS, on_one_thread
from pipeline.models.fitting.folds import Split, deal_folds, score_held, split
from pipeline.models.fitting.pruning import pruned
from pipeline.models.fitting.recipes import Blended, Boosted, Logistic, Recipe
from pipeline.models.fitting.rules import QUICK, THOROUGH, fit_rules
from pipeline.models.fitting.stacking import fit_stack
from pipeline.models.fitting.trees import Booster, grow_while_it_helps
from pipeline.models.scorecard import Derived, Scorecard

CHURN_STEPS = 3
_ENOUGH_LEAVERS = 1_500
"""So many, held out, settle the number of trees and the blend's weights."""
_USUAL_WEIGHTS = np.array([0.7, 0.3])

Progress = Callable[[str], None]


@dataclass(frozen=True)
class ChurnFit:
    recipe: Recipe
    card: Scorecard
    folds: Codes
    first_cards: Iterable[Scorecard]
    """Of the folds on which the recipe was chosen. They are finished only as they are asked for, and once."""


def fit_churn(
    frame: pl.DataFrame,
    cleaning: Cleaning,
    kind: str,
    progress: Progress,
    prices: Scorecard | None = None,
    executor: Executor = IN_PROCESS,
) -> ChurnFit:
    """`prices` is a searched bill card, if there is one already."""
    folds, inputs = deal_folds(frame, frame[LEFT].to_numpy()), cleaning.churn_inputs
    with threadpool_limits(1):
        if kind == "auto":
            # These never read the outcome, so every fold may share them.
            derived = tuple(derived_features(frame, cleaning, prices))
            return _fit_blended(frame, folds, inputs, derived, progress, executor)
        if kind == "boosted":
            progress("Growing trees")
            return _fit_boosted(frame, folds, inputs)
        progress("Fitting logistic regression")
        recipe = Logistic(inputs)
        return ChurnFit(recipe, pruned(recipe.fit(frame), frame), folds, ())


def _first_splits(frame: pl.DataFrame, folds: Codes) -> Sequence[Split]:
    """As many folds as it takes to hold out enough leavers."""
    leavers_a_fold = int(frame[LEFT].sum()) * independent_share(frame) / (folds.max() + 1)
    return split(frame, folds, most=math.ceil(_ENOUGH_LEAVERS / max(leavers_a_fold, 1)))


def _fit_boosted(frame: pl.DataFrame, folds: Codes, inputs: tuple[str, ...]) -> ChurnFit:
    splits = _first_splits(frame, folds)
    boosters = [Booster(one.learned, inputs) for one in splits]
    trees, _ = grow_while_it_helps(boosters, [one.held for one in splits])
    recipe = Boosted(inputs, trees)
    return ChurnFit(recipe, pruned(recipe.fit(frame), frame), folds, (booster.card(trees) for booster in boosters))


def _fit_blended(
    frame: pl.DataFrame,
    folds: Codes,
    inputs: tuple[str, ...],
    derived: tuple[Derived, ...],
    progress: Progress,
    executor: Executor,
) -> ChurnFit:
    progress("Searching for rules")
    splits = _first_splits(frame, folds)
    searches = [executor.submit(on_one_thread, fit_rules, one.learned, inputs, derived, QUICK) for one in splits]
    full_search = executor.submit(on_one_thread, fit_rules, frame, inputs, derived, THOROUGH)
    rule_cards = [search.result() for search in searches]

    progress("Growing trees")
    held = [one.held for one in splits]
    boosters = [Booster(one.learned, inputs, card.derived) for one, card in zip(splits, rule_cards, strict=True)]
    trees, by_trees = grow_while_it_helps(boosters, held)
    scores = np.column_stack([score_held(rule_cards, splits), by_trees])
    recipe = Blended(inputs, derived, trees, fit_stack(pl.concat(held), scores, _USUAL_WEIGHTS))

    progress("Fitting churn on every row")
    card = pruned(recipe.blend(frame, full_search.result()), frame)
    first_cards = map(recipe.blend, (one.learned for one in splits), rule_cards, boosters, strict=True)
    return ChurnFit(recipe, card, folds, first_cards)
