"""A churn scorecard averaged over the likely sets of a few slopes, steps and "A and B" rules."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.optimize import brentq
from sklearn.linear_model import LogisticRegression

from pipeline.arrays import Flags, Floats
from pipeline.models.assembly import assemble
from pipeline.models.design import base_log_odds, evidence_weights
from pipeline.models.folds import thinned
from pipeline.models.scorecard import Gap, Ratio, Scorecard
from pipeline.models.scorer import probability, with_made
from pipeline.models.search import Search
from pipeline.models.slotting import to_lookups
from pipeline.models.terms import Catalogue, Term
from pipeline.snapshot.schema import LEFT, WEIGHT

_MOST_OF_EACH_OUTCOME = 30_000
_WARM_UP_ROUNDS = 4
_LEAST_CHANCE_FOR_A_TABLE = 0.08


def fit_rules(frame: pl.DataFrame, inputs: Sequence[str], made: Sequence[Gap | Ratio]) -> Scorecard:
    outcomes = frame.sort(LEFT, maintain_order=True).partition_by(LEFT)
    rows = with_made(made, pl.concat(thinned(part, _MOST_OF_EACH_OUTCOME) for part in outcomes))
    catalogue = Catalogue(rows, [*inputs, *(one.name for one in made)])
    if len(outcomes) < 2 or not catalogue.shapes:
        return assemble(frame, base_log_odds(frame))
    left, weights = rows[LEFT].to_numpy(), rows[WEIGHT].to_numpy()
    effects = _average_effects(Search(catalogue, variance=1.0), left, evidence_weights(rows))
    scores = np.array(list(effects.values())) @ catalogue.columns(list(effects))
    intercept = brentq(lambda shift: weights @ (probability(scores + shift) - left), -1e4, 1e4)
    lookups = to_lookups(catalogue.inputs, [(effect, catalogue.factors(term)) for term, effect in effects.items()])
    return assemble(frame, intercept, made=made, lookups=lookups)


def _average_effects(search: Search, left: Flags, weights: Floats) -> dict[Term, float]:
    catalogue = search.catalogue
    # The more data, the fewer models are likely, and the dearer a round.
    rounds = int(np.clip(1e6 / (len(left) * len(catalogue.inputs)), 2, 10))
    chances: dict[Term, float] = defaultdict(float)
    effects: dict[Term, float] = defaultdict(float)
    for turn in range(-_WARM_UP_ROUNDS, rounds):
        columns = catalogue.columns(search.chosen or [()]).T.astype(np.float64)
        model = LogisticRegression(C=search.variance, solver="newton-cholesky").fit(columns, left, weights)
        score = model.decision_function(columns)
        risk = probability(score)
        search.improve(score, weights * (left - risk), weights * risk * (1 - risk), sweeps=5 if turn < 0 else 8)
        for term in search.chances if turn >= 0 else ():
            chances[term] += search.chances[term] / rounds
            effects[term] += search.effects[term] / rounds
    by_table: dict[tuple[int, ...], float] = defaultdict(float)
    for term, chance in chances.items():
        by_table[catalogue.inputs_of(term)] += chance
    return {
        term: effects[term]
        for term, chance in chances.items()
        if chance > 0.002 and by_table[catalogue.inputs_of(term)] > _LEAST_CHANCE_FOR_A_TABLE
    }
