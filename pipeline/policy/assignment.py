"""Which offer each account gets: the best one, or now and then another, so that learning goes on.

Every draw comes from the account and the week, so the same inputs give the same list, and its chance is logged.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from pipeline.core.arrays import Codes, Flags, Floats
from pipeline.core.columns import ACCOUNT, COST, EXPLORED, FORGONE, GAIN, INCENTIVE, OFFER, PROBABILITY, SAVE_RATE, TEAM
from pipeline.core.keys import draw
from pipeline.models.response.model import Response
from pipeline.policy.accounts import AT_RISK, LEADS
from pipeline.policy.offers import Offer

SPEND = "__spend"
"""What the account's call and incentive are expected to cost."""
PRIORITY = "__priority"
"""The gain, less a charge on spending where the budget is short. Minus infinity where no offer is open."""
WANTED = "__wanted"
"""Whether the account is worth selecting, for its gain or for what can be learned."""
_TIED_ERRORS, _HOPEFUL_ERRORS = 1, 2


@dataclass(frozen=True)
class Exploration:
    week: str
    share: float
    weeks: float
    """Within so many weeks, that share of the accounts that only just miss the threshold is selected."""
    response: Response

    @property
    def weekly_share(self) -> float:
        return self.share / self.weeks

    def numbers(self, accounts: pl.DataFrame) -> Floats:
        """An account is selected if its number is below its chance."""
        return draw(accounts[ACCOUNT].to_numpy(), f"explore {self.week}")


def assign_offers(
    accounts: pl.DataFrame, offers: Sequence[Offer], exploration: Exploration | None, charge: float = 0.0
) -> pl.DataFrame:
    """Adds OFFER with its SAVE_RATE, SPEND, GAIN and PRIORITY, and WANTED, EXPLORED, PROBABILITY and FORGONE.

    `charge` is the budget's shadow price: what each unit of money spent here could have gained elsewhere.
    """
    priorities = accounts.select(_priority(offer, charge) for offer in offers)
    assigned = accounts.with_columns(
        _best_offer(priorities, offers).alias(OFFER),
        (priorities.max_horizontal() > 0).alias(WANTED),
        pl.lit(1.0).alias(PROBABILITY),
        pl.lit(0.0).alias(FORGONE),
    )
    if exploration:
        assigned = _with_draws(assigned, priorities, offers, exploration, charge)
    return assigned.with_columns(
        _of_its_offer(offers, lambda offer: pl.col(offer.column("save_rate"))).alias(SAVE_RATE),
        _of_its_offer(offers, lambda offer: pl.col(offer.column("spend"))).alias(SPEND),
        _of_its_offer(offers, lambda offer: pl.col(offer.column("gain"))).alias(GAIN),
        _of_its_offer(offers, lambda offer: pl.lit(priorities[offer.column("gain")])).alias(PRIORITY),
        (pl.col(FORGONE) > 0).alias(EXPLORED),
    )


def _priority(offer: Offer, charge: float) -> pl.Expr:
    gain = pl.col(offer.column("gain"))
    return (gain - charge * pl.col(offer.column("spend")) if charge else gain).fill_null(-np.inf)


def _best_offer(priorities: pl.DataFrame, offers: Sequence[Offer]) -> pl.Expr:
    """The first of equals."""
    kind, best = pl.Enum([offer.name for offer in offers]), priorities.max_horizontal()
    chosen = pl.lit(offers[-1].name, kind)
    for offer in reversed(offers[:-1]):
        chosen = pl.when(priorities[offer.column("gain")] == best).then(pl.lit(offer.name, kind)).otherwise(chosen)
    return chosen


def _of_its_offer(offers: Sequence[Offer], figure: Callable[[Offer], pl.Expr]) -> pl.Expr:
    chosen = figure(offers[0])
    for offer in offers[1:]:
        chosen = pl.when(pl.col(OFFER) == offer.name).then(figure(offer)).otherwise(chosen)
    return chosen


def _with_draws(
    assigned: pl.DataFrame, priorities: pl.DataFrame, offers: Sequence[Offer], exploration: Exploration, charge: float
) -> pl.DataFrame:
    """Changes OFFER, WANTED, PROBABILITY and FORGONE of the accounts that a draw selects."""
    at = _open_to_chance(assigned, exploration, assigned[WANTED].to_numpy(), has_choice=len(offers) > 1)
    ranks = priorities[at].to_numpy().T
    spends = (1 + charge) * assigned[[offer.column("spend") for offer in offers]][at].to_numpy().T
    drawn, is_drawn, chance = _explore(assigned[[ACCOUNT, AT_RISK]][at], offers, exploration, ranks, spends)
    changes = {
        OFFER: pl.Series([offer.name for offer in offers], dtype=assigned.schema[OFFER])[drawn],
        WANTED: pl.Series(is_drawn),
        PROBABILITY: pl.Series(chance),
        FORGONE: pl.Series(np.maximum(ranks.max(axis=0), 0) - _at(ranks, drawn)),
    }
    rows = at[is_drawn]
    return assigned.with_columns(assigned[name].scatter(rows, new.filter(is_drawn)) for name, new in changes.items())


def _open_to_chance(accounts: pl.DataFrame, exploration: Exploration, wanted: Flags, *, has_choice: bool) -> Codes:
    """The few accounts whose fate a draw may change: those with offers to choose from, and those with a low number."""
    is_low = exploration.numbers(accounts) < exploration.weekly_share
    return np.flatnonzero(is_low | wanted if has_choice else is_low)


def _explore(
    accounts: pl.DataFrame, offers: Sequence[Offer], exploration: Exploration, priorities: Floats, spends: Floats
) -> tuple[Codes, Flags, Floats]:
    """Each account's drawn offer, whether it is selected for it, and the chance of both."""
    keys, at_risk, best = accounts[ACCOUNT].to_numpy(), accounts[AT_RISK].to_numpy(), priorities.max(axis=0)
    learned = [exploration.response.offers[offer.name] for offer in offers]
    errors = np.array([[one.personal_doubt] for one in learned]) * at_risk
    may_be_best = priorities + _HOPEFUL_ERRORS * errors >= best
    # Offers that are as good as the best share the draw. One that only may be the best gets a small part of it.
    is_tied = priorities + _TIED_ERRORS * errors >= best
    among_paying = (priorities > 0) * np.where(is_tied, 1, exploration.share * may_be_best)
    weights = np.where(best > 0, among_paying, priorities > -np.inf)
    shares = weights / np.maximum(weights.sum(axis=0), 1)
    drawn = (shares.cumsum(axis=0) > draw(keys, f"offer {exploration.week}")).argmax(axis=0)

    hopeful = priorities + _HOPEFUL_ERRORS * np.array([[one.doubt] for one in learned]) * at_risk
    at_belief = np.array([[one.belief] for one in learned]) * at_risk - spends
    closeness = _closeness(_at(priorities, drawn), _at(np.maximum(hopeful, at_belief), drawn))
    selection = np.where(best > 0, 1, exploration.weekly_share * closeness)
    return drawn, exploration.numbers(accounts) < selection, selection * _at(shares, drawn)


def logged(selected: pl.DataFrame, offers: Sequence[Offer]) -> pl.DataFrame:
    """The lines as the experiment's log has them. What is paid once an account stands on its leading line."""

    def once(figure: pl.Expr) -> pl.Expr:
        return pl.when(LEADS).then(figure).otherwise(0.0)

    def incentive(offer: Offer) -> pl.Expr:
        amount = pl.col(offer.column("incentive"))
        return amount if isinstance(offer.incentive, str) else once(amount)

    given = [(pl.when(pl.col(OFFER) == offer.name), offer) for offer in offers]
    return selected.with_columns(
        once(pl.coalesce(when.then(offer.column("cost")) for when, offer in given)).alias(COST),
        pl.coalesce(when.then(incentive(offer)) for when, offer in given).alias(INCENTIVE),
        once(pl.col(FORGONE)).alias(FORGONE),
        once(pl.col(GAIN)).alias(GAIN),
        pl.col(OFFER, TEAM).cast(pl.String),
    )


def _closeness(gain: Floats, hopeful_gain: Floats) -> Floats:
    """1 at the threshold, and 0 for an account that would not pay even at a hopeful save rate."""
    may_pay = (hopeful_gain > 0) & (gain <= 0)
    closeness: Floats = np.divide(hopeful_gain, hopeful_gain - gain, out=np.zeros(len(gain)), where=may_pay)
    return closeness


def _at(table: Floats, offers: Codes) -> Floats:
    """`table` has a row for each offer, and a column for each account."""
    figures: Floats = np.take_along_axis(table, offers[None], axis=0)[0]
    return figures
