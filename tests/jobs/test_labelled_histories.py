import json
from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from config.errors import SettingsError
from config.loading import load_settings
from jobs.commands.init import init
from jobs.commands.init_remarks import assumptions, choices
from jobs.commands.score import score
from jobs.commands.status import models
from jobs.inputs.history import load_history
from jobs.learning.model_choice import why_outdated
from jobs.store.workspace import Workspace
from pipeline.core.columns import LEFT, OFFER, RISK
from pipeline.features.profiling.protected import names_a_trait
from pipeline.models.training import train_model
from tests.exports import edit, history_of, set_up, stored_model
from tests.histories import customers, learn, reasons
from tests.weeks import MONDAY, calls, configure, run, scores

TRUE_ON = MONDAY - timedelta(120)


def with_dates(rows=1200):
    """Newcomers leave, and so do those whose contract is about to be renewed."""

    def days(random, left):
        return np.where(left, random.integers(0, 400, len(left)), random.integers(0, 1500, len(left)))

    def until(random, left):
        return np.where(left, random.integers(0, 200, len(left)), random.integers(0, 365, len(left)))

    past = customers(rows, days=days, until=until).drop("months")
    return past.with_columns(
        signup_date=TRUE_ON - pl.duration(days=pl.col("days") - pl.min("days")),
        renewal_date=TRUE_ON + pl.duration(days="until"),
    ).drop("days", "until")


def test_tenure_and_days_to_renewal_are_counted_from_dates_and_move_with_the_week(tmp_path):
    past = with_dates()
    set_up(past, tmp_path)
    edit(
        tmp_path,
        "# derived = ",
        'derived = { term = "renewal_date - signup_date", age_days = "as_of - signup_date" }\n#',
    )
    history = history_of(tmp_path)
    row, typed = history.frame.sort("__id").row(0, named=True), past.row(0, named=True)
    assert row["tenure_months"] == (TRUE_ON - typed["signup_date"]).days // 30.4375
    assert row["days_to_renewal"] == (typed["renewal_date"] - TRUE_ON).days
    assert row["term"] == (typed["renewal_date"] - typed["signup_date"]).days
    assert row["age_days"] == (TRUE_ON - typed["signup_date"]).days
    assert {"signup_date", "renewal_date", "as_of"}.isdisjoint(history.cleaning.churn_inputs)

    assert pl.read_parquet(run(tmp_path).sample)["__seen"].all()
    past.drop("churned").write_csv(tmp_path / "now.csv")
    edit(tmp_path, 'snapshots = "export.csv"', 'snapshots = "now.csv"')
    now = pl.read_parquet(run(tmp_path, week=1).sample).sort("__id")
    assert now["age_days"][0] == row["age_days"] + 127


def test_unix_time_is_a_date(tmp_path):
    seconds = pl.col("signup_date").cast(pl.Datetime).dt.epoch("s") + pl.int_range(pl.len())
    unix = with_dates().with_columns(created=seconds).drop("signup_date")
    assert set_up(unix, tmp_path / "unix").columns.started == "created"
    set_up(with_dates(), tmp_path / "iso")
    assert (
        history_of(tmp_path / "unix").frame["tenure_months"].equals(history_of(tmp_path / "iso").frame["tenure_months"])
    )


@pytest.mark.parametrize("subscribers_left", [True, False])
def test_a_yes_under_subscriber_is_asked_about_whichever_value_is_rarer(subscribers_left, tmp_path):
    answer = pl.col("churned").replace_strict({int(subscribers_left): "YES"}, default="NO")
    past = customers().with_columns(Subscriber=answer).drop("churned")
    with pytest.raises(SettingsError, match="--left"):
        set_up(past, tmp_path, churned="Subscriber")
    with pytest.raises(SettingsError, match=r"columns\.left"):
        learn(past, tmp_path, churned="Subscriber")


def test_two_columns_that_part_only_for_leavers_are_named_and_broken_up(tmp_path):
    past = customers(unbilled=lambda random, left: left * random.integers(1, 4, len(left)))
    billed = pl.col("months") + 3 - pl.col("unbilled")
    for name, values in {"months_billed": billed, "paid": (billed - 3).clip(0.5) * pl.col("bill")}.items():
        history = learn(past.with_columns(values.alias(name)).drop("unbilled"), tmp_path, tenure="months")
        assert reasons(history) == {name: "together with 'months', it tells who left"}


def test_days_since_a_login_that_grew_after_leaving_are_left_out(tmp_path):
    def idle(random, left):
        return (random.exponential(11, len(left)) + left * random.integers(0, 90, len(left))).round()

    past = customers(1500, days_since_login=idle)
    assert reasons(learn(past, tmp_path)).keys() == {"days_since_login"}
    dated = past.with_columns(last_login=TRUE_ON - pl.duration(days="days_since_login")).drop("days_since_login")
    assert "went on growing" in reasons(learn(dated, tmp_path))["last_login"]


def test_a_near_perfect_model_names_what_it_rests_on_and_is_not_called_healthy(tmp_path):
    def strong(random, left):
        return random.normal(2.1 * left)

    set_up(customers(1000, first=strong, second=strong), tmp_path)
    week = run(tmp_path)
    assert set(week.state.model.rests_on) == {"first", "second"}
    assert week.state.findings.health == "watch"
    assert "almost perfect" in (week.path / "summary.json").read_text()


def test_a_balanced_history_is_provisional_until_the_real_rate_is_set(tmp_path):
    everybody = customers(3000)
    settings = set_up(everybody.filter(pl.int_range(pl.len()) % 5 < 2), tmp_path)
    assert "Set model.churn_rate" in " ".join(assumptions(settings, history_of(tmp_path)))
    assert stored_model(tmp_path).facts.doubts(settings.model) == ("looks_sampled", "period_assumed")

    everybody.drop("churned").write_csv(tmp_path / "now.csv")
    edit(tmp_path, 'snapshots = "export.csv"', 'snapshots = "now.csv"')
    edit(tmp_path, "# churn_rate = 0.07", "churn_rate = 0.2")
    week = run(tmp_path, week=1)
    assert scores(week)["risk"].mean() == pytest.approx(0.2, abs=0.015)
    assert not week.state.model.doubts(load_settings(tmp_path / "callsheet.toml").model)


@pytest.mark.parametrize("bill", ["price", "Amount", "plan.amount", "account.Charges.Monthly"])
def test_plainly_named_bills_and_lifetimes_are_found(bill, tmp_path):
    records = customers(200).rename({"months": "Lifetime", "plan": "tier"}).to_dicts()
    for record in records:
        nested = record.pop("bill")
        for key in reversed(bill.split(".")):
            nested = {key: nested}
        record |= nested
    (tmp_path / "export.json").write_text(json.dumps(records))
    init(str(tmp_path / "export.json"), tmp_path)
    columns = load_settings(tmp_path / "callsheet.toml").columns
    assert (columns.bill, columns.tenure) == (bill, "Lifetime")


def test_init_proposes_the_account_and_notices_a_subscriptions_id(tmp_path):
    lines = customers().rename({"id": "subscription_id"})
    settings = set_up(lines.with_columns(account_id=pl.int_range(pl.len()) // 3 + 7000), tmp_path / "both")
    assert (settings.columns.id, settings.columns.account) == ("subscription_id", "account_id")
    assert "account_id" not in [one.name for one in history_of(tmp_path / "both").cleaning.columns]
    settings = set_up(lines, tmp_path / "alone")
    assert "set columns.account" in " ".join(choices(settings, settings.columns, history_of(tmp_path / "alone")))


def test_risk_is_learned_from_those_who_were_given_nothing(tmp_path):
    past = customers(900, group=lambda random, left: random.choice(["None", "", "voucher"], len(left)))
    history = learn(past, tmp_path, offer="group", untreated=["none"])
    assert history.treated[OFFER].to_list() == past.filter(group="voucher")["group"].to_list()
    assert history.frame[LEFT].sum() == past.filter(pl.col("group") != "voucher")["churned"].sum()
    assert "group" not in history.cleaning.churn_inputs

    set_up(past, tmp_path)
    edit(tmp_path, "# allow = []", 'offer = "group"\nuntreated = ["none"]')
    rows = pl.read_parquet(stored_model(tmp_path).experiment)
    assert (rows.height, rows[OFFER].count()) == (900, history.treated.height)
    assert rows.drop_nulls(OFFER)[RISK].mean() == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize(
    ("name", "levels", "protected"),
    [
        *(
            (name, None, True)
            for name in ["Sex", "GESCHLECHT", "Płeć", "Nationalité", "E_CIVIL", "Religión", "is_disabled_or_pregnant"]
        ),
        *((name, None, False) for name in ["age", "health_score", "country", "Essex", "trace_id", "language", "email"]),
        ("Genero", ["F", "M"], True),
        ("genre", ["drama", "comedy", "sport", "news", "kids"], False),
        ("x7", ["Hombre", "Mujer"], True),
        ("health", ["green", "red"], False),
        ("health", ["good", "chronic"], True),
        ("size", ["S", "M", "L"], False),
    ],
)
def test_protected_traits_are_known_by_name_or_by_value(name, levels, protected):
    assert names_a_trait(name, levels) == protected


def ethnicity(random, left):
    return np.where(random.random(len(left)) < 0.3 + 0.4 * left, "Group A", "Group B")


def test_a_protected_trait_is_no_input_unless_allowed_but_is_kept_to_report_on(tmp_path):
    past = customers(Ethnicity=ethnicity)
    settings = set_up(past, tmp_path)
    trained = train_model(load_history(settings, tmp_path, MONDAY), settings, MONDAY, lambda _: None)
    assert sorted(trained.groups["Ethnicity"]) == sorted(past["Ethnicity"])
    assert "Group A" not in trained.model.model_dump_json() + str(trained.inputs.rows())
    formula = {"a": "CASE WHEN Ethnicity = 'Group A' THEN 1 ELSE 0 END"}
    assert reasons(learn(past, tmp_path, derived=formula)).keys() == {"Ethnicity", "a"}
    assert "Ethnicity" in learn(past, tmp_path, allow=["ethnicity"]).cleaning.churn_inputs


def test_a_released_model_that_reads_a_protected_trait_is_retrained(tmp_path):
    settings = set_up(customers(trait=ethnicity), tmp_path)
    file = stored_model(tmp_path).path / "model.json"
    file.write_text(file.read_text().replace('"trait"', '"Gender"').replace('"vetted":true', '"vetted":false'))
    assert "'Gender', which is a protected trait" in why_outdated(Workspace(settings), Workspace(settings).choice())


def test_a_stored_model_holds_no_note_about_a_person(tmp_path):
    def notes(usual, share):
        return lambda random, left: (
            f"ask Ana {n}" if random.random() < share else random.choice(usual) for n in range(600)
        )

    settings = set_up(customers(notes=notes(["none", "vip"], 0.05), flag=notes(["a", "b"], 0.01)), tmp_path)
    stored = stored_model(settings.folder)
    assert {"notes", "flag"} <= set(stored.facts.inputs)
    assert (
        "ask ana" not in ((stored.path / "model.json").read_text() + str(pl.read_parquet_schema(stored.inputs))).lower()
    )


def test_a_model_that_reads_an_ignored_column_cannot_be_chosen(workspace):
    edit(workspace, "show =", 'ignore = ["Age"]\nshow =')
    settings = load_settings(workspace / "callsheet.toml")
    with pytest.raises(SettingsError, match=r"reads 'age', which is now in columns\.ignore"):
        list(models(settings, Workspace(settings).choice().model))


def test_a_shown_column_is_said_to_be_left_out_and_with_allow_is_shown_and_used(tmp_path):
    assert "columns.show" in reasons(learn(customers(), tmp_path, show=["tickets"]))["tickets"]
    settings = set_up(customers(), tmp_path)
    edit(tmp_path, "# allow = []", 'allow = ["tickets"]\nshow = ["tickets"]')
    week = run(tmp_path)
    assert "tickets" in week.state.model.inputs and calls(week)["tickets"].max() > 2
    workspace = Workspace(load_settings(settings.folder / "callsheet.toml"))
    assert not why_outdated(workspace, workspace.choice())


def test_score_gives_each_customer_the_best_offer_that_is_open_to_them(tmp_path):
    set_up(customers(margin=lambda random, left: random.uniform(200, 400, len(left))), tmp_path)
    edit(tmp_path, "# ignore = []", 'ignore = ["margin"]')
    edit(tmp_path, "[costs]\n", '[costs]\nlost_customer = "margin"\n')
    configure(tmp_path, "[offers.chat]\ncost = 1\nsave_rate = 0.1\neligible = \"plan <> 'Max'\"")
    configure(tmp_path, "[offers.gift]\ncost = 1\nsave_rate = 0.4\neligible = \"plan = 'Basic'\"")
    stored_model(tmp_path)
    customers().write_csv(tmp_path / "some.csv")
    score(load_settings(tmp_path / "callsheet.toml"), str(tmp_path / "some.csv"), tmp_path / "out.csv", None, None)
    offers = pl.read_csv(tmp_path / "out.csv").select(customers()["plan"], "offer", "save_rate").unique()
    assert set(offers.rows()) == {("Basic", "gift", 0.4), ("Plus", "chat", 0.1), ("Max", None, None)}
