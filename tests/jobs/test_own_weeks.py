from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from config.loading import load_settings
from jobs.inputs.history import load_history
from pipeline.core.columns import ID, WEIGHT
from pipeline.features.past.outcomes import churn_rate
from pipeline.features.schema import AS_OF
from tests.exports import HAZARDS, lives
from tests.weeks import MONDAY, decided, run, scores

HORIZON = 28
SETTINGS = f"""\
[data]
snapshots = "now.csv"
history = "history.csv"
cancellations = "cancellations.csv"
[columns]
id = "id"
churned = "churned"
[costs]
offer = 40
lost_customer = 300
[calling]
capacity = 50
control_share = 0.3
[model]
churn = "logistic"
horizon_days = {HORIZON}
"""
PEOPLE = lives(9000, days=300)


def active_on(day):
    return PEOPLE.filter(pl.col("created_at") <= day, pl.col("leaves") > day)


def true_rate(day):
    return np.mean([1 - np.exp(-HORIZON * HAZARDS[plan]) for plan in active_on(day)["plan"]])


@pytest.fixture(scope="module")
def lived(tmp_path_factory):
    """Seven weeks of a business whose history was balanced, and whose one snapshot is overwritten each week."""
    folder, then = tmp_path_factory.mktemp("own-weeks"), MONDAY - timedelta(60)
    past = active_on(then).select("id", "plan", "seats", churned=pl.col("leaves") <= then + timedelta(HORIZON))
    leavers = past.filter("churned")
    pl.concat([leavers, past.filter(~pl.col("churned")).head(leavers.height)]).write_csv(folder / "history.csv")
    (folder / "callsheet.toml").write_text(SETTINGS)
    weeks = []
    for week in range(7):
        day = MONDAY + timedelta(weeks=week)
        active_on(day).select("id", "plan", "seats").write_csv(folder / "now.csv")
        gone = PEOPLE.filter(pl.col("leaves").is_between(MONDAY - timedelta(20), day))
        gone.select("id", cancelled_on="leaves").write_csv(folder / "cancellations.csv")
        weeks.append(run(folder, week=week))
    return load_settings(folder / "callsheet.toml"), weeks


def test_cancellations_correct_the_level_of_a_sampled_history_and_keep_its_ranking(lived):
    settings, weeks = lived
    first, last = weeks[0].state.model, weeks[-1].state.model
    assert first.doubts(settings.model) == ("looks_sampled",) and not last.doubts(settings.model)
    assert last.recalibrated_from == first.id
    assert scores(weeks[0])["risk"].mean() > 0.4
    assert scores(weeks[-1])["risk"].mean() == pytest.approx(true_rate(weeks[-1].state.as_of), rel=0.2)
    both = scores(weeks[0]).join(scores(weeks[-1]), on="customer_id").sort("risk")
    assert (both["risk_right"].diff() >= -1e-6).all()
    [news] = [alert for week in weeks for alert in week.summary.alerts if alert.kind == "model_promoted"]
    assert f"models --use {first.id}" in news.message


def test_once_the_history_is_gone_training_learns_from_the_uncalled_customers_of_stored_weeks(lived):
    settings, weeks = lived
    (settings.folder / "history.csv").unlink()
    day = weeks[-1].state.as_of + timedelta(1)
    rows = load_history(settings, settings.folder, day).frame
    assert rows[AS_OF].n_unique() > 1 and rows[AS_OF].max() + timedelta(HORIZON) <= day
    assert decided(weeks[0], "call").isdisjoint(rows[ID]) and rows[WEIGHT].max() == pytest.approx(1 / 0.3)
    assert churn_rate(rows) == pytest.approx(true_rate(MONDAY), rel=0.15)
    assert load_history(settings, settings.folder, day).name == "runs/"
