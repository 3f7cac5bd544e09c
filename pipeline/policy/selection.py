"""Who is called, who is held out as a control, and why the others are not."""

from dataclasses import dataclass

import polars as pl

from config.calling import Calling, Team
from pipeline.core.columns import (
    ACCOUNT,
    ACCOUNT_ID,
    CALL_BACK,
    CONTROL,
    DECISION,
    DECISIONS,
    GAIN,
    ID,
    KEY,
    LEFT,
    NOTICE,
    STARTED,
    TEAM,
)
from pipeline.core.keys import draw
from pipeline.features.accounts import account_keys
from pipeline.policy.accounts import COOLING, LEFT_NOW, ON_NOTICE, REFUSED
from pipeline.policy.assignment import WANTED, Exploration, assign_offers
from pipeline.policy.offers import Pricing
from pipeline.policy.teams import team_names
from pipeline.policy.withheld import Withheld

DECISION_TYPE = pl.Enum(DECISIONS)
REACHABLE = "__reachable"
"""Whether the customer could be called this week, were it worth it."""
SELECTED = pl.col(DECISION).is_in(["call", "control"])
CALLED = pl.col(DECISION) == "call"


@dataclass(frozen=True)
class Policy:
    withheld: Withheld
    pricing: Pricing
    calling: Calling
    teams: dict[str, Team]
    exploration: Exploration | None
    has_accounts: bool

    @property
    def names_offers(self) -> bool:
        return bool(self.pricing.offers[0].name)


def describe_lines(scored: pl.DataFrame, policy: Policy) -> pl.DataFrame:
    """Adds what can be said of a line by itself: its ACCOUNT and TEAM, what withholds it, and what offers cost."""
    account_ids, started = (scored.get_column(name, default=None) for name in (ACCOUNT_ID, STARTED))
    accounts = scored[KEY] if account_ids is None else account_keys(account_ids, scored[KEY])
    shared = None if account_ids is None else accounts.to_numpy()
    held = policy.withheld.of(scored[ID], scored[KEY].to_numpy(), shared, started)
    team = team_names(scored[TEAM], policy.teams) if TEAM in scored else pl.lit(None, pl.Enum([]))
    return policy.pricing.price_offers(scored).with_columns(
        accounts.alias(ACCOUNT),
        team.alias(TEAM),
        (scored[LEFT].fill_null(False) | held["left"]).alias(LEFT_NOW),
        (held["on_notice"] | scored.get_column(NOTICE, default=False)).alias(ON_NOTICE),
        held["do_not_call"].alias(REFUSED),
        held["cooldown"].alias(COOLING),
        held["call_back"].alias(CALL_BACK),
    )


def decide(accounts: pl.DataFrame, policy: Policy, charge: float = 0.0) -> pl.DataFrame:
    """Adds the account's offer, CONTROL, REACHABLE and the DECISION that holds while capacity and budget last."""
    calling = policy.calling
    is_control = pl.Series(CONTROL, draw(accounts[ACCOUNT].to_numpy(), calling.control_salt) < calling.control_share)
    first_that_holds = (
        pl.when(LEFT_NOW).then(decision("left"))
        .when(REFUSED).then(decision("do_not_call"))
        .when(ON_NOTICE).then(decision("on_notice"))
        .when(pl.col(CALL_BACK) & ~pl.col(CONTROL)).then(decision("call"))
        .when(COOLING).then(decision("cooldown"))
        .when(~pl.col(WANTED)).then(decision("below_threshold"))
        .when(CONTROL).then(decision("control"))
        .otherwise(decision("call"))
    )  # fmt: skip
    is_reachable = ~pl.any_horizontal(LEFT_NOW, REFUSED, ON_NOTICE, COOLING, CONTROL) & pl.col(GAIN).is_not_null()
    assigned = assign_offers(accounts.with_columns(is_control), policy.pricing.offers, policy.exploration, charge)
    return assigned.with_columns(first_that_holds.alias(DECISION), is_reachable.alias(REACHABLE))


def decision(name: str) -> pl.Expr:
    return pl.lit(name, DECISION_TYPE)
