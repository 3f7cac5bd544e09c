"""The backtest on panels and dated snapshots. One export of subscriptions with events is in test_events.py."""

import json
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from jobs.commands import backtest
from tests.exports import active_risks, cancellations, lives, panel, set_up
from tests.weeks import MONDAY

PEOPLE = lives(900)
DAYS = [MONDAY - timedelta(180), MONDAY - timedelta(90)]


@pytest.fixture(autouse=True)
def _quickly_on_monday(monkeypatch):
    monkeypatch.setattr("config.settings.Settings.today", lambda _: MONDAY)
    monkeypatch.setattr(backtest, "write_page", lambda path, html: path.write_text(html) and None)


def past_lists(settings, dates=2):
    return json.loads((backtest.backtest(settings, MONDAY, dates) / "backtest.json").read_text())["lists"]


def panel_labelled_a_month_ahead(folder):
    return set_up(panel(PEOPLE, label_days=30), folder)


def panel_of_statuses(folder):
    rows = PEOPLE.join(panel(PEOPLE).select("month").unique(), how="cross").filter(
        pl.col("created_at") <= pl.col("month")
    )
    return set_up(rows.select("id", "plan", "month", churned=pl.col("leaves") <= pl.col("month")), folder)


def panel_with_cancellations(folder):
    cancellations(PEOPLE).write_csv(folder / "left.csv")
    return set_up(panel(PEOPLE).drop("churned"), folder, cancellations=str(folder / "left.csv"))


def labelled_snapshots(folder):
    (folder / "snapshots").mkdir()
    for (day,), month in panel(PEOPLE).group_by("month"):
        month.drop("month").write_csv(folder / "snapshots" / f"customers_{day}.csv")
    return set_up(None, folder)


@pytest.mark.parametrize(
    "exported",
    [panel_labelled_a_month_ahead, panel_of_statuses, panel_with_cancellations, labelled_snapshots],
)
def test_each_past_list_is_judged_by_who_then_left(exported, tmp_path):
    lists = past_lists(exported(tmp_path))
    assert [date.fromisoformat(one["day"]) for one in lists] == DAYS
    for day, one in zip(DAYS, lists, strict=True):
        present = PEOPLE.filter(pl.col("created_at") <= day, pl.col("leaves") > day)
        leavers = present.filter(pl.col("leaves") <= day + timedelta(90))
        assert (one["customers"], one["leavers"]) == (present.height, leavers.height)
        assert one["auc"]["value"] > 0.55


@pytest.mark.parametrize("label_days", [90, 180])
def test_a_past_list_has_the_risks_of_a_run_on_the_panel_as_it_then_stood(label_days, tmp_path, monkeypatch):
    rows = panel(PEOPLE, months=20, label_days=label_days)
    # A run scores a row that it learned from by a fold's card, so no customer may look the same twice.
    rows = rows.with_columns(usage=pl.Series(np.random.default_rng(0).normal(size=rows.height)))
    [past] = past_lists(set_up(rows, tmp_path / "today"), dates=1)

    day = date.fromisoformat(past["day"])
    known = pl.when(pl.col("month") + timedelta(label_days) <= day).then("churned")
    monkeypatch.setattr("config.settings.Settings.today", lambda _: day)
    set_up(rows.filter(pl.col("month") <= day).with_columns(known), tmp_path / "then")
    risks = active_risks(tmp_path / "then", week=(day - MONDAY).days / 7)["risk"]
    assert past["expected_leavers"] == pytest.approx(risks.sum(), rel=1e-4)
