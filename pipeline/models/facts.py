"""The few facts about a model that reports and listings need."""

from datetime import date
from typing import Literal

from config.model import Modelling
from pipeline.core.record import Estimate, Record

ChurnKind = Literal["logistic", "rules", "trees", "rules_and_trees", "base_rate"]
Doubt = Literal["looks_sampled", "period_assumed"]

SAMPLED_RATE = 0.4
"""Hardly any business loses this share within a horizon, but a history that was balanced for modelling shows it."""


class ModelFacts(Record):
    id: str
    inputs: tuple[str, ...]
    kind: str
    """A ChurnKind, or in files of format 1 the words for one."""
    trained_on: date
    origin: str
    history_rows: int
    churn_rate: float
    baseline: Estimate
    better_than_chance: bool
    leaks: tuple[str, ...]
    protected: tuple[str, ...] = ()
    """The protected traits that the history had, and that were left out."""
    period_known: bool = False
    """Whether dates showed that its outcomes cover the horizon."""
    judged_from: date | None = None
    """Where it learned from several dates: the baseline is measured on those from this one on."""
    rests_on: tuple[str, ...] = ()
    """Set only where the baseline is near perfect, which is more often a leak than a discovery: its main inputs."""
    recalibrated_from: str | None = None
    """The model that it is, but for a level of risk that was taken from the cancellations."""

    def doubts(self, settings: Modelling) -> tuple[Doubt, ...]:
        """Why the level of its risks, and so any sum of money, is provisional."""
        return () if self.period_known or self.recalibrated_from else level_doubts(self.churn_rate, settings)


def level_doubts(churn_rate: float, settings: Modelling) -> tuple[Doubt, ...]:
    """For a history with a ready label, in which this share left."""
    found: dict[Doubt, bool] = {
        "looks_sampled": churn_rate >= SAMPLED_RATE,
        "period_assumed": "horizon_days" not in settings.model_fields_set,
    }
    return () if settings.churn_rate else tuple(doubt for doubt, holds in found.items() if holds)
