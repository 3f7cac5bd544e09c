"""Accounts, teams, offers and limits, through the real job."""

import math
import shutil

import polars as pl
import pytest

from config.errors import SettingsError
from pipeline.core.columns import ACCOUNT, COST, EXPLORED, KEY, PROBABILITY, TEAM
from pipeline.engine import job
from tests.weeks import MONDAY, add_source, calls, configure, decided, export, run, scores, snapshot

CHEAP = "[costs]\noffer = 10\nlost_customer = 300\n"
OFFERS = """
[costs]
lost_customer = "12 * monthly_bill"
[offers.thanks]
cost = 4
save_rate = 0.1
[offers.upgrade]
cost = 4
incentive = 20
save_rate = 0.4
eligible = "plan <> 'Unlimited'"
"""


def name_columns(workspace, **roles):
    file = workspace / "callsheet.toml"
    lines = "".join(f'{role} = "{column}"\n' for role, column in roles.items())
    file.write_text(file.read_text().replace("[columns]\n", f"[columns]\n{lines}"))


@pytest.fixture
def accounts(workspace):
    """Three lines an account, far apart in the file; every tenth line has no account."""
    number = pl.col("customer_id").str.slice(1).cast(int)
    rows = snapshot(workspace).with_columns(household=pl.when(number % 10 > 0).then(pl.format("H{}", number % 333)))
    export(workspace, rows)
    name_columns(workspace, account="household")
    return rows.unique("customer_id").select("customer_id", household=pl.coalesce("household", "customer_id"))


def test_an_account_has_one_row_valued_over_its_lines_and_one_group(workspace, accounts):
    configure(workspace, "[calling]\ncontrol_share = 0.3")
    week = run(workspace)
    lines = scores(week).join(accounts, on="customer_id")
    worth = lines.group_by("household").agg(gain=(pl.col("risk") * 300 * 0.3).sum() - 40, decisions=pl.col("decision"))
    listed = calls(week).join(accounts, on="customer_id").join(worth, on="household")
    assert listed["household"].n_unique() == listed.height == week.summary.list.calls > 50
    assert listed["expected_gain"].to_numpy() == pytest.approx(listed["gain"].to_numpy(), abs=0.006)
    assert week.summary.list.expected_gain == pytest.approx(listed["gain"].sum())
    for gain, decisions in worth.select("gain", "decisions").iter_rows():
        leading = [one for one in decisions if one != "same_account"]
        assert leading in (["call"], ["control"]) if gain > 0 else set(decisions) == {"below_threshold"}
    log = pl.read_parquet(week.selected)
    assert log[COST].sum() == 40 * log[ACCOUNT].n_unique() < 40 * log[KEY].n_unique()


def test_a_refusal_on_one_line_and_a_cool_down_hold_the_whole_account(workspace, accounts):
    first = run(workspace)
    listed = calls(first).join(accounts, on="customer_id").filter(pl.col("lines") > 1)
    family = set(accounts.filter(household=listed["household"][0])["customer_id"])
    (workspace / "refused.csv").write_text(f"customer_id\n{min(family - {listed['customer_id'][0]})}\n")
    add_source(workspace, 'do_not_call = "refused.csv"')
    second = run(workspace, week=1)
    assert decided(second, "do_not_call") == family
    assert decided(second, "cooldown") | family == set().union(
        *(decided(first, one) for one in ("call", "control", "same_account"))
    )
    assert not second.summary.list.calls


def test_accounts_teams_and_limits_do_not_depend_on_order_or_partitions(workspace, accounts, monkeypatch):
    name_columns(workspace, team="region")
    configure(workspace, f"{OFFERS}[calling]\nbudget = 900\n[teams.Capital]\ncapacity = 15\n[teams.Coast]")
    rows = snapshot(workspace)
    whole = run(workspace)
    upgrades = calls(whole).filter(offer="upgrade").join(rows, on="customer_id")["plan"]
    assert len(upgrades) and not upgrades.str.contains("(?i)unlimited").any()
    expected = whole.calling_list.read_text(), scores(whole).sort("customer_id")
    (workspace / "parts").mkdir()
    for index, part in enumerate(rows.sample(fraction=1, shuffle=True, seed=0).iter_slices(150)):
        part.write_parquet(workspace / "parts" / f"{index}.parquet")
    file = workspace / "callsheet.toml"
    file.write_text(file.read_text().replace("snapshots/*.csv", "parts") + "[machine]\nworkers = 1\n")
    shutil.rmtree(workspace / "runs")
    shutil.rmtree(workspace / "ledger", ignore_errors=True)
    assert job.PARTITIONS_A_BUCKET < index
    parted = run(workspace)
    assert parted.calling_list.read_text() == expected[0]
    assert scores(parted).sort("customer_id").equals(expected[1])


def test_each_team_has_its_own_cut_off_and_list_and_nobody_is_dropped(workspace):
    name_columns(workspace, team="region")
    configure(
        workspace, f'{CHEAP}[teams.capital]\ncapacity = 20\n[teams.Coast]\ncapacity = 0\n[teams.Valley]\n[teams."../x"]'
    )
    week = run(workspace, pages=True)
    whole, teams = calls(week), {team.name: team for team in week.summary.teams}
    assert list(teams) == ["capital", "Coast", "Valley", "../x", None]
    assert (teams["capital"].calls, teams["Coast"].calls) == (20, 0)
    assert teams["Coast"].beyond_limits > 0 == teams["Valley"].beyond_limits
    regions = snapshot(workspace).select("customer_id", pl.col("region").str.to_lowercase()).unique()
    for name, team in teams.items():
        own = pl.read_csv(week.of_team(name).calling_list, infer_schema=False)
        assert own["customer_id"].to_list() == whole.filter(pl.col("team").eq_missing(name))["customer_id"].to_list()
        assert own["rank"].cast(int).to_list() == list(range(1, team.calls + 1))
        assert set(own.join(regions, on="customer_id")["region"]) <= {(name or "highlands").lower()}
        assert week.of_team(name).workbook.resolve(strict=True).parents[1] == week.path / "teams"
    capital = scores(week).join(regions, on="customer_id").filter(region="capital")
    chosen = capital.filter(pl.col("decision").is_in(["call", "control"]))["expected_gain"]
    assert chosen.min() >= capital.filter(decision="over_capacity")["expected_gain"].max()
    [alert] = week.summary.alerts
    assert (alert.kind, f"{teams[None].calls} calls" in alert.message) == ("unknown_team", True)


def test_teams_that_the_settings_do_not_name_keep_the_usual_spelling_of_their_column(workspace):
    number = pl.col("customer_id").str.slice(1).cast(int)
    spellings = ["APAC", "APAC", " apac", "São Paulo", "São Paulo", "SAO PAULO"]
    export(workspace, snapshot(workspace).with_columns(desk=(number % 6).replace_strict(range(6), spellings)))
    name_columns(workspace, team="desk")
    configure(workspace, CHEAP)
    week = run(workspace)
    assert set(calls(week)["team"]) == set(pl.read_parquet(week.selected)[TEAM]) == {"APAC", "São Paulo"}
    assert sorted(folder.name for folder in (week.path / "teams").iterdir()) == ["APAC", "São Paulo"]


def test_each_customer_gets_the_best_offer_that_is_open_to_them(workspace):
    configure(workspace, OFFERS)
    week = run(workspace)
    rows = snapshot(workspace).unique("customer_id").join(scores(week), on="customer_id")
    bill, risk = pl.col("monthly_bill").cast(float), pl.col("risk")
    is_open = pl.col("plan").str.strip_chars().str.to_lowercase() != "unlimited"
    rows = rows.filter(bill > 0).with_columns(
        thanks=risk * 12 * bill * 0.1 - 4,
        # The incentive also goes to those who would have stayed.
        upgrade=pl.when(is_open).then(risk * 12 * bill * 0.4 - 4 - 20 * (1 - risk + 0.4 * risk)),
    )
    best = rows.select(pl.max_horizontal("thanks", "upgrade")).to_series()
    assert rows["expected_gain"].to_numpy() == pytest.approx(best.to_numpy())
    assert ((rows["offer"] == "upgrade") == (rows["upgrade"] > rows["thanks"]).fill_null(False)).all()
    assert set(calls(week).select("offer", "save_rate").rows()) == {("thanks", 0.1), ("upgrade", 0.4)}
    [in_use] = (case for case in week.summary.save_rates if case.save_rate == week.summary.assumptions.save_rate)
    assert in_use.random_gain == pytest.approx(week.summary.strategies[3].expected_gain)
    assert sum(offer.expected_gain for offer in week.summary.offers) == pytest.approx(week.summary.list.expected_gain)


def test_a_budget_is_kept_and_spent_better_than_by_cutting_the_list_short(workspace):
    configure(workspace, OFFERS)
    free = run(workspace)
    unlimited = calls(free).with_columns(cost=pl.when(offer="thanks").then(4).otherwise(24 - 12 * pl.col("risk")))
    cut_short = unlimited.filter(pl.col("cost").cum_sum() <= 600)["expected_gain"].sum()
    configure(workspace, "[calling]\nbudget = 600")
    listed = run(workspace, redo=True).summary.list
    assert 570 < listed.cost <= 600
    assert listed.expected_gain > cut_short


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ('eligible = "plan"', "must be true or false"),
        ('cost = "plan"', "amount of money"),
        ('cost = "plam"', "offers.a.cost"),
    ],
)
def test_a_faulty_formula_is_named(workspace, setting, complaint):
    configure(workspace, f"[offers.a]\n{setting}")
    with pytest.raises(SettingsError, match=complaint):
        run(workspace)


def test_eligibility_may_read_text_that_no_model_does(workspace):
    export(
        workspace, snapshot(workspace).with_columns(consent=pl.when(pl.col("roaming") == "Yes").then(pl.lit("given")))
    )
    configure(workspace, f"{CHEAP}[offers.a]\neligible = \"consent = 'given'\"")
    assert set(calls(run(workspace)).join(snapshot(workspace), on="customer_id")["consent"]) == {"given"}


def test_a_few_near_misses_are_explored_with_their_chance_logged_and_the_same_ones_again(workspace):
    (workspace / "left.csv").write_text(f"customer_id,cancelled_on\nH1,{MONDAY}\n")
    add_source(workspace, 'cancellations = "left.csv"')
    file = workspace / "callsheet.toml"
    file.write_text(file.read_text().replace("[model]\n", "[calling]\nexplore_share = 0.5\n[model]\n"))
    rows = snapshot(workspace)
    export(workspace, pl.concat(rows.with_columns(pl.col("customer_id") + f"-{copy}") for copy in range(20)))
    week = run(workspace)
    explored, listed = pl.read_parquet(week.selected).filter(EXPLORED), calls(week)
    assert 0 < explored[PROBABILITY].max() <= 0.5 * 7 / 90
    assert week.summary.list.explored == listed.filter(pl.col("expected_gain") < 0).height < 0.1 * listed.height
    # Weighed by their chances, the explored stand for all near misses.
    near_misses = scores(week).filter(pl.col("expected_gain").is_between(-10, 0))
    close = explored.filter(pl.col("__risk") >= 30 / 90)
    assert abs((1 / close[PROBABILITY]).sum() - near_misses.height) < 3 * math.sqrt((close[PROBABILITY] ** -2).sum())
    assert calls(run(workspace, redo=True)).equals(listed)


def test_costs_are_placeholders_until_both_are_set(workspace):
    configure(workspace, '[costs]\ncurrency = "CLP"\nlost_customer = 250000')
    assert run(workspace).summary.assumptions.placeholders
    configure(workspace, "offer = 30000")
    assert not run(workspace, redo=True).summary.assumptions.placeholders


def test_those_called_before_a_redo_stay_in_the_experiment_beside_their_controls(workspace):
    first = run(workspace)
    listed, before = (
        calls(first)["customer_id"],
        [pl.read_parquet(file) for file in (first.selected, first.assignments)],
    )
    (workspace / "results").mkdir()
    listed[:10].to_frame().with_columns(result=pl.lit("accepted")).write_csv(workspace / "results" / "2027-W01.csv")
    redone = run(workspace, redo=True)
    assert set(calls(redone)["customer_id"]) == set(listed[10:])
    for expected, file in zip(before, (redone.selected, redone.assignments), strict=True):
        assert pl.read_parquet(file).sort(KEY).equals(expected.sort(KEY))
