"""The `[costs]`, `[offers]`, `[calling]` and `[teams]` tables: what a call is worth, and the limits on calling."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from config.delivery import Recipients
from config.section import Section

LARGEST_AMOUNT = 1e18


def _amount_or_formula(given: object) -> object:
    is_amount = isinstance(given, int | float) and not isinstance(given, bool) and 0 <= given < LARGEST_AMOUNT
    if not is_amount and not (isinstance(given, str) and given.strip()):
        raise ValueError('give an amount of 0 or more, or a formula in quotes such as "10 * monthly_bill"')
    return given


def _loss(given: object) -> object:
    if isinstance(given, int | float) and given <= 0:
        raise ValueError('give an amount above 0, or a formula in quotes such as "10 * monthly_bill"')
    return given


Amount = Annotated[float | str, BeforeValidator(_amount_or_formula)]


class Costs(Section):
    currency: str = Field(default="USD", pattern=r"^[A-Za-z]{3}$")
    """The ISO code of the currency of every amount."""
    offer: Amount = 40.0
    """What every call costs, whatever comes of it: an amount or a formula."""
    incentive: Amount = 0.0
    """What is paid for everybody who takes the offer, including those who would have stayed: an amount or a formula."""
    lost_customer: Annotated[Amount, BeforeValidator(_loss)] = 300.0
    """What losing a customer costs: an amount, or a formula over columns and `remaining_months`."""
    save_rate: float = Field(default=0.3, gt=0, le=1)
    """The share of would-be leavers that a call is believed to keep, until the control group shows it."""
    learn: bool = True
    """Whether the save rate is learned from outcomes. If not, it stays as it is set."""
    response: str = Field(default="personal", pattern=r"^(personal|common|\d{4}-W\d{2})$")
    """Which learned save rates the list uses: `personal` ones once they have proved better, one `common` rate for each
    offer, or those of a past week such as `2027-W20`."""


class Offer(Section):
    cost: Amount | None = None
    """What every call with this offer costs. Default: costs.offer."""
    incentive: Amount = 0.0
    """What is paid for everybody who takes it. Default: costs.incentive."""
    save_rate: float | None = Field(default=None, gt=0, le=1)
    """The share of would-be leavers that it is believed to keep. Default: costs.save_rate."""
    eligible: str | None = Field(default=None, min_length=1)
    """A formula that says who may be offered it. Default: everybody."""


class Calling(Section):
    capacity: int | None = Field(default=None, ge=0)
    """The most calls a week, of all teams together. Default: no limit."""
    budget: float | None = Field(default=None, ge=0, lt=LARGEST_AMOUNT)
    """The most that a week's calls and incentives may be expected to cost. Default: no limit."""
    cooldown_days: int | None = Field(default=None, ge=0, le=3650)
    """Days before a selected customer may be selected again. Default: the horizon."""
    control_share: float = Field(default=0.1, ge=0, le=0.9)
    """The share of customers who are never called, so that the calls can be measured."""
    control_salt: str = "callsheet"
    """Decides who is in the control group. Changing it spoils the measurements under way."""
    explore_share: float = Field(default=0.1, ge=0, le=0.5)
    """The largest share of near misses who are listed within a horizon, so that learning goes on. 0 turns it off."""
    results: str = "results"
    """The folder for workbooks handed back with their result column filled in."""


class Team(Section):
    capacity: int | None = Field(default=None, ge=0)
    """The most calls a week for this team. Default: no limit."""
    agents: Recipients = ()
    """Who gets this team's list."""
