"""The real job learning from its own calls. A horizon of four weeks lets outcomes mature soon."""

import shutil
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from config.errors import SettingsError
from config.loading import load_settings
from jobs.learning.responses import STUDY
from jobs.store.workspace import Workspace
from jobs.weekly import Options, run_week
from pipeline.models.response.past_experiment import Study
from pipeline.policy.selection import CALLED
from pipeline.simulation import carrier

START = date(2027, 1, 4)
SETTINGS = """
[data]
snapshots = "snapshots/*.csv"
history = "history.csv"
cancellations = "left.csv"
[columns]
id = "customer_id"
churned = "churned"
ignore = ["phone", "payment_method", "dropped_calls", "monthly_bill"]
{columns}
[calling]
control_share = 0.2
[model]
horizon_days = 28
churn = "logistic"
[drift]
retrain = false
[costs]
offer = 20
lost_customer = 500
{costs}
"""
ROAMERS_STAY = pl.when(pl.col("roaming") == "Yes").then(0.9).otherwise(0.0)


class Business:
    """Each week brings wholly new customers. A call saves a would-be leaver at the true rate."""

    def __init__(self, folder, save_rate, history=None, columns="", costs=""):
        self.folder, self.save_rate, self.columns = folder, save_rate, columns
        self.left, self.week, self.calls = [], 0, []
        (folder / "snapshots").mkdir(parents=True)
        (carrier.history(3000, 0) if history is None else history).write_csv(folder / "history.csv")
        self.configure(costs)

    def configure(self, costs):
        (self.folder / "callsheet.toml").write_text(SETTINGS.format(columns=self.columns, costs=costs))
        self.settings = load_settings(self.folder / "callsheet.toml")

    def run(self, hazard=1.0):
        random, today = np.random.default_rng([self.week, 15]), START + timedelta(weeks=self.week)
        people = carrier.draw_customers(4000, random, self.week * 4000)
        carrier.export(people, random).write_csv(self.folder / "snapshots" / f"{today}.csv")
        feed = pl.concat([pl.DataFrame(schema={"customer_id": pl.String, "on": pl.Date}), *self.left])
        feed.filter(pl.col("on") <= today).write_csv(self.folder / "left.csv")
        week = run_week(self.settings, Options(today, pages=False, accept=["new-ids"])).week

        called = carrier.ID.is_in(pl.read_csv(week.calling_list, infer_schema=False)["customer_id"].implode())
        days = np.ceil(random.exponential(size=4000) * 28 / -np.log1p(-carrier.true_risk(people)) / hazard)
        leaves = (pl.lit(days) <= 28) & ~(called & (pl.lit(random.random(4000)) < self.save_rate))
        fates = people.select(
            carrier.ID, on=today + pl.duration(days=days.clip(max=99).astype(int)), leaves=leaves, called=called
        )
        self.left.append(fates.filter("leaves").select("customer_id", "on"))
        self.calls.append(fates.filter("called"))
        self.week += 1
        return week

    def copied(self, folder):
        other = object.__new__(Business)
        other.__dict__ = self.__dict__ | {
            "folder": shutil.copytree(self.folder, folder),
            "left": [*self.left],
            "calls": [],
        }
        return other


def rates(week):
    return pl.read_parquet(week.scores)["save_rate"]


@pytest.fixture(scope="module")
def lived(tmp_path_factory):
    business = Business(tmp_path_factory.mktemp("learning"), ROAMERS_STAY, costs="incentive = 5")
    return business, [business.run() for _ in range(5)]


def test_the_list_learns_whom_a_call_keeps_before_any_horizon_has_passed(lived):
    _, weeks = lived
    assert set(rates(weeks[0])) == {0.3}
    assert "each now has a save rate of their own" in " ".join(week.summary.learning.note for week in weeks[:4])
    [offer] = weeks[-1].summary.learning.offers
    assert [(one.column, one.levels) for one in offer.groups[0].conditions] == [("roaming", ("Yes",))]
    assert offer.groups[0].save_rate > 0.7
    called = dict(pl.read_parquet(weeks[-1].sample).group_by("roaming").agg(CALLED.mean()).rows())
    assert called["Yes"] > 2 * called["No"]


def test_the_measured_result_counts_calls_and_the_incentives_of_those_who_stayed(lived):
    business, weeks = lived
    campaign, first = weeks[-1].summary.campaign, business.calls[0]
    assert (campaign.called, campaign.incentives) == (first.height, 5 * (~first["leaves"]).sum())
    assert campaign.cost == 20 * first.height + campaign.incentives
    assert campaign.forgone_so_far.controls == sum(week.summary.list.control for week in weeks)
    assert weeks[0].summary.campaign.forgone.by_controls == pytest.approx(
        weeks[0].summary.list.expected_gain / 4, rel=0.25
    )


def test_results_handed_back_say_who_had_the_incentive(lived, tmp_path):
    business, second = lived[0].copied(tmp_path / "copy"), lived[0].calls[1]
    business.configure("incentive = 5")
    results = pl.Series(["accepted"] * 7 + ["declined"] * 20 + ["not reached"] * 20)
    (business.folder / "results").mkdir()
    second.head(47).select("customer_id", result=results).write_csv(business.folder / "results" / "2027-W02.csv")
    paid = business.run().summary.campaign.incentives - lived[1][-1].summary.campaign.incentives
    assert paid == 5 * (7 + (~second.slice(47)["leaves"]).sum())


def test_leavers_are_counted_by_whole_calendar_weeks(lived):
    business, weeks = lived
    days = pl.concat(business.left)["on"]
    mondays = [START + timedelta(weeks=number) for number in (1, 2, 3)]
    assert [(week.start, week.leavers) for week in weeks[-1].summary.leavers_by_week] == [
        (monday, days.is_between(monday, monday + timedelta(6)).sum()) for monday in mondays
    ]


def test_settings_go_back_to_one_rate_to_a_past_week_or_to_the_belief_and_learning_resumes(lived, tmp_path):
    business = lived[0].copied(tmp_path / "copy")
    business.configure('response = "2026-W50"')
    with pytest.raises(SettingsError, match="runs/2026-W50 holds no learned save rates"):
        business.run()
    business.configure('response = "2027-W01"')
    week = business.run()
    assert set(rates(week)) == {0.3}
    assert "hold the save rates at those of 2027-W01" in week.summary.learning.note
    business.configure('response = "common"')
    assert rates(business.run()).n_unique() == 1
    business.configure("learn = false\nsave_rate = 0.2")
    assert set(rates(business.run())) == {0.2}
    business.configure("")
    assert business.run().summary.learning.is_personal


def test_a_general_rise_in_churn_does_not_pass_for_an_offer_that_fails(tmp_path):
    business = Business(tmp_path, pl.lit(0.3), costs='response = "common"')
    weeks = [business.run(hazard=2) for _ in range(3)]
    assert weeks[-1].summary.learning.offers[0].save_rate.value == pytest.approx(0.3, abs=0.12)


@pytest.mark.parametrize("randomised", [True, False])
def test_a_past_experiment_gives_the_response_from_week_one_unless_it_was_not_randomised(tmp_path, randomised):
    history = carrier.history(6000, 0).unique("customer_id", maintain_order=True)
    draws = pl.lit(np.random.default_rng(15).random(history.height))
    treated = draws < (0.5 if randomised else 0.3 + 0.1 * pl.col("support_tickets"))
    history = history.with_columns(
        group=pl.when(treated).then(pl.lit("call")).otherwise(pl.lit("none")),
        churned=pl.when(treated, pl.col("contract") == "Monthly").then(0).otherwise("churned"),
    )
    business = Business(tmp_path, pl.lit(0.0), history, columns='offer = "group"\nuntreated = ["none"]')
    week = business.run()
    at_training = Study.read(Workspace(business.settings).required_model().path / STUDY)
    assert (at_training.unequal_in is None) == randomised
    if randomised:
        assert week.summary.learning.contest == at_training.response.contest
        assert rates(week).max() > 0.9 and rates(week).min() < 0.2
        assert "draw on a past experiment" in week.summary.learning.note
        assert Workspace(business.settings).required_model().model.churn_rate == pytest.approx(0.15, abs=0.02)
    else:
        assert set(rates(week)) == {0.3}
        assert "groups differ in support tickets" in week.summary.learning.note
