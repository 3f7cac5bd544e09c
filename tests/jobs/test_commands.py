import re
from pathlib import Path

import polars as pl
import pytest

from config.errors import SettingsError
from config.loading import load_settings
from jobs.commands.score import score
from tests.contacts import add_column_role
from tests.weeks import calls, decided, export, run, scores, snapshot


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_score_agrees_with_run_keeps_the_order_and_changes_nothing(callsheet, workspace, tmp_path):
    scored, before = scores(run(workspace)), files_in(workspace)
    callsheet("score", "snapshots/2027-01-04.csv", "--out", tmp_path / "out.parquet", cwd=workspace)
    out = pl.read_parquet(tmp_path / "out.parquet")
    assert out.columns == ["customer_id", "risk", "expected_bill", "bill_low", "bill_high", "save_rate"]
    assert out["customer_id"].to_list() == snapshot(workspace)["customer_id"].to_list()
    assert dict(out.select("customer_id", "risk").rows()) == dict(scored.select("customer_id", "risk").rows())
    assert ((out["bill_low"] < out["expected_bill"]) & (out["expected_bill"] < out["bill_high"])).all()
    assert files_in(workspace) == before


def test_score_takes_one_customer_with_no_bill(callsheet, workspace):
    one = snapshot(workspace).head(1)
    one.drop("monthly_bill", "phone").write_csv(workspace / "one.csv")
    callsheet("score", "one.csv", "--out", "out.csv", cwd=workspace)
    out = pl.read_csv(workspace / "out.csv")
    assert out["expected_bill"].item() == scores(run(workspace)).filter(customer_id=one[0, 0])["expected_bill"].item()
    assert 0 < out["risk"].item() < 1


@pytest.mark.parametrize("out", ["scores.txt", "nowhere/scores.csv"])
def test_score_refuses_an_output_that_it_cannot_or_must_not_write(callsheet, workspace, out):
    assert "--out" in callsheet("score", "history.csv", "--out", out, cwd=workspace, status=2).stderr


def test_explain_gives_the_listed_risk_and_reasons_that_add_up(callsheet, workspace):
    add_column_role(workspace, "labels = { support_tickets = 'complaints' }")
    top = calls(run(workspace)).row(0, named=True)
    said = callsheet("explain", top["customer_id"], cwd=workspace).stdout
    *parts, total = map(float, re.findall(r"^  ([+-]\d+\.\d+)", said, re.MULTILINE))
    assert sum(parts) == pytest.approx(total, abs=0.01)
    assert f"90 days: {top['risk']:.1%}" in said
    assert said.index(top["reason_1"]) < said.index(top["reason_2"]) < said.index(top["reason_3"])
    assert re.search(r"2027-W01 +call", said) and "complaints" in said.lower()
    assert "no customer 'nobody'" in callsheet("explain", "nobody", cwd=workspace, status=1).stderr


def test_explain_and_erase_take_an_accounts_id_for_its_lines(callsheet, workspace):
    customers = snapshot(workspace).with_columns(account=pl.format("A{}", pl.row_index() // 2))
    export(workspace, customers)
    add_column_role(workspace, "account = 'account'")
    week, lines = run(workspace), customers.filter(account="A7")["customer_id"].to_list()
    theirs = scores(week).filter(pl.col("customer_id").is_in(lines)).sort("risk", descending=True)
    said = callsheet("explain", "a7", cwd=workspace).stdout
    assert re.findall(r"^Customer (.+)", said, re.MULTILINE) == theirs["customer_id"].to_list()
    assert re.findall(r"2027-W01 +(\w+)", said) == theirs["decision"].to_list()

    export(workspace, customers.filter(pl.col("account") != "A7"))
    assert callsheet("explain", "A7", cwd=workspace).stdout.count("Not among the present customers") == 2
    callsheet("erase", "A7", cwd=workspace)
    assert set(customers["customer_id"]) - set(scores(week)["customer_id"]) == set(lines)
    export(workspace, customers)
    assert decided(run(workspace, week=1), "do_not_call") == set(lines)


def test_models_rolls_back_and_status_shows_it(callsheet, workspace):
    first = run(workspace).summary.model.id
    history = pl.read_csv(workspace / "history.csv", infer_schema=False)
    history.head(900).write_csv(workspace / "history.csv")
    callsheet("train", "--as-of", "2027-01-05", cwd=workspace)
    assert run(workspace, week=1).summary.model.id != first
    assert f"* {first}" in callsheet("models", "--use", first, cwd=workspace).stdout
    assert run(workspace, week=2).summary.model.id == first
    said = callsheet("status", cwd=workspace).stdout
    assert first in said and "2027-W03  1,000 customers" in said and "Monday" in said
    assert "no model ../x" in callsheet("models", "--use", "../x", cwd=workspace, status=2).stderr


def test_every_fault_in_the_settings_is_reported_at_once(callsheet, tmp_path):
    settings = '[data]\nsnapshot = "a.csv"\n[costs]\nsave_rate = 30\ncapacity = 5\nlost_customer = -1\n'
    (tmp_path / "callsheet.toml").write_text(settings)
    said = callsheet("run", cwd=tmp_path, status=2).stderr
    assert "callsheet.toml: data.snapshot is not a setting. Did you mean data.snapshots?" in said
    assert "costs.capacity is not a setting. Did you mean calling.capacity?" in said
    assert "costs.save_rate: should be less than or equal to 1." in said
    assert "costs.lost_customer: give an amount above 0" in said


def test_a_workspace_from_a_later_release_is_refused_by_name(callsheet, workspace):
    file = run(workspace).path / "summary.json"
    file.write_text(file.read_text().replace('"format_version": 2', '"format_version": 99'))
    assert "later Callsheet" in callsheet("status", cwd=workspace, status=1).stderr


@pytest.mark.parametrize("command", [["init", "--dir", "new"], ["score", "--out", "out.csv"]])
def test_an_address_with_a_secret_is_refused_without_repeating_it(callsheet, workspace, command):
    told = callsheet(*command, "s3://key:hunter2@bucket/customers.parquet", cwd=workspace, status=2).stderr
    assert "no secret in it" in told and "hunter2" not in told


def test_score_reads_the_encoding_that_it_is_told(callsheet, workspace):
    one = snapshot(workspace).head(1).with_columns(customer_id=pl.lit("Łódź-1"))
    (workspace / "one.csv").write_bytes(one.write_csv().encode("cp1250"))
    callsheet("score", "one.csv", "--out", "out.csv", "--encoding", "cp1250", cwd=workspace)
    assert pl.read_csv(workspace / "out.csv")["customer_id"].to_list() == ["Łódź-1"]


@pytest.mark.parametrize(
    "out", ["history.csv", "snapshots/../snapshots/2027-01-04.csv", "models/scores.parquet", "ledger/refusals.parquet"]
)
def test_score_writes_over_nothing_that_the_job_reads(workspace, out, monkeypatch):
    monkeypatch.chdir(workspace)
    (workspace / "ledger").mkdir()
    snapshot(workspace).write_csv(workspace / "other.csv")
    before = files_in(workspace)
    with pytest.raises(SettingsError, match="--out would write"):
        score(load_settings(workspace / "callsheet.toml"), "other.csv", Path(out), None, None)
    assert files_in(workspace) == before


@pytest.mark.parametrize("command", ["--help", "status", "models"])
def test_the_light_commands_load_no_heavy_library(callsheet, workspace, command):
    imports = callsheet(command, cwd=workspace, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "typer" in loaded and not loaded & {"polars", "sklearn", "scipy", "weasyprint"}
