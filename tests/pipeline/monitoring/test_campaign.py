import json
from datetime import date, timedelta
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from jobs.store.migrations.week import state_of_format_1
from pipeline.core.columns import ACCOUNT, COST, DECISION, INCENTIVE, LEFT, LOSS, OFFER, RISK
from pipeline.monitoring.campaign import add_week, campaign_alert, measure_campaign
from pipeline.monitoring.campaign_findings import Campaign
from pipeline.monitoring.outlook import with_outlook
from pipeline.monitoring.selections import REPEAT
from pipeline.monitoring.trial import Comparison, Intake, Trial
from pipeline.report.wording.sentences import in_words

DAY = date(2027, 1, 4)
NEXT_QUARTER = date(2027, 4, 5)


def counted(trial, control, left, share, *, risk=0.5, day=DAY, offer="", incentive=0.0, lines=1, repeat=False):
    """Every account has the same number of lines, which leave together."""
    accounts = pl.DataFrame({DECISION: np.where(control, "control", "call"), LEFT: left, RISK: risk})
    rest = {LOSS: 300 / lines, OFFER: offer, COST: 40 / lines, INCENTIVE: incentive, REPEAT: repeat}
    accounts = accounts.with_row_index(ACCOUNT).with_columns(pl.lit(value).alias(name) for name, value in rest.items())
    return add_week(trial, pl.concat([accounts] * lines), day, share)


def week(trial, random, size, churn, save_rate, share=0.1, **more):
    control = random.random(size) < share
    return counted(trial, control, random.random(size) < churn * np.where(control, 1, 1 - save_rate), share, **more)


def alert_of(trial, *, lasting=False, learning=False):
    return campaign_alert(trial, "USD", lasting=lasting, learning=learning)


def test_hillstroms_campaign_kept_what_is_published(reference):
    rows = pl.read_csv(reference / "hillstrom" / "hillstrom.csv", infer_schema_length=None).filter(
        pl.col("segment") != "Womens E-Mail"
    )
    campaign = measure_campaign(counted(Trial(), (rows["segment"] == "No E-Mail").to_numpy(), rows["visit"] == 0, 0.5))
    assert round(campaign.save_rate, 4) == 0.0857
    assert (round(campaign.low, 3), round(campaign.high, 3)) == (0.078, 0.093)


def test_the_intervals_cover_the_truth_95_times_in_100_with_wrong_risks_and_whole_accounts():
    size, lines = 600, 3
    random, rates, nets = np.random.default_rng(0), [], []
    for _ in range(200):
        churn = random.uniform(0.2, 0.7, size)
        campaign = measure_campaign(week(Trial(), random, size, churn, 0.35, risk=churn**1.5, lines=lines))
        if campaign.save_rate is not None:
            rates.append(campaign.low <= 0.35 <= campaign.high)
            nets.append(campaign.net_low <= (0.45 * 0.35 * 300 - 40) * campaign.called / lines <= campaign.net_high)
    assert len(rates) > 190
    assert [np.mean(rates), np.mean(nets)] == pytest.approx([0.95, 0.95], abs=0.03)


def test_known_risks_narrow_the_interval():
    churn = np.random.default_rng(0).choice([0.1, 0.9], 5000)
    known, unknown = (
        measure_campaign(week(Trial(), np.random.default_rng(1), 5000, churn, 0.3, risk=risk)) for risk in (churn, 0.5)
    )
    assert known.high - known.low < 0.75 * (unknown.high - unknown.low)


def test_repeat_selections_whose_controls_have_lost_their_restless_customers_do_not_lower_the_save_rate():
    random, trial = np.random.default_rng(0), Trial()
    churn, control = random.choice([0.1, 0.7], 200_000), random.random(200_000) < 0.3
    for day in (DAY, DAY + timedelta(weeks=13)):
        left = random.random(len(churn)) < churn * np.where(control, 1, 0.6)
        trial = counted(trial, control, left, 0.3, risk=0.4, repeat=day > DAY)
        churn, control = churn[~left], control[~left]
    assert measure_campaign(trial).save_rate == pytest.approx(0.4, abs=0.01)


def test_the_quarters_and_the_offers_each_add_up_to_the_total():
    random, trial = np.random.default_rng(0), Trial()
    for day, offer, repeat in product([DAY, NEXT_QUARTER], ["gift", "chat"], [False, True]):
        trial = week(trial, random, 400, random.uniform(0.2, 0.7), 0.3, day=day, offer=offer, repeat=repeat)
    campaign = measure_campaign(trial)
    for parts in (campaign.periods, campaign.offers):
        assert sum(part.net.value for part in parts) == pytest.approx(campaign.net)


def test_a_changed_control_share_does_not_pass_for_an_effect():
    random = np.random.default_rng(0)
    trial = week(week(Trial(), random, 50_000, 0.6, 0, share=0.1), random, 50_000, 0.2, 0, share=0.5)
    assert measure_campaign(trial).save_rate == pytest.approx(0, abs=0.03)


def test_results_are_given_by_quarter_and_by_offer_and_count_incentives():
    random = np.random.default_rng(0)
    trial = week(Trial(), random, 20_000, 0.5, 0.5, offer="gift", incentive=10.0)
    campaign = measure_campaign(week(trial, random, 20_000, 0.5, 0, offer="chat", day=NEXT_QUARTER))
    assert [period.start for period in campaign.periods] == [date(2027, 1, 1), date(2027, 4, 1)]
    assert [period.save_rate.value for period in campaign.periods] == pytest.approx([0.5, 0], abs=0.05)
    chat, gift = campaign.offers
    assert (chat.cost, gift.cost, campaign.incentives) == (40 * chat.called, 50 * gift.called, 10 * gift.called)
    assert gift.net.low < (0.25 * 300 - 50) * gift.called < gift.net.high


def test_calls_that_drive_customers_away_have_a_negative_rate_and_an_alert():
    trial = week(Trial(), np.random.default_rng(0), 20_000, 0.4, -0.2)
    assert measure_campaign(trial).high < 0
    assert "costs.save_rate = 0.01" in in_words(alert_of(trial).parts)
    assert "costs.save_rate" not in in_words(alert_of(trial, learning=True).parts)


def test_the_alert_goes_by_the_latest_quarter_however_good_or_bad_the_earlier_ones():
    random = np.random.default_rng(0)
    assert alert_of(week(week(Trial(), random, 50_000, 0.5, 0.6), random, 5000, 0.5, 0, day=NEXT_QUARTER))
    recovered = week(week(Trial(), random, 50_000, 0.5, 0), random, 5000, 0.5, 0.6, day=NEXT_QUARTER)
    assert alert_of(recovered, lasting=True) is None


def test_a_loss_within_noise_starts_no_alert_but_keeps_one():
    place = np.arange(1000)
    control = place < 100
    trial = counted(Trial(), control, np.where(control, place % 2 == 0, place % 5 < 2), 0.1)
    assert measure_campaign(trial).net == pytest.approx(900 * (0.1 * 300 - 40))
    assert alert_of(trial) is None
    assert alert_of(trial, lasting=True)


def test_a_handful_of_controls_gives_no_figure():
    assert measure_campaign(week(Trial(), np.random.default_rng(0), 60, 0.5, 0.3)).save_rate is None


def test_the_outlook_counts_only_on_customers_who_are_already_selected():
    def outlook(controls):
        pending = [Intake(as_of=DAY, called=9 * controls, controls=controls, foreseen=5 * controls)]
        return with_outlook(Campaign(), Comparison(), pending, 90, 0.1, 0.3)

    assert outlook(50).due == DAY + timedelta(weeks=13)
    assert "to within about 22 points" in in_words(outlook(50).why)
    assert outlook(10).due is None


def test_a_trial_of_format_1_gives_its_figures_again_and_carries_on(tmp_path):
    def arm(customers, leavers, weight):
        def sums(x):
            counts = {"w": weight * customers, "wx": weight * leavers * x, "ww": weight**2 * customers}
            return counts | {"wwx": weight**2 * leavers * x, "wwxx": weight**2 * leavers * x**2}

        return {"customers": customers, "leavers": leavers, "churn": sums(1), "loss": sums(300)}

    summary = json.loads((Path(__file__).parents[2] / "fixtures/format-1/runs/2027-W04/summary.json").read_bytes())
    summary["campaign"]["trial"] = {"called": arm(900, 270, 1 / 0.9), "controls": arm(100, 50, 10), "cost": 36_000}
    (tmp_path / "summary.json").write_text(json.dumps(summary))
    trial = state_of_format_1(tmp_path / "summary.json").progress.trial
    campaign, reach = measure_campaign(trial), 1.96 * 900 * 300 * (0.21 / 900 + 0.25 / 100) ** 0.5
    assert (campaign.save_rate, campaign.kept, campaign.net) == pytest.approx((0.4, 180, 18_000))
    assert campaign.net_high - campaign.net == pytest.approx(reach, rel=1e-3)

    later = measure_campaign(week(trial, np.random.default_rng(0), 1000, 0.3, 0.4, risk=0.3))
    assert [period.start for period in later.periods] == [None, date(2027, 1, 1)]
    assert campaign.low < later.low < 0.4 < later.high < campaign.high


@pytest.mark.parametrize(
    ("called_leavers", "control_leavers", "risk", "alerts"),
    [(630, 80, 0.5, False), (630, 80, 0.4, True), (630, 70, 0.5, True)],
    ids=["lucky controls", "the risks agree", "controls far out"],
)
def test_lucky_controls_alone_raise_no_alert(called_leavers, control_leavers, risk, alerts):
    left = np.concatenate([np.arange(1_800) < called_leavers, np.arange(200) < control_leavers])
    trial = counted(Trial(), np.arange(2_000) >= 1_800, left, 0.1, risk=risk)
    assert measure_campaign(trial).net_high < 0 and bool(alert_of(trial)) == alerts
