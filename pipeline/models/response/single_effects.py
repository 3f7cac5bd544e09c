"""Sparse Bayesian regression as a sum of single effects (SuSiE; Wang, Sarkar, Carbonetto and Stephens, 2020).

Each effect is one term, but which one is uncertain, so the fit averages over every term by its evidence. A term is
a shape of one input, alone or within a parent condition. It acts on the arms of the experiment by a loading: on all
of them if it is an error in the risks, and on the called alone if it is a response.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from pipeline.core.arrays import Floats

_EFFECTS, _SWEEPS = 6, 4
_SETTLED = 0.5
"""A sweep that moves the fit by less than this, in squared standard errors, is the last."""
_SIZES = np.array([0.06, 0.2, 0.45])
"""The standard deviations that an effect may be drawn with, as a share of the risk."""
_MOST_STRETCH = 1.35


@dataclass(frozen=True)
class Arm:
    """The rows that were given one offer, or none."""

    slots: csr_array
    """Rows × slots: 1 in the slot of each input."""
    parents: Floats
    """Rows × parent conditions. The first holds for everybody."""
    outcome: Floats
    precision: Floats

    def sums(self, values: Floats, shapes: csr_array) -> Floats:
        """Parents × shapes: the weighted sum of each term times `values`."""
        by_slot = self.slots.T @ (self.parents * (values * self.precision)[:, None])
        sums: Floats = (shapes @ by_slot).T
        return sums

    def predict(self, coefficients: Floats, shapes: csr_array) -> Floats:
        predicted: Floats = np.einsum("rp,rp->r", self.slots @ (shapes.T @ coefficients.T), self.parents)
        return predicted

    def centred(self, values: Floats) -> Floats:
        centred: Floats = values - values @ self.precision / max(self.precision.sum(), 1e-12)
        return centred


@dataclass(frozen=True)
class Loading:
    on_arms: Floats
    size_chances: Floats
    """The prior chance that an effect has this loading and each of the `_SIZES`. What is left over is no effect."""


Prior = Callable[[Floats], Floats]
"""Each term's chance of being an effect, given its chance of being each of the other effects."""


def fit_single_effects(arms: Sequence[Arm], shapes: csr_array, prior: Prior, loadings: Sequence[Loading]) -> Floats:
    """Posterior mean coefficients, as loadings × parents × shapes."""
    on_arms = np.array([loading.on_arms for loading in loadings])
    size_chances = np.array([loading.size_chances for loading in loadings]).T[:, :, None, None]
    information = np.tensordot(on_arms**2, [_information(arm, shapes) for arm in arms], 1)
    variance = 1 / (information + _SIZES[:, None, None, None] ** -2)
    odds = size_chances * np.sqrt(variance) / _SIZES[:, None, None, None] / (1 - size_chances.sum())

    residuals = [arm.centred(arm.outcome) for arm in arms]
    fitted = [[np.zeros_like(residual) for residual in residuals] for _ in range(_EFFECTS)]
    effects = np.zeros((_EFFECTS, *information.shape))
    inclusion = np.zeros((_EFFECTS, *information.shape[1:]))
    for _ in range(_SWEEPS):
        before = residuals
        for effect in range(_EFFECTS):
            residuals = [residual + own for residual, own in zip(residuals, fitted[effect], strict=True)]
            scores = np.tensordot(on_arms, [arm.sums(r, shapes) for arm, r in zip(arms, residuals, strict=True)], 1)
            chances = prior(np.delete(inclusion, effect, axis=0))
            effects[effect], inclusion[effect] = _posterior(scores, variance, odds * chances)
            by_arm = np.tensordot(on_arms.T, effects[effect], 1)
            fitted[effect] = [arm.centred(arm.predict(own, shapes)) for arm, own in zip(arms, by_arm, strict=True)]
            residuals = [residual - own for residual, own in zip(residuals, fitted[effect], strict=True)]
        moved = sum(arm.precision @ (new - old) ** 2 for arm, new, old in zip(arms, residuals, before, strict=True))
        if moved < _SETTLED:
            break
    total: Floats = effects.sum(axis=0) * _stretch(arms, residuals)
    return total


def _stretch(arms: Sequence[Arm], residuals: Sequence[Floats]) -> float:
    """Several uncertain effects are shrunk too far, so their sum is scaled by least squares, within a limit."""
    fits = [arm.centred(arm.outcome) - residual for arm, residual in zip(arms, residuals, strict=True)]
    along = sum(arm.precision @ (fit * arm.outcome) for arm, fit in zip(arms, fits, strict=True))
    size = sum(arm.precision @ fit**2 for arm, fit in zip(arms, fits, strict=True))
    return float(np.clip(along / size, 1, _MOST_STRETCH)) if size else 1.0


def z_scores(arm: Arm, shapes: csr_array) -> Floats:
    """Of each term alone."""
    scores: Floats = arm.sums(arm.centred(arm.outcome), shapes) / np.sqrt(_information(arm, shapes) + _SIZES[-1] ** -2)
    return scores


def _information(arm: Arm, shapes: csr_array) -> Floats:
    """The weighted sum of squares of each term about its mean."""
    ones = np.ones_like(arm.outcome)
    squares = arm.sums(ones, shapes.power(2)) - arm.sums(ones, shapes) ** 2 / max(arm.precision.sum(), 1e-12)
    return np.maximum(squares, 0)


def _posterior(scores: Floats, variance: Floats, odds: Floats) -> tuple[Floats, Floats]:
    """Of one effect: the mean coefficients, and each term's chance of being it."""
    means = variance * scores
    log_factors = means * scores / 2
    most = log_factors.max()
    weights = odds * np.exp(log_factors - most)
    weights /= weights.sum() + np.exp(-most)
    return (weights * means).sum(axis=0), weights.sum(axis=(0, 1))
