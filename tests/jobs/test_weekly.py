import stat
import subprocess

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from config.errors import SettingsError
from jobs.store.week import WeekFolder
from tests.conftest import COMMAND
from tests.weeks import add_source, calls, configure, decided, export, run, scores, snapshot, summary

RUN = ("run", "--as-of", "2027-01-04")


def test_a_run_is_quiet_and_publishes_a_private_week_whose_figures_agree(callsheet, workspace):
    done = callsheet(*RUN, cwd=workspace)
    week = WeekFolder(workspace / "runs" / "2027-W01")
    listed, scored, figures = calls(week), scores(week), summary(week)

    assert (done.stdout, done.stderr) == ("", "")
    assert (week.path / "report.pdf").read_bytes().startswith(b"%PDF")
    assert not [path for path in [week.path, *week.path.rglob("*")] if path.stat().st_mode & stat.S_IRWXO]
    stored = pl.scan_parquet(week.scores).collect_schema()
    assert (stored["customer_id"], stored["risk"], stored["decision"]) == (pl.String, pl.Float64, pl.String)
    assert listed.columns[:7] == ["rank", "customer_id", "risk", "expected_gain", "reason_1", "reason_2", "reason_3"]
    assert listed.columns[7:] == ["monthly_bill", "phone", "save_rate"]
    assert scored.columns == ["customer_id", "risk", "expected_bill", "expected_gain", "decision", "save_rate"]
    assert figures["rows"]["read"] == snapshot(workspace).height == 1000 + figures["rows"]["duplicates"]
    assert figures["rows"]["scored"] == scored["customer_id"].n_unique() == scored.height == 1000

    called = scored.filter(decision="call")
    assert listed["rank"].to_list() == list(range(1, called.height + 1))
    assert listed["expected_gain"].is_sorted(descending=True)
    assert set(listed["customer_id"]) == set(called["customer_id"])
    assert scored["expected_gain"].to_numpy() == pytest.approx(scored["risk"].to_numpy() * 0.3 * 300 - 40)
    assert figures["list"]["threshold"] == pytest.approx(40 / 90)
    assert figures["list"]["expected_gain"] == pytest.approx(called["expected_gain"].sum())
    assert figures["list"]["expected_saves"] == pytest.approx(0.3 * called["risk"].sum())
    assert figures["list"]["break_even_save_rate"] == pytest.approx(40 / (300 * called["risk"].mean()))
    assert max(plan["expected_gain"] for plan in figures["strategies"] + figures["sizes"]) == pytest.approx(
        figures["list"]["expected_gain"], abs=1
    )
    assert figures["auc"]["state"] == "waiting"

    assert "already published" in callsheet(*RUN, "--verbose", cwd=workspace).stdout
    assert summary(week) == figures


def test_redo_keeps_the_earlier_folder(workspace):
    first = summary(run(workspace))
    configure(workspace, "[calling]\ncapacity = 3")
    assert calls(run(workspace, redo=True)).height == 3
    assert summary(WeekFolder(workspace / "replaced" / "2027-W01.1")) == first


def test_a_dry_run_records_nothing_even_when_it_must_train(workspace):
    (workspace / "models").rename(workspace.parent / "elsewhere")
    assert calls(run(workspace, dry_run=True)).height
    assert not (workspace / "runs").exists()
    assert not (workspace / "models").exists()


@pytest.mark.parametrize("seed", range(2))
def test_row_order_changes_neither_list_nor_scores(workspace, seed):
    configure(workspace, "[calling]\ncapacity = 12")
    week = run(workspace)
    before = week.calling_list.read_text(), scores(week)
    export(workspace, snapshot(workspace).sample(fraction=1, shuffle=True, seed=seed))
    history = pl.read_csv(workspace / "history.csv", infer_schema=False)
    history.sample(fraction=1, shuffle=True, seed=seed).write_csv(workspace / "history.csv")
    (workspace / "models").rename(workspace.parent / "elsewhere")
    week = run(workspace, redo=True)
    assert week.calling_list.read_text() == before[0]
    assert_frame_equal(scores(week), before[1], check_row_order=False, check_exact=True)


def test_controls_share_the_cut_off_and_use_no_capacity(workspace):
    configure(workspace, "[costs]\noffer = 10\n[calling]\ncapacity = 50\ncontrol_share = 0.3")
    by_decision = scores(run(workspace)).partition_by("decision", as_dict=True)
    called, control, over = (by_decision[name,]["expected_gain"] for name in ("call", "control", "over_capacity"))
    assert called.len() == 50
    assert control.len() > 10
    assert over.max() <= called.min() <= control.min()


def test_customers_with_equal_gains_still_fill_the_list_exactly(workspace):
    configure(workspace, "[costs]\noffer = 0\n[calling]\ncapacity = 7")
    twins = pl.concat([snapshot(workspace).drop_nulls().head(1)] * 60)
    export(workspace, twins.with_columns(customer_id=pl.int_range(60).cast(pl.String)))
    assert calls(run(workspace)).height == 7


@pytest.mark.parametrize(
    ("setting", "because"), [("[costs]\noffer = 500", "no_call_pays"), ("[calling]\ncapacity = 0", "no_capacity")]
)
def test_an_empty_list_is_published_and_explained(workspace, setting, because):
    configure(workspace, setting)
    week = run(workspace, pages=True)
    assert calls(week).height == 0
    assert (week.summary.list.empty_because, week.summary.list.threshold <= 1) == (because, True)


def test_a_loss_per_customer_ranks_by_money_and_survives_a_blank_bill(workspace):
    configure(workspace, '[costs]\nlost_customer = "10 * monthly_bill"')
    customers = snapshot(workspace).unique("customer_id", keep="last", maintain_order=True).head(200)
    bills = [None, *(str(20 + at / 4) for at in range(1, 200))]
    export(workspace, customers.with_columns(monthly_bill=pl.Series(bills)))
    scored = scores(run(workspace)).with_columns(bill=pl.Series(bills).cast(pl.Float64))
    expected = scored["risk"] * 0.3 * 10 * scored["bill"].fill_null(scored["expected_bill"]) - 40
    assert scored["expected_gain"].to_numpy() == pytest.approx(expected.to_numpy())


def test_the_loss_may_use_remaining_months_and_a_column_that_no_model_reads(workspace):
    configure(workspace, '[costs]\nlost_customer = "margin * remaining_months"')
    export(workspace, snapshot(workspace).with_columns(margin=pl.when(pl.int_range(pl.len()) > 5).then(10)))
    scored = scores(run(workspace))
    months = (scored["expected_gain"] + 40) / (scored["risk"] * 0.3 * 10)
    assert months.is_between(1, 36).all()


def test_a_loss_formula_with_an_unknown_column_is_a_settings_error(workspace):
    configure(workspace, '[costs]\nlost_customer = "10 * monthly_bil"')
    with pytest.raises(SettingsError, match="Did you mean 'monthly_bill'"):
        run(workspace)


def test_ids_stay_as_typed_and_only_the_refuser_is_withheld(workspace):
    configure(workspace, "[costs]\noffer = 0\n[calling]\ncontrol_share = 0")
    add_source(workspace, 'do_not_call = "refused.csv"')
    (workspace / "refused.csv").write_text("customer_id\n007\n")
    export(workspace, snapshot(workspace).drop_nulls().head(3).with_columns(customer_id=pl.Series(["007", "07", "7"])))
    week = run(workspace)
    assert decided(week, "do_not_call") == {"007"}
    assert set(calls(week)["customer_id"]) == {"07", "7"}


def test_the_last_row_of_an_id_is_scored_and_the_other_is_reported(workspace):
    rows = snapshot(workspace).unique("customer_id", maintain_order=True).head(50)
    export(workspace, rows)
    before = scores(run(workspace))
    export(workspace, pl.concat([rows, rows[7].with_columns(customer_id=pl.lit(rows["customer_id"][2]))]))
    week = run(workspace, redo=True)
    assert scores(week).filter(customer_id=rows["customer_id"][2])["risk"].item() == before["risk"][7]
    rejected = pl.read_csv(week.path / "rejected.csv").filter(pl.col("column").is_null())
    assert rejected.select("line", "customer_id").rows() == [(4, rows["customer_id"][2])]


def test_a_file_that_is_also_the_history_gets_held_out_risks_and_lists_no_leaver(workspace):
    (workspace / "snapshots" / "2027-01-04.csv").write_bytes((workspace / "history.csv").read_bytes())
    week = run(workspace)
    [inputs] = workspace.glob("models/*/inputs.parquet")
    assert sorted(scores(week)["risk"]) == pytest.approx(sorted(pl.read_parquet(inputs)["__risk"]))
    assert decided(week, "left") == set(snapshot(workspace).filter(churned="1")["customer_id"])
    assert week.summary.auc.state == "waiting"


def test_an_overcharged_customer_tops_the_bill_review(workspace):
    rows = snapshot(workspace).unique("customer_id", maintain_order=True).drop_nulls()
    bills = rows["monthly_bill"].cast(pl.Float64)
    export(
        workspace,
        rows.filter(bills.is_between(5, 100)).with_columns(
            pl.col("monthly_bill").cast(pl.Float64) + (pl.int_range(pl.len()) == 0) * 70
        ),
    )
    week = run(workspace)
    review = pl.read_csv(week.path / "bill_review.csv")
    assert review["customer_id"][0] == snapshot(workspace)["customer_id"][0]
    assert review["difference"].clip(0).sum() == pytest.approx(week.summary.bills.over_total, abs=0.5)


def test_a_heavy_user_whose_usage_is_blank_is_not_taken_for_overcharged(workspace):
    rows = snapshot(workspace).unique("customer_id", maintain_order=True).drop_nulls()
    export(workspace, rows.with_columns(data_gb=pl.when(pl.col("data_gb").cast(pl.Float64) < 12).then("data_gb")))
    review = pl.read_csv(run(workspace).path / "bill_review.csv")
    heavy = rows.filter(pl.col("data_gb").cast(pl.Float64) >= 12)
    assert heavy.height > 100 and not set(review["customer_id"]) & set(heavy["customer_id"])


def test_a_formula_in_a_cell_stays_text_and_a_phone_stays_a_phone(workspace):
    configure(workspace, "[costs]\noffer = 0\n[calling]\ncontrol_share = 0")
    phones = ["=1+1", "+56 9 1234-5678", "-2+cmd|x", "@SUM(A1)"]
    export(
        workspace, snapshot(workspace).drop_nulls().unique("customer_id").head(4).with_columns(phone=pl.Series(phones))
    )
    assert set(calls(run(workspace))["phone"]) == {"'=1+1", "+56 9 1234-5678", "'-2+cmd|x", "'@SUM(A1)"}


def test_a_model_that_no_longer_follows_the_settings_is_replaced(workspace):
    assert "age" in run(workspace).summary.model.inputs
    file = workspace / "callsheet.toml"
    file.write_text(file.read_text().replace("[columns]\n", '[columns]\nignore = ["age"]\n'))
    assert "age" not in run(workspace, week=1).summary.model.inputs
    file.write_text(file.read_text().replace('["phone"]', '["phone", "region"]'))
    week = run(workspace, week=2)
    assert "region" not in week.summary.model.inputs
    (workspace / "history.csv").unlink()
    file.write_text(file.read_text().replace('"region"]', '"region", "age", "monthly_bill"]'))
    assert calls(run(workspace, week=20)).columns[7:] == ["monthly_bill", "phone", "region", "age", "save_rate"]


def test_a_missing_snapshot_is_an_error_and_publishes_nothing(callsheet, workspace):
    (workspace / "snapshots" / "2027-01-04.csv").unlink()
    assert "snapshots" in callsheet(*RUN, cwd=workspace, status=1).stderr
    assert not (workspace / "runs").exists()


def test_without_pango_the_list_and_the_html_are_published_with_an_alert(callsheet, workspace, tmp_path):
    (tmp_path / "weasyprint.py").write_text("raise OSError('cannot load library libpango-1.0-0')")
    done = callsheet(*RUN, cwd=workspace, env={"PYTHONPATH": str(tmp_path)})
    week = WeekFolder(workspace / "runs" / "2027-W01")
    assert "pango" in done.stderr.lower()
    assert [alert.kind for alert in week.summary.alerts] == ["pdf_unavailable"]
    assert calls(week).height
    assert [path.name for path in week.path.glob("report.*")] == ["report.html"]


def test_a_run_needs_no_standard_output_and_imports_nothing_from_its_folder(workspace):
    for module in ("select", "signal", "multiprocessing"):
        (workspace / f"{module}.py").write_text("open('imported', 'w')")
    done = subprocess.run(["sh", "-c", '"$@" >&-', "sh", COMMAND, *RUN], cwd=workspace, capture_output=True)
    assert (done.returncode, done.stderr, (workspace / "imported").exists()) == (0, b"", False)
    assert (workspace / "runs" / "2027-W01" / "report.pdf").exists()
