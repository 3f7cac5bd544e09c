"""What monitoring finds, as it stands in `summary.json`."""

from datetime import date
from typing import Literal

from pipeline.record import Alert, Record

State = Literal["waiting", "ok", "watch", "alert"]


class AucPoint(Record):
    as_of: date
    baseline: float
    current: float
    low: float
    high: float


class AucCheck(Record):
    state: State
    baseline: float
    current: float | None = None
    low: float | None = None
    high: float | None = None
    due: date | None = None
    """While waiting: when the first figure is expected."""
    note: str = ""
    """One plain sentence: why it is waiting, or why the figure is biased."""
    trend: tuple[AucPoint, ...] = ()


class Campaign(Record):
    """The measured result of the calls: listed against control. Never added to a forecast."""

    save_rate: float | None = None
    low: float | None = None
    high: float | None = None
    called: int = 0
    controls: int = 0
    called_churn: float | None = None
    control_churn: float | None = None
    kept: float | None = None
    kept_low: float | None = None
    kept_high: float | None = None
    net: float | None = None
    net_low: float | None = None
    net_high: float | None = None
    recommended_save_rate: float | None = None
    due: date | None = None
    note: str = ""
    """Plain sentences for managers: when it will be known, and what would bring that forward."""


class Monitoring(Record):
    auc: AucCheck
    campaign: Campaign
    health: State
    health_line: str
    """The managers' one line on the model, with no jargon."""
    alerts: tuple[Alert, ...] = ()
