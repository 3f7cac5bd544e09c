"""Fits the list to the teams' capacities, the overall capacity and the budget.

The budget is met by Lagrangian relaxation: spending is charged a shadow price, which moves accounts to cheaper offers
or off the list. Controls use no capacity or money, but meet the same cut-offs, which keeps the two groups comparable.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from pipeline.core.columns import ACCOUNT, CALL_BACK, DECISION, EXPLORED, GAIN, TEAM
from pipeline.policy.accounts import AT_RISK, COOLING, LEFT_NOW, ON_NOTICE, REFUSED
from pipeline.policy.assignment import PRIORITY, SPEND
from pipeline.policy.selection import CALLED, SELECTED, Policy, decide, decision

_HALVINGS = 12
_RANK = pl.when(CALL_BACK).then(math.inf).otherwise(PRIORITY).alias(PRIORITY)
"""A promised call-back goes before any gain."""


class Cutoff(NamedTuple):
    """The last place on a full list. Equal priorities are ordered by account, so row order decides nothing."""

    priority: float
    account: int

    @property
    def is_passed(self) -> pl.Expr:
        is_later = pl.col(ACCOUNT) > pl.lit(self.account, pl.UInt64)
        return (_RANK < self.priority) | ((_RANK == self.priority) & is_later)


_NO_PLACE = Cutoff(math.inf, 0)


@dataclass(frozen=True)
class Limits:
    calls: int
    charge: float
    teams: dict[str, Cutoff]
    overall: Cutoff | None


def has_limits(policy: Policy) -> bool:
    capacities = [policy.calling.capacity, *(team.capacity for team in policy.teams.values())]
    return any(limit is not None for limit in [policy.calling.budget, *capacities])


def candidate_columns(policy: Policy) -> list[str]:
    """What `find_limits` needs of each candidate."""
    ranked = [ACCOUNT, TEAM, DECISION, CALL_BACK, PRIORITY, SPEND]
    return ranked if policy.calling.budget is None else [*ranked, *_deciding_columns(policy)]


def spent_columns(policy: Policy) -> list[str]:
    """What is of no more use once an account has been decided about. Only a budget can reopen a decision."""
    return _deciding_columns(policy) if policy.calling.budget is None else []


def _deciding_columns(policy: Policy) -> list[str]:
    prices = (offer.column(name) for offer in policy.pricing.offers for name in ("save_rate", "spend", "gain"))
    return [AT_RISK, LEFT_NOW, ON_NOTICE, REFUSED, COOLING, *prices]


def find_limits(candidates: pl.DataFrame, policy: Policy) -> Limits:
    """`candidates` has the leading line of every account that would be called if there were no limits."""
    charge = _shadow_price(candidates, policy)
    calls, teams = _within_team_capacities(candidates, policy, charge)
    places = calls.height if policy.calling.capacity is None else policy.calling.capacity
    if policy.calling.budget is not None:
        places = min(places, int((calls[SPEND].cum_sum() <= policy.calling.budget).sum()))
    return Limits(min(places, calls.height), charge, teams, _cutoff(calls, places))


def within_limits(selected: pl.DataFrame, policy: Policy, limits: Limits) -> pl.DataFrame:
    """Decides again about the lines of selected accounts, each with its account's TEAM."""
    is_beyond = pl.any_horizontal(
        ~SELECTED,
        limits.overall.is_passed if limits.overall else pl.lit(False),
        *(pl.col(TEAM).eq_missing(team) & cutoff.is_passed for team, cutoff in limits.teams.items()),
    )
    only_explored = pl.col(EXPLORED) & (pl.col(GAIN) <= 0)
    instead = pl.when(only_explored).then(decision("below_threshold")).otherwise(decision("over_capacity"))
    decided = _charged(selected, policy, limits.charge)
    return decided.with_columns(pl.when(is_beyond).then(instead).otherwise(DECISION).alias(DECISION))


def _charged(decided: pl.DataFrame, policy: Policy, charge: float) -> pl.DataFrame:
    return decide(decided, policy, charge) if charge else decided


def _shadow_price(candidates: pl.DataFrame, policy: Policy) -> float:
    """By bisection, the highest charge at which the list would still use up the budget."""

    def overspends(charge: float) -> bool:
        calls, _ = _within_team_capacities(candidates, policy, charge)
        return float(calls[SPEND][: policy.calling.capacity].sum()) > (policy.calling.budget or 0)

    if policy.calling.budget is None or not overspends(0.0):
        return 0.0
    # The search runs over charge / (1 + charge), which lies between 0 and 1.
    low, high = 0.0, 1.0
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (middle, high) if overspends(middle / (1 - middle)) else (low, middle)
    return low / (1 - low)


def _within_team_capacities(
    candidates: pl.DataFrame, policy: Policy, charge: float
) -> tuple[pl.DataFrame, dict[str, Cutoff]]:
    """The calls that the teams have room for, best first, and where each full team's list ends."""
    calls = _charged(candidates, policy, charge).filter(CALLED).select(_RANK, ACCOUNT, TEAM, SPEND)
    calls = calls.sort(PRIORITY, ACCOUNT, descending=[True, False])
    capacities = {name: team.capacity for name, team in policy.teams.items() if team.capacity is not None}
    if not capacities:
        return calls, {}
    room = pl.col(TEAM).replace_strict(capacities, default=calls.height) - pl.int_range(pl.len()).over(TEAM)
    calls = calls.with_columns(room=room.fill_null(1))
    full = calls.filter(room=0)[TEAM]
    calls = calls.filter(pl.col("room") > 0)
    last_places = calls.filter(room=1).drop_nulls(TEAM).select(TEAM, PRIORITY, ACCOUNT).iter_rows()
    cutoffs = {team: Cutoff(*place) for team, *place in last_places}
    return calls, {team: cutoffs.get(team, _NO_PLACE) for team in full}


def _cutoff(calls: pl.DataFrame, places: int) -> Cutoff | None:
    if calls.height <= places:
        return None
    return Cutoff(*calls.select(PRIORITY, ACCOUNT).row(places - 1)) if places else _NO_PLACE
