"""Sets the AUC that happened beside the AUC that the scores foresaw for the very same customers."""

import math
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
import polars as pl

from pipeline.core.arrays import Flags, Floats
from pipeline.core.columns import LEFT, RISK, WEIGHT
from pipeline.core.metrics import Z95
from pipeline.core.record import Estimate

_BINS = 480
_BINS_PER_LOG_ODDS = 24


@dataclass(frozen=True)
class Ranking:
    """Weighted counts by band of risk. Those of separate weeks add up."""

    customers: Floats
    leavers: Floats
    foreseen: Floats
    foreseen_evenly: Floats
    """The same, if leaving is spread evenly over the horizon rather than at a constant hazard."""
    variance: Floats
    """Of `leavers`, if the scores are right."""

    @classmethod
    def of(
        cls, risk: Floats, left: Flags, weights: Floats, horizons: float = 1.0, design_effect: float = 1.0
    ) -> Ranking:
        """`horizons` is the time followed, as a share of the horizon; within it the hazard is taken as constant."""
        risk = risk.clip(1e-9, 1 - 1e-9)
        log_stay = np.log1p(-risk)
        bands = ((np.log(risk) - log_stay) * _BINS_PER_LOG_ODDS + _BINS / 2).clip(0, _BINS - 1).astype(np.intp)
        chance = -np.expm1(log_stay * horizons)
        counts = (
            weights,
            weights * left,
            weights * chance,
            weights * risk * horizons,
            weights**2 * chance * (1 - chance) * design_effect,
        )
        return cls(*(np.bincount(bands, count, _BINS).astype(np.float64) for count in counts))

    def __add__(self, other: Ranking) -> Ranking:
        return Ranking(*(getattr(self, one.name) + getattr(other, one.name) for one in fields(self)))

    @cached_property
    def auc(self) -> float:
        return self._auc(self.leavers)[0]

    @cached_property
    def expected_auc(self) -> float:
        return self._auc(self.foreseen)[0]

    @cached_property
    def timing_doubt(self) -> float:
        """By how much `expected_auc` may be too high, since nobody knows when in the horizon leavers go."""
        return self.expected_auc - self._auc(self.foreseen_evenly)[0]

    @cached_property
    def auc_error(self) -> float:
        """The standard error of `auc` if the ranking is sound, given the number who left."""
        return math.sqrt(self.variance @ self._auc(self.foreseen)[1] ** 2 / max(self.level, 1e-9))

    @cached_property
    def level(self) -> float:
        """Leavers seen for each one foreseen."""
        return float(self.leavers.sum() / max(self.foreseen.sum(), 1e-9))

    @cached_property
    def level_error(self) -> float:
        """The standard error of the logarithm of `level`, near 1."""
        return float(math.sqrt(self.variance.sum()) / max(self.foreseen.sum(), 1e-9))

    def _auc(self, leavers: Floats) -> tuple[float, Floats]:
        """The AUC, and by how much one more leaver in each band would move it."""
        stayers = self.customers - leavers
        if min(leavers.sum(), stayers.sum()) <= 0:
            return 0.5, np.ones(_BINS)
        below = (np.cumsum(stayers) - stayers / 2) / stayers.sum()
        above = 1 - (np.cumsum(leavers) - leavers / 2) / leavers.sum()
        auc = float(leavers @ below / leavers.sum())
        return auc, (below - auc) / leavers.sum() - (above - auc) / stayers.sum()


@dataclass(frozen=True)
class TrainingBaseline:
    """What a model's training says about its scores, and how exactly."""

    auc: float
    auc_error: float
    optimism: float
    """By how much the AUC expected from its out-of-fold scores exceeded the AUC that they reached."""
    level_error: float

    @classmethod
    def of(cls, baseline: Estimate, training: pl.DataFrame) -> TrainingBaseline:
        ranking = Ranking.of(*(training[name].to_numpy() for name in (RISK, LEFT, WEIGHT)))  # type: ignore[arg-type]
        error = (baseline.value - baseline.low) / Z95
        return cls(baseline.value, error, ranking.expected_auc - baseline.value, ranking.level_error)

    def expected_auc(self, ranking: Ranking) -> float:
        return ranking.expected_auc - self.optimism

    def drop(self, ranking: Ranking) -> float:
        """The loss of AUC that neither the mix of customers nor a short follow-up accounts for."""
        return self.expected_auc(ranking) - ranking.auc
