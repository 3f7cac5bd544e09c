"""Fits the churn scorecard, and a card for each fold so that every row has an honest risk."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from pipeline.core.arrays import Codes, Floats
from pipeline.core.columns import LEFT
from pipeline.features.schema import Cleaning
from pipeline.models.facts import ChurnKind
from pipeline.models.fitting.derived_features import derived_features
from pipeline.models.fitting.design import fit_logistic
from pipeline.models.fitting.folds import MOST_FOLDS, Split, deal_folds, held_out_scores, score_held, split
from pipeline.models.fitting.pruning import pruned
from pipeline.models.fitting.risk_bands import with_risk_bands
from pipeline.models.fitting.rules import QUICK, THOROUGH, Effort, fit_rules
from pipeline.models.fitting.stacking import fit_stack
from pipeline.models.fitting.trees import Booster, grow_while_it_helps
from pipeline.models.scorecard import Derived, Scorecard
from pipeline.models.scorer import probability

CHURN_STEPS = MOST_FOLDS + 2
_USUAL_WEIGHTS = np.array([0.7, 0.3])

Progress = Callable[[str], None]


@dataclass(frozen=True)
class ChurnFit:
    card: Scorecard
    kind: ChurnKind
    folds: Codes
    fold_cards: tuple[Scorecard, ...]
    held_out: Floats
    """Each row's risk by the fold card that never saw it."""
    refit: Callable[[pl.DataFrame], Scorecard]
    """Fits the chosen recipe to other rows as quickly as to a fold, for judging and not for keeping."""


@dataclass(frozen=True)
class _Recipe:
    kind: ChurnKind
    fit: Callable[[pl.DataFrame, Effort], Scorecard]
    fold_cards: Iterable[Scorecard]
    """Made only as they are asked for."""


def fit_churn(
    frame: pl.DataFrame, cleaning: Cleaning, kind: str, progress: Progress, prices: Scorecard | None = None
) -> ChurnFit:
    """`prices` is a searched bill card, if there is one already."""
    folds = deal_folds(frame, frame[LEFT].to_numpy())
    splits = split(frame, folds)
    # One thread: the matrices are small, and the result cannot depend on the number of cores.
    with threadpool_limits(1):
        recipe = _choose_recipe(splits, cleaning, kind, progress, prices)
        cards = [pruned(card, one.learned) for card, one in zip(recipe.fold_cards, splits, strict=True)]
        progress("Fitting churn on every row")
        card, *cards = with_risk_bands([pruned(recipe.fit(frame, THOROUGH), frame), *cards], frame, cleaning)

    def refit(rows: pl.DataFrame) -> Scorecard:
        with threadpool_limits(1):
            return recipe.fit(rows, QUICK)

    held_out = probability(held_out_scores(cards, frame, folds))
    return ChurnFit(card, recipe.kind, folds, tuple(cards), held_out, refit)


def _choose_recipe(
    splits: Sequence[Split], cleaning: Cleaning, kind: str, progress: Progress, prices: Scorecard | None
) -> _Recipe:
    inputs = cleaning.churn_inputs
    if kind == "auto":
        # These never read the outcome, so every fold may share them.
        return _blended(splits, inputs, derived_features(pl.concat(splits[0]), cleaning, prices), progress)
    if kind == "boosted":
        progress("Growing trees")
        boosters = [Booster(one.learned, inputs) for one in splits]
        trees, _ = grow_while_it_helps(boosters, [one.held for one in splits])
        cards = (booster.card(trees) for booster in boosters)
        return _Recipe("trees", lambda rows, _: Booster(rows, inputs).grow(trees).card(trees), cards)
    progress("Fitting logistic regression")
    cards = (fit_logistic(one.learned, inputs) for one in splits)
    return _Recipe("logistic", lambda rows, _: fit_logistic(rows, inputs), cards)


def _blended(splits: Sequence[Split], inputs: Sequence[str], derived: Sequence[Derived], progress: Progress) -> _Recipe:
    rule_cards, held = [], [one.held for one in splits]
    for number, one in enumerate(splits, 1):
        progress(f"Searching for rules, fold {number} of {len(splits)}")
        rule_cards.append(fit_rules(one.learned, inputs, derived, QUICK))
    by_rules = score_held(rule_cards, splits)

    progress("Growing trees")
    boosters = [Booster(one.learned, inputs, card.derived) for one, card in zip(splits, rule_cards, strict=True)]
    trees, by_trees = grow_while_it_helps(boosters, held)
    stack = fit_stack(pl.concat(held), np.column_stack([by_rules, by_trees]), _USUAL_WEIGHTS)

    def blend(rows: pl.DataFrame, rules: Scorecard, booster: Booster | None = None) -> Scorecard:
        if not stack.weights[1]:
            return stack.blend(rows, [rules, Scorecard(intercept=0)])
        return stack.blend(rows, [rules, (booster or Booster(rows, inputs, rules.derived)).grow(trees).card(trees)])

    return _Recipe(
        _kind_of_blend(*stack.weights),
        lambda rows, effort: blend(rows, fit_rules(rows, inputs, derived, effort)),
        map(blend, (one.learned for one in splits), rule_cards, boosters),
    )


def _kind_of_blend(rules_weight: float, trees_weight: float) -> ChurnKind:
    if rules_weight:
        return "rules_and_trees" if trees_weight else "rules"
    return "trees" if trees_weight else "base_rate"
