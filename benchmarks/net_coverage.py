"""Counts how often the measured net result's interval holds the truth, in campaigns that are lived in memory.

python -m benchmarks.net_coverage [--worlds 400] [--first-seed 0]

30,000 customers live for a year, and about 8% leave in a quarter. The save rate is learned again each quarter, and
moves the threshold. The risks miss a part of each customer's log-odds, which lasts or changes by the kind of world.
"""

import argparse
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl

from pipeline.core.arrays import Floats
from pipeline.core.columns import ACCOUNT, COST, DECISION, INCENTIVE, LEFT, LOSS, OFFER, RISK
from pipeline.models.response.common_rate import common_rates
from pipeline.models.response.experiment import EXPECTED, SELECTED_ON, TREATED
from pipeline.models.scorer import probability
from pipeline.monitoring.campaign import add_week, measure_campaign
from pipeline.monitoring.selections import REPEAT
from pipeline.monitoring.trial import Trial

START, QUARTERS, CUSTOMERS = date(2027, 1, 4), 4, 30_000
CALL, LOST, BELIEF, HELD_OUT = 35, 450, 0.3, 0.1
MEAN_LOG_ODDS, SEEN_SPREAD = -3.1, 1.3
NEW_HABITS = 0.2
"""The share of customers whose known risk is drawn afresh in a quarter."""


@dataclass(frozen=True)
class Kind:
    missed: float
    """The standard deviation of the log-odds that the risks do not see."""
    changing: float = NEW_HABITS
    """The share of customers for whom that part is drawn afresh in a quarter."""
    save_rate: float = 0.35


KINDS = {
    "The risks miss little": Kind(0.3),
    "The risks miss much": Kind(1.2),
    "They miss much, and it lasts for good": Kind(1.2, changing=0),
    "They miss much, and it passes": Kind(1.2, changing=1),
    "They miss much, and calls keep 60%": Kind(1.2, save_rate=0.6),
}


def known_risk(seen: Floats, missed: float) -> Floats:
    """Right on average for new customers, by the probit approximation."""
    return probability(seen / np.sqrt(1 + np.pi * missed**2 / 8))


def live(kind: Kind, seed: int) -> tuple[Trial, float, float]:
    """The trial, its true net result and its true save rate."""
    random, trial, rate, lines = np.random.default_rng(seed), Trial(), BELIEF, pl.DataFrame()
    seen, unseen = np.zeros(CUSTOMERS), np.zeros(CUSTOMERS)
    is_new, is_control, was_selected = (np.ones(CUSTOMERS, dtype=np.bool_) for _ in range(3))
    calls = kept = would_leave = 0
    for day in (START + timedelta(weeks=13 * quarter) for quarter in range(QUARTERS)):
        habits, chance, holding, leaving, saving = random.random((5, CUSTOMERS))
        seen = np.where(is_new | (habits < NEW_HABITS), random.normal(MEAN_LOG_ODDS, SEEN_SPREAD, CUSTOMERS), seen)
        unseen = np.where(is_new | (chance < kind.changing), random.normal(0, kind.missed, CUSTOMERS), unseen)
        is_control, was_selected = np.where(is_new, holding < HELD_OUT, is_control), was_selected & ~is_new
        risk, is_leaving = known_risk(seen, kind.missed), leaving < probability(seen + unseen)
        is_selected = risk * rate * LOST > CALL
        is_called = is_selected & ~is_control
        is_kept = is_called & is_leaving & (saving < kind.save_rate)
        is_new = is_leaving & ~is_kept
        calls, kept = calls + is_called.sum(), kept + is_kept.sum()
        would_leave += (is_called & is_leaving).sum()
        everybody = pl.DataFrame({TREATED: is_called, RISK: risk, EXPECTED: risk, LEFT: is_new, REPEAT: was_selected})
        selected = _logged(everybody.with_row_index(ACCOUNT).filter(is_selected), day)
        trial, lines = add_week(trial, selected, day, HELD_OUT), pl.concat([lines, selected])
        rate = common_rates(lines, {"": BELIEF}, day + timedelta(weeks=13))[""].rate.value
        was_selected |= is_selected
    return trial, kept * LOST - calls * CALL, kept / would_leave


def _logged(selected: pl.DataFrame, day: date) -> pl.DataFrame:
    alike = {OFFER: "", LOSS: LOST, INCENTIVE: 0, SELECTED_ON: day}
    return selected.with_columns(
        *(pl.lit(value).alias(name) for name, value in alike.items()),
        (pl.col(TREATED) * CALL).alias(COST),
        pl.when(TREATED).then(pl.lit("call")).otherwise(pl.lit("control")).alias(DECISION),
    )


def coverage(kind: Kind, seeds: range) -> tuple[float, float]:
    """The share of net results whose interval holds the truth, and the mean error of the save rate."""
    covered, errors = [], []
    for seed in seeds:
        trial, net, save_rate = live(kind, seed)
        campaign = measure_campaign(trial)
        assert campaign.net_low is not None and campaign.net_high is not None and campaign.save_rate is not None
        covered.append(campaign.net_low <= net <= campaign.net_high)
        errors.append(campaign.save_rate - save_rate)
    return float(np.mean(covered)), float(np.mean(errors))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--worlds", type=int, default=400)
    parser.add_argument("--first-seed", type=int, default=0)
    given = parser.parse_args()
    for name, kind in KINDS.items():
        covered, error = coverage(kind, range(given.first_seed, given.first_seed + given.worlds))
        print(f"{name:<40}covered {covered:.1%}; save rate off by {100 * error:+.1f} points", flush=True)


if __name__ == "__main__":
    main()
