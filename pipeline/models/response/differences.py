"""How far each customer's save rate lies from the common one, as a scorecard and as held-out predictions.

The outcome is left / expected, whose mean is calibration × (1 − save rate). It is fitted by weighted least squares,
so that a term adds points to a save rate and the card needs no link function.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial

import numpy as np
import polars as pl

from pipeline.core.arrays import Flags, Floats
from pipeline.core.columns import ACCOUNT, LEFT, OFFER
from pipeline.core.keys import draw
from pipeline.models.fitting.assembly import assemble
from pipeline.models.fitting.binning import Product, to_lookups
from pipeline.models.response.experiment import EXPECTED, TREATED, design_effect, freshness
from pipeline.models.response.single_effects import Arm, Loading, fit_single_effects, z_scores
from pipeline.models.response.terms import Terms
from pipeline.models.scorecard import Scorecard

_FOLDS = 5
_HALF_LIFE_DAYS = 4 * 365
"""Longer than the common rate's: of customers who are no longer called, the old calls are all that is known."""
_RISK_ERROR_CHANCES = np.array([0.1, 0.04, 0.005])
_RESPONSE_CHANCES = np.array([0.1, 0.35, 0.2])
"""Of a small, a middling and a large effect. Risks come from far more customers, so their errors are smaller."""
_LEAST_VARIANCE_SHARE = 0.15
"""Of a Poisson count's. It keeps a few risks near 1 from outweighing everybody else."""
_NEGLIGIBLE = 0.02
"""A table is left off the card if it moves save rates by less than this share of what the largest does."""


@dataclass(frozen=True)
class _Fit:
    parents: list[int]
    risk_error: Floats
    responses: Floats
    """Offers × parents × shapes, in points of save rate."""


class Differences:
    def __init__(self, rows: pl.DataFrame, inputs: Sequence[str], offers: Sequence[str], as_of: date) -> None:
        self._rows, self._offers = rows, offers
        self._offer = rows[OFFER].cast(pl.Enum(offers)).to_physical().to_numpy().astype(np.intp)
        self._arm = np.where(rows[TREATED].to_numpy(), self._offer + 1, 0)
        left, expected = rows[LEFT].to_numpy(), rows[EXPECTED].to_numpy()
        # One leaver, as foreseen, is added to each arm so that none has a mean of 0.
        self._means = (self._by_arm(left) + 1) / (self._by_arm(expected) + 1)
        mean = self._means[self._arm]
        variance = mean * np.maximum(1 - mean * expected, _LEAST_VARIANCE_SHARE) / expected
        self._outcome = left / expected
        weights = freshness(rows, as_of, _HALF_LIFE_DAYS)
        self._precision = weights / variance / design_effect(rows, left - mean * expected)
        self._terms = Terms(rows, inputs, expected)

    @property
    def are_possible(self) -> bool:
        """Whether any input varies."""
        return bool(self._terms.profiles)

    def held_out(self) -> tuple[Floats, float]:
        """Each row's difference as fitted without its account, and the log likelihood that these gain over none."""
        folds = (draw(self._rows[ACCOUNT].to_numpy(), "response folds") * _FOLDS).astype(np.intp)
        differences, gain = np.zeros(self._rows.height), 0.0
        for fold in range(_FOLDS):
            fit, held = self._fit(folds != fold), folds == fold
            everybody = self._all_rows(fit.parents)
            risk_error = everybody.predict(fit.risk_error, self._terms.shapes)
            for offer, coefficients in enumerate(fit.responses):
                given = self._arm == offer + 1
                arm = self._only(everybody, given)
                own = everybody.predict(coefficients, self._terms.shapes)
                own -= np.average(own[given], weights=arm.precision) if given.any() else 0
                differences = np.where(held & (self._offer == offer), own, differences)
                without = arm.centred(arm.outcome - self._means[offer + 1] * risk_error[given])
                gain += (arm.precision * (without**2 - (without + own[given]) ** 2))[held[given]].sum() / 2
        return differences, float(gain)

    def control_support(self, differences: Floats) -> float:
        """The log likelihood, among controls, that these differences are responses and not errors in the risks.

        An error in the risks would show among the controls too, and a response would not.
        """
        controls = self._only(self._all_rows([]), self._arm == 0)
        error = controls.centred((-differences * self._means[0] / self._means[self._offer + 1])[self._arm == 0])
        outcome = controls.centred(controls.outcome)
        return float(controls.precision @ ((outcome - error) ** 2 - outcome**2)) / 2

    def cards(self, strength: float) -> dict[str, Scorecard]:
        """For each offer that has differences, times `strength`. Their intercepts are 0."""
        fit, cards = self._fit(np.ones(self._rows.height, dtype=np.bool_)), {}
        for name, coefficients in zip(self._offers, fit.responses, strict=True):
            products = list(self._terms.products(fit.parents, strength * coefficients))
            sizes = np.array([self._size(product) for product in products])
            if kept := [products[at] for at in np.flatnonzero(sizes > _NEGLIGIBLE * sizes.max())]:
                cards[name] = assemble(self._rows, 0.0, lookups=to_lookups(self._terms.inputs, kept))
        return cards

    def _fit(self, learning: Flags) -> _Fit:
        terms, members = self._terms, [learning & (self._arm == arm) for arm in range(len(self._means))]
        plain = self._all_rows([])
        evidence = sum(z_scores(self._only(plain, rows), terms.shapes)[0] ** 2 for rows in members[1:])
        parents = terms.likely_parents(np.asarray(evidence))
        everybody, loadings = self._all_rows(parents), self._loadings()
        arms = [self._only(everybody, rows) for rows in members]
        effects = fit_single_effects(arms, terms.shapes, partial(terms.prior, parents), loadings)
        on_offers = np.array([loading.on_arms[1:] for loading in loadings[1:]])
        return _Fit(parents, effects[0], -np.tensordot(on_offers.T, effects[1:], 1))

    def _loadings(self) -> list[Loading]:
        """An error in the risks; a response to each offer; and, with several, a response to any call."""
        alone = np.eye(len(self._means))[1:]
        responses = [*alone, alone.sum(axis=0)] if len(alone) > 1 else [*alone]
        shared = [Loading(on_arms, _RESPONSE_CHANCES / len(responses)) for on_arms in responses]
        return [Loading(self._means, _RISK_ERROR_CHANCES), *shared]

    def _all_rows(self, parents: Sequence[int]) -> Arm:
        return Arm(self._terms.slots, self._terms.parent_values(parents), self._outcome, self._precision)

    @staticmethod
    def _only(arm: Arm, rows: Flags) -> Arm:
        return Arm(arm.slots[np.flatnonzero(rows)], arm.parents[rows], arm.outcome[rows], arm.precision[rows])

    def _by_arm(self, values: Floats) -> Floats:
        return np.bincount(self._arm, values, len(self._offers) + 1).astype(np.float64)

    def _size(self, product: Product) -> float:
        values = [profile[self._terms.inputs[at].slots] for at, profile in product[1].items()]
        return float(np.prod(values, axis=0).std())
