"""Collapsed Gibbs sampling of a linear model's columns under a spike-and-slab prior, from their Gram matrix alone."""

from collections import Counter
from dataclasses import dataclass
from functools import cache

import numpy as np

from pipeline.core.arrays import Floats

MOST_TERMS = 60
_SPARE_PLACES = 10


@dataclass(frozen=True)
class Posterior:
    chosen: list[int]
    """The columns of the last model visited."""
    chances: Floats
    """For each column, how likely it is to belong."""
    effects: Floats
    """Each column's coefficient, averaged over the models with it and without."""
    sum_of_squares: float
    """Of the coefficients, in the average model."""


def evidence(gradient: Floats, precision: Floats, variance: float) -> Floats:
    """The log Bayes factor for adding a column, whose coefficient has this prior variance."""
    factors: Floats = (gradient**2 / precision - np.log(precision * variance)) / 2
    return factors


@dataclass(frozen=True)
class _Conditional:
    """What each column would add to a model of the `others`."""

    others: list[int]
    whiten: Floats
    """The inverse Cholesky factor of their Gram matrix."""
    overlap: Floats
    fitted: Floats
    precision: Floats
    added: Floats
    odds: Floats
    """The chance of each column, and lastly that of adding none."""


def sample_models(
    gram: Floats,
    gradients: Floats,
    log_priors: Floats,
    variance: float,
    *,
    kept: int,
    sweeps: int,
    random: np.random.Generator | None,
) -> Posterior:
    """The active set has a fixed number of places, each empty or with a column. It starts with the first `kept`.

    Each step empties one place and refills it by the evidence for every column given the
    others. With no `random` it takes the likeliest, and so climbs to a single model.
    """
    empty = len(gradients)
    gram = gram + np.diag(1 / variance + 100 * np.finfo(gram.dtype).eps * gram.diagonal().astype(np.float64))
    active = [*range(kept), *[empty] * max(_SPARE_PLACES, kept // 2)][:MOST_TERMS]

    @cache
    def given(columns: frozenset[int]) -> _Conditional:
        others = sorted(columns)
        rows = gram[others]
        # Through the Cholesky factor: a plain inverse loses every digit when bills follow their tariff exactly.
        whiten = np.linalg.inv(np.linalg.cholesky(rows[:, others]))
        overlap, explained = whiten @ rows, whiten @ gradients[others]
        precision = np.maximum(gram.diagonal() - np.einsum("ij,ij->j", overlap, overlap), 1 / variance)
        gradient = gradients - explained @ overlap
        none = np.log(len(active) - len(others)) if random else 0
        scores = np.append(log_priors + evidence(gradient, precision, variance), none)
        scores[others] = -np.inf
        odds = np.exp(scores - scores.max())
        return _Conditional(
            others, whiten, overlap, explained @ whiten, precision, gradient / precision, odds / odds.sum()
        )

    visits: Counter[frozenset[int]] = Counter()
    for sweep, place in np.ndindex(sweeps, len(active)):
        others = frozenset(active) - {active[place], empty}
        odds = given(others).odds
        active[place] = int(odds[:-1].cumsum().searchsorted(random.random()) if random else odds.argmax())
        if sweep >= sweeps // 4:
            visits[others] += 1
    chosen = [column for column in active if column != empty]
    return _average(chosen, [(given(others), count / visits.total()) for others, count in visits.items()], empty)


def _average(chosen: list[int], visited: list[tuple[_Conditional, float]], columns: int) -> Posterior:
    """Rao-Blackwellisation: averaging over every way to fill a place is far steadier than counting the draws."""
    chances, effects, squares = np.zeros(columns), np.zeros(columns), 0.0
    for step, share in visited:
        odds = step.odds[:-1]
        chances += share * odds
        chances[step.others] += share
        effects += share * odds * step.added
        effects[step.others] += share * (step.fitted - step.overlap @ (odds * step.added) @ step.whiten)
        of_others = step.fitted @ step.fitted + (step.whiten**2).sum()
        squares += share * (of_others + odds @ (step.added**2 + 1 / step.precision))
    return Posterior(chosen, chances, effects, squares)
