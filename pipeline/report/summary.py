"""One week in figures. `summary.json`, the pages, the mail and the terminal all show this and compute nothing."""

from datetime import date, datetime
from typing import Literal, Self

from pydantic import Field, JsonValue

from pipeline.core.messages import Alert
from pipeline.core.record import Record, Stored
from pipeline.engine.counts import InputFile, RowCounts
from pipeline.models.facts import ModelFacts
from pipeline.monitoring.findings import Findings
from pipeline.policy.forecast import Forecast
from pipeline.policy.funnel import Funnel
from pipeline.report.tariff import WordedTariff


class Strategy(Forecast):
    name: Literal["nobody", "everybody", "half", "random", "list"]


class SaveRateCase(Record):
    save_rate: float
    expected_gain: float
    random_gain: float


class CallingList(Forecast):
    control: int
    lines: int | None = None
    """Where there are accounts: how many customers the listed accounts hold."""
    explored: int = 0
    """Calls made, or given their offer, in order to learn."""
    call_backs: int = 0
    threshold: float
    """The risk above which a call pays; with a loss per customer, at the average loss."""
    break_even_save_rate: float | None
    mean_risk: float | None
    lift: float | None
    """The list's mean risk over that of everybody who could be called."""
    share_of_leavers: float | None
    """Of the expected leavers among all present customers."""
    empty_because: Literal["no_call_pays", "no_capacity", "all_withheld", "nobody_left"] | None


class OfferWeek(Forecast):
    name: str
    save_rate: float
    """On average over its calls; with none, the offer's common rate."""


class TeamWeek(Forecast):
    name: str | None
    """None for the customers of no known team."""
    capacity: int | None
    beyond_limits: int
    """Calls that would pay, but that capacity or budget leaves no room for."""


class Population(Record):
    customers: int
    """Scored, and not known to have left."""
    callable: int
    """Of those, the ones outside the control group, the do-not-call list and the cool-down."""
    expected_leavers: float
    mean_risk: float
    highest_risk: float
    best_call: float
    """What the best call that could be made would bring in, before its cost."""
    money_at_risk: float
    decisions: dict[str, int]


class ReasonShare(Record):
    label: str
    """Such as "High support tickets" or "Contract: Month-to-month"."""
    customers: int
    """Listed customers whose first reason this is."""
    share: float


class SegmentWeek(Record):
    name: str
    customers: int
    listed: int
    past_churn_rate: float
    mean_risk: float
    money_at_risk: float
    expected_gain: float
    remaining_months: float | None
    action: Literal["call", "call_some", "no_calls_pay", "withheld"]
    """Most are listed; a few are; no call pays; or those worth a call are withheld this week."""


class Bills(Record):
    column: str
    tariff: WordedTariff
    mean_bill: float | None
    over_count: int
    over_total: float
    under_count: int
    under_total: float
    """The bills in `bill_review.csv`. Both totals are positive."""


class Change(Record):
    """This week minus the last published one."""

    since: str
    customers: int
    calls: int
    expected_gain: float
    mean_risk: float


class Assumptions(Record):
    currency: str
    offer: float
    """What a call costs on average, its expected incentive included."""
    lost_customer: float | str
    mean_loss: float
    save_rate: float
    """The one in use: assumed at first, then learned. Where it differs among customers, the list's average."""
    placeholders: bool
    capacity: int | None
    cooldown_days: int
    control_share: float
    horizon_days: int
    has_ids: bool
    has_accounts: bool = False
    has_incentives: bool = False
    is_learned: bool = False
    """Whether outcomes have begun to move the save rate."""
    budget: float | None = None


class Manifest(Record):
    created: datetime
    inputs: dict[str, InputFile]
    """By role: snapshot, cancellations, do_not_call, results."""
    content: str
    """A hash of the customers' clean values, whatever their order."""
    settings: dict[str, JsonValue]
    versions: dict[str, str]
    timings: dict[str, float]


class Summary(Findings, Stored):
    as_of: date
    week: str
    health_line: str
    """The managers' one line on the model, with no jargon."""
    rows: RowCounts
    model: ModelFacts
    population: Population
    list: CallingList
    offers: tuple[OfferWeek, ...] = ()
    """Empty with the single offer of [costs]."""
    teams: tuple[TeamWeek, ...] = ()
    funnel: Funnel = Funnel()
    events_set_aside: dict[str, int] = Field(default_factory=dict)
    """By table of events: the rows that are malformed, or whose date cannot be read."""
    strategies: tuple[Strategy, ...]
    sizes: tuple[Forecast, ...]
    """Shorter and longer lists in the same order, by rising size; this week's is among them."""
    save_rates: tuple[SaveRateCase, ...]
    reasons: tuple[ReasonShare, ...]
    segments: tuple[SegmentWeek, ...]
    bills: Bills | None
    change: Change | None
    assumptions: Assumptions
    manifest: Manifest

    def with_alerts(self, *alerts: Alert) -> Self:
        return self.model_copy(update={"alerts": (*self.alerts, *alerts)})
