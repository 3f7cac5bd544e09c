"""Small helpers for tests that work with a workspace."""

import json
from datetime import date, timedelta

import polars as pl

from config.loading import load_settings
from jobs.weekly import Options, run_week

MONDAY = date(2027, 1, 4)


def run(workspace, week=0, **options):
    """The weekly job in this process, which is quicker than the command, on the week so many after the first."""
    options = {"pages": False, "accept": ("stale", "repeated")} | options
    return run_week(
        load_settings(workspace / "callsheet.toml"), Options(MONDAY + timedelta(weeks=week), **options)
    ).week


def configure(workspace, text):
    file = workspace / "callsheet.toml"
    file.write_text(f"{file.read_text()}\n{text}\n")


def add_source(workspace, line):
    file = workspace / "callsheet.toml"
    file.write_text(file.read_text().replace("[data]\n", f"[data]\n{line}\n"))


def snapshot(workspace):
    return pl.read_csv(workspace / "snapshots" / f"{MONDAY}.csv", infer_schema=False)


def export(workspace, frame):
    frame.write_csv(workspace / "snapshots" / f"{MONDAY}.csv")


def scores(week):
    return pl.read_parquet(week.scores)


def decided(week, decision):
    return set(scores(week).filter(decision=decision)["customer_id"])


def calls(week):
    return pl.read_csv(week.calling_list, schema_overrides={"customer_id": pl.String, "phone": pl.String})


def summary(week):
    return json.loads((week.path / "summary.json").read_text())
