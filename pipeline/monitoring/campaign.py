"""What the calls achieved: listed against control, by assignment, with a ratio estimator on the known risks.

Each group's leavers are set against those that its risks foresaw. The controls' ratio says how many of the listed
would have left without a call, so the result holds however wrong the risks are, and is the sharper the better they are.
"""

import math
from collections.abc import Mapping
from datetime import date

import numpy as np
import polars as pl

from pipeline.core.arrays import Flags
from pipeline.core.columns import ACCOUNT, COST, DECISION, INCENTIVE, LEFT, LOSS, OFFER, RISK
from pipeline.core.messages import Alert, alert, message
from pipeline.core.metrics import Z95
from pipeline.core.record import Estimate
from pipeline.monitoring.campaign_findings import Campaign, OfferResult, Period, Result
from pipeline.monitoring.control_weights import weighed_strata
from pipeline.monitoring.selections import REPEAT
from pipeline.monitoring.trial import Arm, Comparison, Sums, Trial, pooled
from pipeline.policy.selection import CALLED

FEWEST_CONTROL_LEAVERS = 10
PRECISE = 0.10
"""A save rate is known once its interval reaches no further than this on either side."""
_ERRORS_WITHOUT_SUPPORT = 3.0


def add_week(trial: Trial, lines: pl.DataFrame, as_of: date, control_share: float) -> Trial:
    """`lines` has ACCOUNT, OFFER, DECISION, RISK, LOSS, LEFT and REPEAT, and the COST and INCENTIVE that were paid.

    Weighing controls by the odds of a call keeps the groups alike when the share changes.
    """
    if not control_share:
        return trial
    quarter = as_of.replace(month=as_of.month - (as_of.month - 1) % 3, day=1)
    for (offer,), given in sorted(_by_account(lines).partition_by(OFFER, as_dict=True).items()):
        figures = {column.name: column.to_numpy() for column in given.drop(OFFER)}
        called, again, odds = figures[DECISION], figures[REPEAT], (1 - control_share) / control_share
        comparison = Comparison(
            called=_arm(figures, called, 1.0),
            controls=_arm(figures, ~called, odds),
            called_again=_arm(figures, called & again, 1.0),
            controls_again=_arm(figures, ~called & again, odds),
            call_costs=figures[COST] @ called,
            incentives=figures[INCENTIVE] @ called,
        )
        trial = trial.plus(quarter, offer, comparison)
    return trial


def _by_account(lines: pl.DataFrame) -> pl.DataFrame:
    return lines.group_by(OFFER, ACCOUNT, CALLED, maintain_order=True).agg(
        pl.col(LEFT, RISK, COST, INCENTIVE).sum(),
        pl.col(REPEAT).any(),
        lines=pl.len(),
        lost=(pl.col(LEFT) * pl.col(LOSS)).sum(),
        at_risk=(pl.col(RISK) * pl.col(LOSS)).sum(),
    )


def _arm(figures: Mapping[str, np.ndarray], members: Flags, weight: float) -> Arm:
    def sums(outcome: str, foreseen: str) -> Sums:
        y, e = weight * figures[outcome][members], weight * figures[foreseen][members]
        return Sums(y=y.sum(), e=e.sum(), yy=y @ y, ye=y @ e, ee=e @ e)

    return Arm(
        customers=figures["lines"][members].sum(),
        leavers=figures[LEFT][members].sum(),
        foreseen=figures[RISK][members].sum(),
        churn=sums(LEFT, RISK),
        loss=sums("lost", "at_risk"),
    )


def is_measurable(called: int, controls: int, leavers: float) -> bool:
    """Judged by both groups' leavers: waiting for the controls' alone would favour a high save rate."""
    return min(called, controls) * leavers / max(called + controls, 1) >= FEWEST_CONTROL_LEAVERS


def measure(comparison: Comparison) -> Result:
    called, controls, cost = comparison.called, comparison.controls, comparison.call_costs + comparison.incentives
    counts = Result(called=called.customers, controls=controls.customers, cost=cost, incentives=comparison.incentives)
    leavers = max(called.leavers + controls.leavers, called.foreseen + controls.foreseen)
    if not is_measurable(called.customers, controls.customers, leavers) or not controls.churn.y:
        return counts
    figures = {
        "save_rate": _save_rate(called.churn, controls.churn),
        "kept": _avoided(called.churn, controls.churn),
        "net": _avoided(called.loss, controls.loss, less=cost),
    }
    return counts.model_copy(update=figures)


def _save_rate(called: Sums, controls: Sums) -> Estimate:
    """With an interval on the log of the risk ratio."""
    if not called.y:
        # Three leavers are the most that chance could have hidden.
        return Estimate(value=1.0, low=1 - 3 / called.e / controls.ratio, high=1.0)
    error = math.sqrt(called.variance / called.ratio**2 + controls.variance / controls.ratio**2)
    ratio, spread = called.ratio / controls.ratio, math.exp(Z95 * error)
    return Estimate(value=1 - ratio, low=1 - ratio * spread, high=1 - ratio / spread)


def _avoided(called: Sums, controls: Sums, less: float = 0.0) -> Estimate:
    """How much less of a figure the called had in all than they would have had."""
    value = called.e * (controls.ratio - called.ratio) - less
    reach = called.e * Z95 * math.sqrt(called.variance + controls.variance)
    return Estimate(value=value, low=value - reach, high=value + reach)


def measure_campaign(trial: Trial, held_save_rate: float | None = None) -> Campaign:
    """Another save rate is recommended only in place of one that is held."""
    strata = weighed_strata(trial)
    whole = pooled(strata)
    quarters, offers = dict.fromkeys(one.quarter for one in strata), sorted({one.offer for one in strata})
    by_quarter = {start: measure(pooled(one for one in strata if one.quarter == start)) for start in quarters}
    by_offer = {name: measure(pooled(one for one in strata if one.offer == name)) for name in offers if len(offers) > 1}
    total = measure(whole)
    campaign = Campaign(
        **total.model_dump(include={"called", "controls", "cost", "incentives"}),
        periods=tuple(Period(start=start, **dict(result)) for start, result in by_quarter.items()),
        offers=tuple(OfferResult(offer=name, **dict(result)) for name, result in by_offer.items()),
    )
    rate, kept, net = total.save_rate, total.kept, total.net
    if not (rate and kept and net):
        return campaign
    is_telling = held_save_rate is not None and (
        is_precise(rate.low, rate.high) or not rate.low <= held_save_rate <= rate.high
    )
    return campaign.model_copy(
        update={
            **{"save_rate": rate.value, "low": rate.low, "high": rate.high},
            **{"kept": kept.value, "kept_low": kept.low, "kept_high": kept.high},
            **{"net": net.value, "net_low": net.low, "net_high": net.high},
            "called_churn": whole.called.churn.y / total.called,
            "control_churn": (whole.called.churn.y + kept.value) / total.called,
            "recommended_save_rate": max(round(rate.value, 2), 0.01) if is_telling else None,
        }
    )


def is_precise(low: float, high: float) -> bool:
    return high - low <= 2 * PRECISE


def campaign_alert(trial: Trial, currency: str, *, lasting: bool, learning: bool) -> Alert | None:
    """Starts when the last one or two quarters are a clear loss, and lasts while the estimate is a loss."""
    strata = weighed_strata(trial)
    quarters = list(dict.fromkeys(one.quarter for one in strata))
    for recent in (quarters[-1:], quarters[-2:]):
        comparison = pooled(one for one in strata if one.quarter in recent)
        result = measure(comparison)
        net, rate = result.net, result.save_rate
        if net and net.value >= 0:
            return None
        if net and rate and (lasting or _is_clear_loss(net, comparison)):
            money = {"net": net.value, "net_low": net.low, "net_high": net.high}
            rates = {"save_rate": rate.value, "low": rate.low, "high": rate.high}
            loss = message("campaign.loss", called=result.called, currency=currency, **money, **rates)
            advice = "campaign.loss_learned" if learning else "campaign.loss_held"
            return alert("campaign_loss", "calls", loss, message(advice, advised=max(rate.value, 0.01)))
    return None


def _is_clear_loss(net: Estimate, comparison: Comparison) -> bool:
    """The few controls are looked at every week, and now and then too few of them leave by chance.

    So they must be further out, unless the called have also left too often for what their own risks foresaw.
    """
    called = comparison.called.loss
    has_support = called.e - called.y < comparison.call_costs + comparison.incentives
    errors = Z95 if has_support else _ERRORS_WITHOUT_SUPPORT
    return net.value + errors * (net.high - net.value) / Z95 < 0
