"""The account is the unit of contact: its lines are valued together, and held back together."""

from collections.abc import Callable, Sequence

import polars as pl

from pipeline.core.columns import ACCOUNT, CALL_BACK, KEY, LOSS, RISK, TEAM
from pipeline.core.kernels.groups import Groups
from pipeline.policy.offers import Offer, expected_incentive, revenue_kept

LEFT_NOW, ON_NOTICE, REFUSED, COOLING = "__has_left", "__on_notice", "__refused", "__cooling"
LEADS = "__leads"
"""Whether this is the line that stands for its account on a list: the one with the most money at risk."""
LINES = "__lines"
"""How many of the account's lines are neither gone nor going."""
AT_RISK = "__at_risk"
"""Risk × loss, summed over those lines."""
SHARED = (REFUSED, COOLING, CALL_BACK)
_LINE_AT_RISK = pl.col(RISK) * pl.col(LOSS)


def line_columns(offers: Sequence[Offer]) -> list[str]:
    """What valuing an account needs of each line."""
    prices = (offer.column(name) for offer in offers for name in ("save_rate", "cost", "incentive", "eligible"))
    return [KEY, ACCOUNT, TEAM, RISK, LOSS, LEFT_NOW, ON_NOTICE, *SHARED, *prices]


def value_single_lines(lines: pl.DataFrame, offers: Sequence[Offer]) -> pl.DataFrame:
    """Adds LEADS, LINES, AT_RISK and each offer's `spend` and `gain`, where every customer is an account."""
    lines = lines.with_columns(pl.lit(True).alias(LEADS), pl.lit(1, pl.UInt32).alias(LINES))
    return _valued(lines, offers, total=lambda figure: figure)


def value_accounts(lines: pl.DataFrame, offers: Sequence[Offer]) -> pl.DataFrame:
    """The same, with each account's figures on all of its lines. `lines` holds whole accounts."""
    accounts, is_live = Groups(lines[ACCOUNT]), ~lines[LEFT_NOW] & ~lines[ON_NOTICE]
    # An account whose lines are all gone or going is never selected, and keeps the value that it had.
    counts = is_live | ~accounts.any(is_live)

    def each(figure: pl.Expr, otherwise: float) -> pl.Series:
        return lines.select(pl.when(counts).then(figure).otherwise(otherwise)).to_series()

    leaders = accounts.arg_max(each(_LINE_AT_RISK, otherwise=-1.0), tie_breakers=lines[KEY])
    # Agents see the leading line, so its team rings, at its cost, with an offer that is open to it.
    of_leader = [TEAM, *(offer.column(name) for offer in offers for name in ("cost", "eligible"))]
    lines = lines.drop(of_leader).hstack(lines.select(of_leader)[leaders])
    lines = lines.with_columns(
        *(accounts.any(lines[name]) for name in SHARED),
        (pl.int_range(pl.len(), dtype=pl.UInt32) == leaders).alias(LEADS),
        accounts.sum(counts).cast(pl.UInt32).alias(LINES),
    )
    return _valued(lines, offers, total=lambda figure: pl.lit(accounts.sum(each(figure, otherwise=0.0))))


def _valued(lines: pl.DataFrame, offers: Sequence[Offer], total: Callable[[pl.Expr], pl.Expr]) -> pl.DataFrame:
    """`total` sums a figure over the account. An offer that the account may not have has no gain."""
    for offer in offers:
        # One call is paid for, and a fixed incentive once. An incentive that is a formula is paid on every line.
        spend = pl.col(offer.column("cost"))
        if offer.incentive:
            spend += total(expected_incentive(offer)) / (1 if isinstance(offer.incentive, str) else pl.col(LINES))
        gain = pl.when(offer.column("eligible")).then(total(revenue_kept(offer)) - spend)
        lines = lines.with_columns(spend.alias(offer.column("spend")), gain.alias(offer.column("gain")))
    return lines.with_columns(total(_LINE_AT_RISK).alias(AT_RISK))
