"""The settings model: one schema behind validation, the starter file and the settings page."""

from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr

from config.data import Data
from config.delivery import Email, Schedule
from config.report import Report
from config.section import Section


def _as_texts(given: object) -> object:
    values = given if isinstance(given, list | tuple) else [given]
    return [str(value) if isinstance(value, int | float) else value for value in values]


def _low_then_high(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] > bounds[1]:
        raise ValueError("the lowest value comes first")
    return bounds


def _amount_or_formula(given: object) -> object:
    is_amount = isinstance(given, int | float) and not isinstance(given, bool) and 0 < given < 1e18
    if not is_amount and not (isinstance(given, str) and given.strip()):
        raise ValueError('give an amount above 0, or a formula in quotes such as "10 * monthly_bill"')
    return given


Names = Annotated[tuple[str, ...], BeforeValidator(_as_texts)]
Bound = Annotated[float, Field(allow_inf_nan=True)]


class Columns(Section):
    id: str | None = None
    """The customer's id. Without one, rows are numbered and nothing is followed across weeks."""
    churned: str = Field(min_length=1)
    """The column that says who left. A blank is unknown."""
    left: Names = ()
    """Its values that mean "left". Usual spellings need no setting."""
    bill: str | None = None
    """The recurring bill."""
    tenure: str | None = None
    """Months as a customer."""
    ignore: Names = ()
    """Columns that no model may use."""
    allow: Names = ()
    """Columns to use although they look like leaks."""
    categorical: Names = ()
    """Numbers that are names, such as area codes."""
    show: Names = ()
    """Copied to the calling list, never used by a model."""
    valid: dict[str, Annotated[tuple[Bound, Bound], AfterValidator(_low_then_high)]] = Field(default_factory=dict)
    """Lowest and highest believable value by column. Anything outside becomes missing."""
    derived: dict[str, str] = Field(default_factory=dict)
    """Extra inputs, each a polars SQL expression over one customer's row."""


class Costs(Section):
    currency: str = Field(default="USD", pattern=r"^[A-Za-z]{3}$")
    """The ISO code of the currency of every amount."""
    offer: float = Field(default=40.0, ge=0, lt=1e18)
    """What one call and its offer cost."""
    lost_customer: Annotated[float | str, BeforeValidator(_amount_or_formula)] = 300.0
    """What losing a customer costs: an amount, or a formula over columns and `remaining_months`."""
    save_rate: float = Field(default=0.3, gt=0, le=1)
    """The share of would-be leavers that a call keeps."""

    @property
    def are_placeholders(self) -> bool:
        return not {"offer", "lost_customer"} & self.model_fields_set


class Calling(Section):
    capacity: int | None = Field(default=None, ge=0)
    """The most calls a week. Default: no limit."""
    cooldown_days: int | None = Field(default=None, ge=0, le=3650)
    """Days before a selected customer may be selected again. Default: the horizon."""
    control_share: float = Field(default=0.1, ge=0, le=0.9)
    """The share of customers who are never called, so that the calls can be measured."""
    control_salt: str = "callsheet"
    """Decides who is in the control group. Changing it spoils the measurements under way."""
    results: str = "results"
    """The folder for workbooks handed back with their result column filled in."""


class Modelling(Section):
    horizon_days: int = Field(default=90, ge=1, le=3650)
    """Risk is the chance of leaving within this many days."""
    churn: Literal["auto", "logistic", "boosted"] = "auto"
    """The kind of churn model."""
    bill: Literal["auto", "linear"] = "auto"
    """The kind of bill model."""


class Drift(Section):
    max_auc_drop: float = Field(default=0.05, gt=0, lt=0.5)
    """The fall in AUC that is worth an alert."""
    retrain: bool = True
    """Whether an alert may train a challenger."""


class Storage(Section):
    keep_weeks: int | None = Field(default=None, ge=1)
    """Weeks after which customer data is deleted, keeping reports and summaries. Default: never."""
    scratch: str | None = None
    """A folder or s3:// address for a cluster's working files. Default: inside the workspace."""


class Settings(Section):
    data: Data
    columns: Columns
    costs: Costs = Field(default_factory=Costs)
    calling: Calling = Field(default_factory=Calling)
    model: Modelling = Field(default_factory=Modelling)
    drift: Drift = Field(default_factory=Drift)
    schedule: Schedule = Field(default_factory=Schedule)
    email: Email | None = None
    report: Report = Field(default_factory=Report)
    storage: Storage = Field(default_factory=Storage)

    _folder: Path = PrivateAttr(default_factory=Path)

    @property
    def folder(self) -> Path:
        """The workspace, to which every path in the settings is relative."""
        return self._folder

    @property
    def cooldown_days(self) -> int:
        return self.model.horizon_days if self.calling.cooldown_days is None else self.calling.cooldown_days

    def placed_in(self, folder: Path) -> "Settings":
        placed = self.model_copy()
        placed._folder = folder.resolve()
        return placed

    def today(self) -> date:
        return datetime.now(ZoneInfo(self.schedule.timezone)).date()
