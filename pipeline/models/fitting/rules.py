"""The rule search: Bayesian model averaging over logistic regressions of a few slopes, steps and "A and B" rules.

Like RuleFit, it is a sparse linear model whose terms are rules. The terms come from stochastic search variable
selection (search.py), where each round takes a Laplace approximation of the likelihood about the present fit.
"""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.optimize import brentq
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from pipeline.core.arrays import Flags, Floats
from pipeline.core.columns import LEFT, WEIGHT
from pipeline.models.fitting.assembly import assemble
from pipeline.models.fitting.binning import to_lookups
from pipeline.models.fitting.design import base_log_odds, evidence_weights
from pipeline.models.fitting.folds import case_control
from pipeline.models.fitting.search import Search
from pipeline.models.fitting.terms import Catalogue, Term
from pipeline.models.scorecard import Derived, Scorecard
from pipeline.models.scorer import probability, with_derived

_LEAST_CHANCE_FOR_A_TABLE = 0.08
_LEAST_EFFECT = 0.001


class Effort(NamedTuple):
    enough_rows: int
    most_rows: int
    """Both are of each outcome."""
    warm_up_rounds: int
    sweeps: int
    most_rounds: int
    """That are averaged. The more data, the fewer models are likely and the dearer a round, so fewer are needed."""


THOROUGH = Effort(enough_rows=10_000, most_rows=30_000, warm_up_rounds=4, sweeps=8, most_rounds=7)
QUICK = Effort(enough_rows=5_000, most_rows=10_000, warm_up_rounds=2, sweeps=5, most_rounds=2)
_CELLS_TO_AVERAGE = 1e6


def fit_rules(
    frame: pl.DataFrame, inputs: Sequence[str], derived: Sequence[Derived] = (), effort: Effort = THOROUGH
) -> Scorecard:
    rows = with_derived(derived, case_control(frame, effort.enough_rows, effort.most_rows))
    catalogue = Catalogue(rows, [*inputs, *(one.name for one in derived)])
    if rows[LEFT].n_unique() < 2 or not catalogue.shapes:
        return assemble(frame, base_log_odds(frame))
    left, weights = rows[LEFT].to_numpy(), rows[WEIGHT].to_numpy()
    effects = _average_effects(Search(catalogue, variance=1.0), left, evidence_weights(rows), effort)
    scores = np.array(list(effects.values())) @ catalogue.columns(list(effects))
    intercept = brentq(lambda shift: weights @ (probability(scores + shift) - left), -1e4, 1e4)
    lookups = to_lookups(catalogue.inputs, [(effect, catalogue.factors(term)) for term, effect in effects.items()])
    return assemble(frame, intercept, derived=derived, lookups=lookups)


def _average_effects(search: Search, left: Flags, weights: Floats, effort: Effort) -> dict[Term, float]:
    catalogue = search.catalogue
    rounds = int(np.clip(_CELLS_TO_AVERAGE / (len(left) * len(catalogue.inputs)), 2, effort.most_rounds))
    for _ in range(effort.warm_up_rounds):
        _improve(search, left, weights, effort.sweeps // 2 + 1)
    chances: dict[tuple[int, ...], float] = defaultdict(float)
    effects: dict[Term, float] = defaultdict(float)
    for _ in range(rounds):
        _improve(search, left, weights, effort.sweeps)
        for term, chance in search.chances.items():
            chances[catalogue.inputs_of(term)] += chance / rounds
            effects[term] += search.effects[term] / rounds
    return {
        term: effect
        for term, effect in effects.items()
        if abs(effect) > _LEAST_EFFECT and chances[catalogue.inputs_of(term)] > _LEAST_CHANCE_FOR_A_TABLE
    }


def _improve(search: Search, left: Flags, weights: Floats, sweeps: int) -> None:
    columns = search.catalogue.columns(search.chosen or [()]).T.astype(np.float64)
    # The solver complains when it starts at the answer, as it does if exactly half left.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = LogisticRegression(alpha=1 / search.variance, solver="newton-cholesky").fit(columns, left, weights)
    score = model.decision_function(columns)
    risk = probability(score)
    # The mix has the usual curvature on average, but does not take three leavers in a small group for proof.
    curvature = (2 * risk * (1 - risk) + (left - risk) ** 2) / 3
    search.improve(score, weights * (left - risk), weights * curvature, sweeps)
