"""A trained model as it is stored: cleaning, scorecards, baseline and findings in one JSON file."""

import hashlib
from datetime import date

import numpy as np

from pipeline.core.arrays import Floats
from pipeline.core.record import Estimate, Record, Stored
from pipeline.features.schema import Cleaning
from pipeline.models.facts import ChurnKind, ModelFacts
from pipeline.models.findings import Segment, Tariff
from pipeline.models.remaining_months import RemainingMonths
from pipeline.models.scorecard import Scorecard


class BillModel(Record):
    kind: str
    card: Scorecard
    knots: tuple[float, ...]
    """Expected bills, rising, at which the 90% interval is given."""
    below: tuple[float, ...]
    above: tuple[float, ...]
    """How far the interval reaches at each knot; both are positive."""
    tariff: Tariff

    def interval(self, expected: Floats) -> tuple[Floats, Floats]:
        low = expected - np.interp(expected, self.knots, self.below)
        return low, expected + np.interp(expected, self.knots, self.above)


class Model(Stored):
    id: str
    trained_on: date
    origin: str
    """The history's name or, for a challenger, the folder of the week that it learned from."""
    horizon_days: int
    has_ids: bool
    history_rows: int
    churn_rate: float
    cleaning: Cleaning
    churn_kind: ChurnKind
    churn: Scorecard
    fold_cards: tuple[Scorecard, ...]
    """Card i never saw fold i, and scores those very rows if they come again."""
    baseline: Estimate
    """The AUC of out-of-fold predictions or, where there were several dates, of those for the later ones."""
    bills: BillModel | None
    segments: tuple[Segment, ...]
    remaining_months: RemainingMonths | None
    period_known: bool = False
    judged_from: date | None = None
    rests_on: tuple[str, ...] = ()
    recalibrated_from: str | None = None
    """These four are explained in ModelFacts."""

    def named(self) -> Model:
        """With an id that comes from its date and its content."""
        digest = hashlib.sha256(self.model_copy(update={"id": ""}).model_dump_json().encode()).hexdigest()
        return self.model_copy(update={"id": f"{self.trained_on}-{digest[:6]}"})

    @property
    def better_than_chance(self) -> bool:
        """On pure noise a cross-validated AUC strays about 1.5 times as far as its interval says."""
        return self.baseline.value - 0.5 > 1.5 * (self.baseline.value - self.baseline.low)

    @property
    def facts(self) -> ModelFacts:
        return ModelFacts(
            id=self.id,
            inputs=self.cleaning.churn_inputs,
            kind=self.churn_kind,
            trained_on=self.trained_on,
            origin=self.origin,
            history_rows=self.history_rows,
            churn_rate=self.churn_rate,
            baseline=self.baseline,
            better_than_chance=self.better_than_chance,
            leaks=tuple(one.column for one in self.cleaning.left_out if one.leak),
            protected=tuple(one.column for one in self.cleaning.left_out if one.reason == "protected"),
            period_known=self.period_known,
            judged_from=self.judged_from,
            rests_on=self.rests_on,
            recalibrated_from=self.recalibrated_from,
        )
