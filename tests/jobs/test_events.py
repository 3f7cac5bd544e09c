import json
import shutil
from datetime import timedelta

import polars as pl
import pytest
from distributed import LocalCluster
from polars.testing import assert_frame_equal

from config.errors import InputError, NotReadyError
from config.loading import load_settings
from jobs.commands import backtest
from jobs.commands.init import init
from jobs.commands.score import score
from jobs.store.workspace import Workspace
from pipeline.simulation.businesses import Energy, Software, Streaming
from tests.weeks import MONDAY, calls, run, scores, summary

QUICK = '[model]\nchurn = "logistic"\n[costs]\noffer = 5\nlost_customer = 300\n'


def exported(business, folder, as_of=MONDAY):
    business.export(folder, as_of)
    (folder / "callsheet.toml").write_text(business.settings + QUICK)
    return folder


def model_of(folder):
    return Workspace(load_settings(folder / "callsheet.toml")).required_model().model


@pytest.fixture(scope="module")
def streaming():
    return Streaming(1_200, seed=0, until=MONDAY + timedelta(weeks=8), weeks=68)


@pytest.fixture(scope="module")
def first_week(streaming, tmp_path_factory):
    folder = exported(streaming, tmp_path_factory.mktemp("streaming"))
    return folder, run(folder)


@pytest.fixture
def folder(first_week, tmp_path):
    return shutil.copytree(first_week[0], tmp_path / "copy")


def test_the_list_gives_reasons_from_events_and_no_alert(first_week):
    _, week = first_week
    assert calls(week)["reason_1"].str.contains(r"sessions? in the last \d+ days").any()
    assert summary(week)["alerts"] == []
    assert "related.sessions" in summary(week)["manifest"]["inputs"]


def test_rows_dated_later_in_any_table_change_no_score_nor_does_their_order(streaming, first_week, tmp_path):
    exported(streaming, tmp_path, MONDAY + timedelta(weeks=8))
    for file in tmp_path.glob("*.parquet"):
        pl.read_parquet(file).reverse().write_parquet(file)
    # The decisions do differ: an end date that lies ahead puts its customer on notice.
    found, expected = (scores(week).select("customer_id", "risk") for week in (run(tmp_path), first_week[1]))
    assert_frame_equal(found, expected, check_exact=True)


def test_a_cluster_gives_the_same_lists_with_events_accounts_teams_and_offers(folder):
    settings = folder / "callsheet.toml"
    offers = "[offers.thanks]\n[offers.discount]\nincentive = 3\nsave_rate = 0.5\n[calling]\nbudget = 800\n"
    roles = '[columns]\naccount = "household"\nteam = "desk"\n'
    settings.write_text(settings.read_text().replace("[columns]\n", roles) + offers)
    rows = pl.read_csv(folder / "subscriptions.csv", infer_schema=False)
    household = pl.int_range(pl.len()) % 700 + 1
    rows.with_columns(household=household, desk=household % 3).write_csv(folder / "subscriptions.csv")

    def outputs(week):
        return scores(week).rows(), {file.parent.name: file.read_text() for file in week.path.rglob("calling_list.csv")}

    local = outputs(run(folder, redo=True))
    options = {"n_workers": 1, "processes": False, "protocol": "tcp", "host": "127.0.0.1"}
    with LocalCluster(dashboard_address="127.0.0.1:0", **options) as cluster:
        week = run(folder, redo=True, cluster=cluster.scheduler_address)
    assert outputs(week) == local
    assert len(local[1]) == 4 and calls(week)["offer"].n_unique() == 2 and calls(week)["lines"].cast(int).max() > 1


def test_a_few_customers_score_as_they_do_among_everybody(first_week, folder, monkeypatch):
    monkeypatch.setattr("config.settings.Settings.today", lambda _: MONDAY)
    pl.read_csv(folder / "subscriptions.csv").filter(pl.col("ended").is_null()).head(5).write_csv(folder / "few.csv")
    score(load_settings(folder / "callsheet.toml"), str(folder / "few.csv"), folder / "out.parquet", None, None)
    both = pl.read_parquet(folder / "out.parquet").join(scores(first_week[1]), on="customer_id")
    assert both["risk"].to_list() == pytest.approx(both["risk_right"].to_list(), abs=1e-5)
    assert both.height == 5


def test_a_feed_that_was_not_exported_again_stops_the_run_unless_accepted(streaming, folder):
    old = (folder / "sessions.parquet").read_bytes()
    streaming.export(folder, MONDAY + timedelta(7))
    (folder / "sessions.parquet").write_bytes(old)
    with pytest.raises(NotReadyError, match=r"data\.related\.sessions are late.*--accept events-late"):
        run(folder, 1)
    alerts = summary(run(folder, 1, accept=["events-late"]))["alerts"]
    assert ("event_feed", "sessions") in [(alert["kind"], alert["subject"]) for alert in alerts]


def test_a_few_events_with_unreadable_dates_are_counted_without_an_alert(folder):
    sessions = pl.read_parquet(folder / "sessions.parquet").cast({"date": pl.String})
    sessions.vstack(sessions.head(3).with_columns(date=pl.lit("soon"))).write_parquet(folder / "sessions.parquet")
    found = summary(run(folder, redo=True))
    assert (found["events_set_aside"], found["alerts"]) == ({"sessions": 3}, [])


def test_events_in_another_unit_are_one_drift_alert(streaming, folder):
    streaming.export(folder, MONDAY + timedelta(7))
    sessions = pl.read_parquet(folder / "sessions.parquet")
    is_new = pl.col("date") > MONDAY
    sessions.with_columns(pl.col("minutes") * (1 + 59 * is_new)).write_parquet(folder / "sessions.parquet")
    (alert,) = summary(run(folder, 1))["alerts"]
    assert (alert["kind"], alert["subject"][:16]) == ("input_drift", "sessions_minutes")


def test_a_column_that_is_ignored_later_leaves_the_model(folder):
    file = folder / "callsheet.toml"
    file.write_text(file.read_text().replace('"sessions.parquet"', '"sessions.parquet"\nignore = ["minutes"]'))
    assert "minutes" in str(model_of(folder).cleaning.churn_inputs)
    run(folder, redo=True)
    assert "minutes" not in str(model_of(folder).cleaning.churn_inputs)


def test_init_sets_up_events_and_a_table_without_dates(tmp_path, monkeypatch):
    Energy(1_500, seed=0, until=MONDAY, weeks=60).export(tmp_path, MONDAY)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("config.settings.Settings.today", lambda _: MONDAY)
    init("contracts.csv", tmp_path, cancellations="cancellations.csv", related=["invoices.parquet", "homes.csv"])
    file = tmp_path / "callsheet.toml"
    file.write_text(file.read_text().replace("[model]", '[model]\nchurn = "logistic"'))
    assert {name: one.date for name, one in load_settings(file).data.related.items()} == {
        "invoices": "date",
        "homes": None,
    }
    assert summary(run(tmp_path))["alerts"] == []
    inputs = model_of(tmp_path).cleaning.churn_inputs
    assert "homes.tenancy" in inputs
    assert any(name.startswith("invoices_") for name in inputs)


def test_a_change_between_snapshots_becomes_an_input(tmp_path):
    business = Software(2_500, seed=0, until=MONDAY, weeks=52)
    for name, frame in business.customer_files(MONDAY).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        frame.write_csv(tmp_path / name)
    sources = '[data]\nsnapshots = "accounts/*.csv"\ncancellations = "cancellations.csv"\n[columns]\nid = "id"\n'
    (tmp_path / "callsheet.toml").write_text(sources + QUICK)
    assert calls(run(tmp_path))["reason_1"].str.contains(r"[Ss]eats .*in the last \d+ days").any()


def test_the_backtest_tells_what_then_happened_and_changes_nothing_else(streaming, folder):
    before = {path: path.stat().st_mtime_ns for name in ("models", "runs") for path in (folder / name).rglob("*")}
    backtest.backtest(load_settings(folder / "callsheet.toml"), MONDAY, 1)
    assert before == {
        path: path.stat().st_mtime_ns for name in ("models", "runs") for path in (folder / name).rglob("*")
    }

    report, lives = folder / "backtests" / str(MONDAY), streaming.lives()
    assert {path.name for path in report.iterdir()} == {"backtest.json", "report.html", "report.pdf"}
    (past,) = json.loads((report / "backtest.json").read_text())["lists"]
    day = pl.lit(past["day"]).str.to_date()
    present = lives.filter(pl.col("started") <= day, (pl.col("ended") > day).fill_null(True))
    leavers = present.filter(pl.col("ended") <= day + timedelta(90))
    assert (past["customers"], past["leavers"]) == (present.height, leavers.height)
    assert past["reached"]["model"][-1] == leavers.height


def test_a_backtest_that_is_interrupted_leaves_no_report(folder, monkeypatch):
    def interrupted(path, html):
        path.write_text(html[:100])
        raise KeyboardInterrupt

    monkeypatch.setattr(backtest, "write_page", interrupted)
    with pytest.raises(KeyboardInterrupt):
        backtest.backtest(load_settings(folder / "callsheet.toml"), MONDAY, 1)
    assert not (folder / "backtests").exists()


def test_a_backtest_of_a_table_without_dates_says_what_it_needs(workspace):
    with pytest.raises(InputError, match="start and end dates"):
        backtest.backtest(load_settings(workspace / "callsheet.toml"), MONDAY, 1)
