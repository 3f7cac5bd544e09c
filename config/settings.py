"""The settings model: one schema behind validation, the starter file and the settings page."""

from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Self
from zoneinfo import ZoneInfo

from pydantic import Field, PrivateAttr, ValidationInfo, field_validator, model_validator

from config.calling import Calling, Costs, Offer, Team
from config.columns import Columns
from config.data import Data
from config.delivery import Email, Output, Schedule
from config.model import Drift, Modelling
from config.report import Report
from config.section import Section


class Storage(Section):
    keep_weeks: int | None = Field(default=None, ge=1)
    """Weeks after which customer data is deleted, keeping reports and summaries. Default: never."""
    scratch: str | None = None
    """A folder or s3:// address for a cluster's working files. Default: inside the workspace."""


class Machine(Section):
    workers: int | None = Field(default=None, ge=1, le=256)
    """How many processes score at once. Default: one a core, within the container's CPU and memory limits, up to 8."""


Name = Annotated[str, Field(pattern=r"^\S(.{0,78}\S)?$")]


class Settings(Section):
    data: Data
    columns: Columns
    costs: Costs = Field(default_factory=Costs)
    offers: dict[Name, Offer] = Field(default_factory=dict, max_length=20)
    calling: Calling = Field(default_factory=Calling)
    teams: dict[Name, Team] = Field(default_factory=dict)
    model: Modelling = Field(default_factory=Modelling)
    drift: Drift = Field(default_factory=Drift)
    schedule: Schedule = Field(default_factory=Schedule)
    email: Email | None = None
    output: Output = Field(default_factory=Output)
    report: Report = Field(default_factory=Report)
    storage: Storage = Field(default_factory=Storage)
    machine: Machine = Field(default_factory=Machine)

    _folder: Path = PrivateAttr(default_factory=Path)

    @field_validator("offers")
    @classmethod
    def _with_common_incentive(cls, offers: dict[str, Offer], info: ValidationInfo) -> dict[str, Offer]:
        common = {"incentive": info.data.get("costs", Costs()).incentive}
        return {
            name: offer if "incentive" in offer.model_fields_set else offer.model_copy(update=common)
            for name, offer in offers.items()
        }

    @model_validator(mode="after")
    def _tables_agree(self) -> Self:
        if self.teams and not self.columns.team:
            raise ValueError("[teams] needs columns.team, the column that names each customer's team.")
        if self.columns.account and not self.columns.id:
            raise ValueError("columns.account needs columns.id. With one row an account, name that column as the id.")
        terms = self.columns.bill_interval, self.columns.bill_interval_count, self.columns.bill_quantity
        if any(terms) and self.columns.bill in (None, *self.columns.derived):
            raise ValueError("The bill's interval and quantity need a columns.bill that is a column of the export.")
        return self

    @property
    def folder(self) -> Path:
        """The workspace, to which every path in the settings is relative."""
        return self._folder

    @property
    def cooldown_days(self) -> int:
        return self.model.horizon_days if self.calling.cooldown_days is None else self.calling.cooldown_days

    @property
    def save_rates(self) -> dict[str, float]:
        """The starting belief for each offer. The single offer of [costs] is named ""."""
        rates = {name: offer.save_rate or self.costs.save_rate for name, offer in self.offers.items()}
        return rates or {"": self.costs.save_rate}

    @property
    def costs_are_placeholders(self) -> bool:
        """A default beside a real amount may be off by a whole currency, so both must be set."""
        given = self.costs.model_fields_set
        all_priced = bool(self.offers) and all(offer.cost is not None for offer in self.offers.values())
        return "lost_customer" not in given or not ("offer" in given or all_priced)

    def placed_in(self, folder: Path) -> Settings:
        placed = self.model_copy()
        placed._folder = folder.resolve()
        return placed

    def today(self) -> date:
        return datetime.now(ZoneInfo(self.schedule.timezone)).date()
