"""Events at size: the weekly run beside DuckDB with CatBoost, and a training table beside DuckDB and Featuretools."""

import argparse
import shutil
import sys
import tempfile
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import CALLSHEET, MONDAY, Cost, compile_bytecode, measure, median_of
from jobs.store.week import WeekFolder
from pipeline.core.weeks import week_name

PEERS = Path(__file__).parent / "peers"
WEEKS, LISTED_SHARE, TABLE_DATES = 78, 0.06, 12
KINDS = {"login": 0.8, "payment": 0.12, "ticket": 0.06, "failure": 0.02}
WRITTEN_BY_RUN = ("runs", "ledger")
SETTINGS = """
[data]
snapshots = "subscriptions.parquet"

[data.related.events]
path = "events/*.parquet"
date = "date"

[columns]
id = "id"
started = "started"
ended = "ended"
bill = "monthly_bill"

[costs]
offer = 0.01
lost_customer = 300

[calling]
capacity = {capacity}
"""


def write_export(folder: Path, subscriptions: int, events: int, text_ids: bool) -> None:
    """A file of events for each of WEEKS weeks, in the order of time. Most leavers go quiet and complain beforehand."""
    random, days = np.random.default_rng(0), 7 * WEEKS
    started = random.integers(-2 * days, days, subscriptions)
    ended = np.maximum(started, 0) + 1 + random.exponential(1_200, subscriptions).astype(int)
    unhappy_from = np.where(random.random(subscriptions) < 0.7, ended - random.integers(20, 150, subscriptions), ended)
    appetite, first = random.lognormal(0, 0.6, subscriptions), pl.lit(MONDAY - timedelta(days - 1))
    ids = pl.Series("id", 10_000_000 + 7 * random.permutation(subscriptions))
    ids = "cus_" + ids.cast(pl.String) if text_ids else ids

    def dated(numbers: np.ndarray) -> pl.Expr:
        return first + pl.duration(days=pl.lit(pl.Series(numbers)))

    pl.select(
        id=ids,
        plan=pl.Series(["basic", "plus"]).gather(random.integers(2, size=subscriptions)),
        monthly_bill=random.uniform(10, 60, subscriptions).round(2),
        started=dated(started),
        ended=pl.when(pl.Series(ended < days)).then(dated(ended)),
    ).write_parquet(folder / "subscriptions.parquet")

    def rates(day: int) -> np.ndarray:
        return appetite * ((started <= day) & (day + 6 <= ended)) * np.where(day >= unhappy_from, 0.5, 1)

    scale = events / sum(rates(day).sum() for day in range(0, days, 7))
    (folder / "events").mkdir()
    for day in range(0, days, 7):
        who = random.permutation(np.repeat(np.arange(subscriptions), random.poisson(scale * rates(day))))
        kinds = random.choice(len(KINDS), len(who), p=list(KINDS.values()))
        is_sour = (day >= unhappy_from[who]) & (random.random(len(who)) < 0.15)
        pl.select(
            id=ids.gather(who),
            date=dated(day + np.arange(len(who)) * 7 // len(who)),
            kind=pl.Series(list(KINDS)).gather(np.where(is_sour, 2 + kinds % 2, kinds)),
            amount=random.lognormal(2, 0.7, len(who)).round(2),
        ).write_parquet(folder / "events" / f"week-{day // 7:03}.parquet")


def report(name: str, cost: Cost, against: Cost) -> None:
    print(f"| {name} | {cost.seconds:.1f} | {cost.seconds / against.seconds:.2f} | {cost.gigabytes:.2f} |", flush=True)


def past_dates(count: int) -> list[date]:
    return [MONDAY - timedelta(90 + 23 * back) for back in reversed(range(count))]


def exported(root: Path, subscriptions: int, events: int, text_ids: bool) -> Path:
    """The folder of such an export. It is written unless an earlier try has left it there."""
    folder = root / f"{subscriptions}-{events}-{'text' if text_ids else 'numbers'}"
    if not folder.exists():
        unfinished = Path(tempfile.mkdtemp(dir=root))
        write_export(unfinished, subscriptions, events, text_ids)
        unfinished.rename(folder)
    for made in ("models", *WRITTEN_BY_RUN):
        shutil.rmtree(folder / made, ignore_errors=True)
    (folder / "callsheet.toml").write_text(SETTINGS.format(capacity=int(LISTED_SHARE * subscriptions)))
    return folder


def weekly(root: Path, options: argparse.Namespace) -> None:
    peer = options.peers, PEERS / "duckdb_catboost.py"
    run = CALLSHEET, "run", "--as-of", MONDAY
    folder = exported(root, options.subscriptions, options.events, options.text_ids)
    training = measure(CALLSHEET, "train", "--as-of", MONDAY, cwd=folder)
    ours = median_of(options.times, *run, cwd=folder, clear=WRITTEN_BY_RUN)
    summary = WeekFolder(folder / "runs" / week_name(MONDAY)).summary
    size = f"{summary.rows.scored:,} present customers, {options.events:,} events, {summary.list.calls:,} listed"
    report(f"`callsheet run`: {size}, {len(summary.model.inputs)} inputs", ours, ours)
    measure(*peer, "train", "peer.model", *past_dates(2), cwd=folder)
    theirs = median_of(options.times, *peer, "run", "peer.model", MONDAY, summary.list.calls, cwd=folder)
    report("DuckDB + CatBoost", theirs, ours)
    report("`callsheet train`", training, ours)

    tenth = exported(root, options.subscriptions, options.events // 10, options.text_ids)
    shutil.copytree(folder / "models", tenth / "models")
    accepting = ("--accept", "events-cut-off", "--accept", "events-unmatched")
    fewer = median_of(options.times, *run, *accepting, cwd=tenth, clear=WRITTEN_BY_RUN)
    report("`callsheet run`, a tenth of the events", fewer, ours)


def our_table(root: Path, options: argparse.Namespace, one_in: int) -> tuple[Path, Cost]:
    """Each program is a whole process that reads the Parquet files and writes the table."""
    events, script = options.events // one_in, Path(__file__).with_name("events_table.py")
    folder = exported(root, options.subscriptions // one_in, events, options.text_ids)
    ours = median_of(options.times, sys.executable, script, "a", *past_dates(TABLE_DATES), cwd=folder)
    report(
        f"Callsheet: {pl.read_ipc(folder / 'a').height:,} rows on {TABLE_DATES} dates, {events:,} events", ours, ours
    )
    return folder, ours


def table_beside_duckdb(root: Path, options: argparse.Namespace) -> None:
    folder, ours = our_table(root, options, one_in=10)
    peer = options.peers, PEERS / "duckdb_catboost.py", "table", "b", *past_dates(TABLE_DATES)
    report("DuckDB, once a date", median_of(options.times, *peer, cwd=folder), ours)


def table_beside_featuretools(root: Path, options: argparse.Namespace) -> None:
    folder, ours = our_table(root, options, options.featuretools_one_in)
    (tables := folder / "featuretools").mkdir(exist_ok=True)
    pl.read_ipc(folder / "a").select("id", "time").write_parquet(tables / "cutoffs.parquet")
    pl.read_parquet(folder / "events").write_parquet(tables / "events.parquet")
    peer = options.peers, PEERS / "featuretools_features.py", tables, "c", 30, 90
    report("Featuretools, one try", measure(*peer, cwd=folder), ours)


def main() -> None:
    parts = {"weekly": weekly, "table": table_beside_duckdb, "featuretools": table_beside_featuretools}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subscriptions", type=int, default=1_000_000)
    parser.add_argument("--events", type=int, default=100_000_000, help="DuckDB's training table has a tenth of both")
    parser.add_argument("--featuretools-one-in", type=int, default=400, help="and Featuretools' has one in so many")
    parser.add_argument("--text-ids", action="store_true", help="ids such as cus_10000007, in place of whole numbers")
    parser.add_argument("--times", type=int, default=3, help="tries of each program; the median counts")
    parser.add_argument("--parts", nargs="*", choices=list(parts), default=list(parts))
    parser.add_argument("--peers", default=sys.executable, help="a Python that has DuckDB, CatBoost and Featuretools")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the generated exports for the next try")
    options = parser.parse_args()
    compile_bytecode()
    print("| Program | Seconds | Against Callsheet | Peak GB |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as temporary:
        root = (options.keep or Path(temporary)).absolute()
        root.mkdir(exist_ok=True)
        for part in options.parts:
            parts[part](root, options)


if __name__ == "__main__":
    main()
