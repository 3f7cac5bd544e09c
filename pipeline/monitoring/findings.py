"""What monitoring finds."""

from datetime import date
from typing import Literal

from pipeline.core.messages import Alert, Explained, Message
from pipeline.core.metrics import CalibrationBin
from pipeline.core.record import Estimate, Record
from pipeline.monitoring.campaign_findings import Campaign, Learning, WeekOfLeavers

State = Literal["waiting", "ok", "watch", "alert"]
Cause = Literal["missing", "scale", "constant", "new", "shift"]

TREND_WEEKS = 52


class AucPoint(Record):
    """One cohort: the customers scored on `as_of`, against the baseline of the model that scored them."""

    as_of: date
    baseline: float
    current: float
    low: float
    high: float
    model: str = ""
    plain: float = 0.5
    """The AUC on everybody, which calls that work drag down."""
    errors_short: float = 0.0
    """How many standard errors it lies below what the baseline promises for these customers."""
    biased: bool = False
    leavers: int = 0
    predicted_churn: float = 0.0
    observed_churn: float = 0.0


class AucCheck(Explained):
    state: State
    baseline: float
    current: float | None = None
    low: float | None = None
    high: float | None = None
    due: date | None = None
    """While waiting: when the first figure is expected."""
    trend: tuple[AucPoint, ...] = ()
    since: date | None = None
    """During an alert: the first cohort that showed the drop."""
    calibration: tuple[CalibrationBin, ...] = ()


class WeekDrop(Record):
    """By how much one week's AUC fell short of what its scores foresaw, and the standard error of that."""

    start: date
    drop: float
    error: float


class EarlyWarning(Explained):
    """The last few weeks of cancellations against what the scores foresaw."""

    state: State = "waiting"
    start: date | None = None
    end: date | None = None
    auc: Estimate | None = None
    """Put on the scale of the baseline."""
    level: Estimate | None = None
    """Leavers seen for each one foreseen."""
    ranking_since: date | None = None
    level_since: date | None = None
    """When each change began, for as long as its alert lasts."""
    record: tuple[WeekDrop, ...] = ()


class ColumnDrift(Record):
    column: str
    distance: float
    """The share of customers whose values would have to change to match the training rows."""
    missing: float
    missing_before: float
    new: float
    scale: float | None
    """Its typical value, zeros aside, over that at training."""
    impact: float
    """By how much that moves a customer's risk, on average."""
    cause: Cause | None = None
    since: date | None = None
    """Both are set for as long as its alert lasts."""

    @property
    def broken(self) -> bool:
        """Whether this looks like a fault in the export, which no model should learn."""
        return self.cause in ("missing", "scale", "constant") or (self.cause == "shift" and self.distance > 0.6)


class InputDrift(Record):
    columns: tuple[ColumnDrift, ...] = ()
    """Largest impact first."""
    mean_risk: float | None = None
    expected_auc: float | None = None
    """The AUC that these scores would reach if they were right."""
    scores_since: date | None = None

    @property
    def moved(self) -> bool:
        return bool(self.scores_since) or any(one.cause for one in self.columns)


class Retraining(Explained):
    tried_on: date | None = None
    since: date | None = None
    """The change that the last challenger was to learn."""
    provisional: bool = False
    """It had only part of the horizon to learn from, so another follows when the rest is in."""
    promoted: str | None = None
    gain: Estimate | None = None
    """Its AUC minus the current model's."""


class WeekPoint(Record):
    """What the drift page draws of each week."""

    as_of: date
    baseline: float
    mean_risk: float | None
    expected_auc: float | None
    early_auc: Estimate | None
    level: Estimate | None
    save_rate: Estimate | None

    @classmethod
    def of(cls, as_of: date, baseline: float, drift: InputDrift, early: EarlyWarning, campaign: Campaign) -> WeekPoint:
        rate, low, high = campaign.save_rate, campaign.low, campaign.high
        return cls(
            as_of=as_of,
            baseline=baseline,
            mean_risk=drift.mean_risk,
            expected_auc=drift.expected_auc,
            early_auc=early.auc,
            level=early.level,
            save_rate=None if rate is None or low is None or high is None else Estimate(value=rate, low=low, high=high),
        )


class Findings(Record):
    auc: AucCheck
    campaign: Campaign
    health: State
    health_why: tuple[Message, ...] = ()
    alerts: tuple[Alert, ...] = ()
    early: EarlyWarning = EarlyWarning()
    drift: InputDrift = InputDrift()
    retraining: Retraining = Retraining()
    weeks: tuple[WeekPoint, ...] = ()
    learning: Learning = Learning()
    leavers_by_week: tuple[WeekOfLeavers, ...] = ()
    outcomes_until: date | None = None
    """The date of the newest cancellation."""
    long_gone: int = 0
    """Customers in the snapshot who are withheld only for an old cancellation, and may have come back."""
