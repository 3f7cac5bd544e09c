"""Runs the real weekly job for 39 weeks while it learns who responds, and counts what its calls earn in the last 13.

python -m benchmarks.response_weeks [--worlds 2] [--first-seed 3000] [--customers 30000] [--kinds mixed right]

About 8% of customers leave in a quarter, and the history is the whole base a quarter earlier. The job starts from a
save rate of 0.3. Earnings are true risk × true save rate × loss − cost, so controls and exploring count against it.
The knowing caller has the true risks and save rates and the same cool-down, and holds nobody out.
"""

import argparse
import copy
import logging
import multiprocessing
import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks.weeks import DRIFT
from jobs.commands.rehearsal import Rehearsal, offer_tables
from jobs.commands.simulate import START
from jobs.learning.model_choice import model_for_week
from jobs.logs import log
from jobs.store.workspace import Workspace
from pipeline.simulation.carrier import HORIZON_DAYS
from pipeline.simulation.responses import MIXED, THREE_OFFERS
from pipeline.simulation.world import SaveRates, Scenario, World

WEEKS, PACE, COST, MONTHS_LOST = 39, 0.6, 35, 12
KINDS = ("mixed", "right", "weak", "three")
LAST_QUARTER = pl.col("day") >= START + timedelta(weeks=26)
GAIN = pl.col("true_risk") * pl.col("true_save_rate") * pl.col("loss") - COST


@dataclass(frozen=True)
class Outcome:
    earned: float
    covered: bool | None
    """Whether the last measured net result's interval held the truth."""
    alarms: int


def losses(world: World) -> pl.DataFrame:
    bills = world.snapshot().unique("customer_id")
    return bills.select("customer_id", loss=MONTHS_LOST * pl.col("monthly_bill").abs(), day=world.today)


def begun(base: World, save_rate: SaveRates) -> World:
    world = copy.deepcopy(base)
    world.scenario = Scenario("", save_rate)
    return world


def knowing_caller(base: World, save_rate: SaveRates) -> float:
    world, earned = begun(base, save_rate), []
    for _ in range(WEEKS):
        options = world.true_save_rates().join(losses(world), on="customer_id").filter(GAIN > 0)
        if world.calls.height:
            cooling = world.calls.filter(pl.col("day") > world.today - timedelta(HORIZON_DAYS))
            options = options.join(cooling, on="customer_id", how="anti")
        calls = options.sort(GAIN, "offer").unique("customer_id", keep="last")
        world.call(calls["customer_id"], calls["offer"])
        earned.append(calls.filter(LAST_QUARTER).select(GAIN.sum()).item())
        world.live_a_week()
    return sum(earned)


def real_job(trained: Rehearsal, save_rate: SaveRates, more_settings: str = "") -> Outcome:
    world, bills, alarms = begun(trained.world, save_rate), [], 0
    with tempfile.TemporaryDirectory() as folder:
        rehearsal = Rehearsal.begin(Path(folder), world, more_settings + offer_tables(save_rate))
        shutil.copytree(trained.settings.folder / "models", Path(folder, "models"))
        for _ in range(WEEKS):
            bills.append(losses(world))
            summary = rehearsal.next_week().summary
            alarms += any(alert.kind in DRIFT for alert in summary.alerts)
        settled, campaign = Workspace(rehearsal.settings).weeks()[-1].state.progress.settled, summary.campaign
    calls = world.truly_kept().join(pl.concat(bills), on=["customer_id", "day"])
    true_net = calls.filter(pl.col("day") <= max(settled)).select((pl.col("kept") * pl.col("loss") - COST).sum()).item()
    covered = None if campaign.net is None else campaign.net_low <= true_net <= campaign.net_high
    outcome = Outcome(calls.filter(LAST_QUARTER).select(GAIN.sum()).item(), covered, alarms)
    print(outcome, flush=True)
    return outcome


def live_world(seed: int, customers: int, kinds: Sequence[str]) -> dict[str, tuple[Outcome, float]]:
    """For each kind of world: what the job did, and the earnings that it is set against."""
    log.setLevel(logging.ERROR)
    base, results = World(customers, seed, START, 0.3, pace=PACE, history_rows=customers), {}
    with tempfile.TemporaryDirectory() as folder:
        trained = Rehearsal.begin(Path(folder), base)
        trained.export()
        with (workspace := Workspace(trained.settings)).lock():
            model_for_week(workspace, START, report=False)
        if "mixed" in kinds:
            ours, theirs = real_job(trained, {"": MIXED}), knowing_caller(base, {"": MIXED})
            results["Responses differ; against the knowing caller"] = ours, theirs
        if "right" in kinds:
            ours, theirs = real_job(trained, 0.3), knowing_caller(base, 0.3)
            results["The belief is right; against the knowing caller"] = ours, theirs
        if "weak" in kinds:
            ours, theirs = real_job(trained, 0.1), real_job(trained, 0.1, "learn = false\n").earned
            results["Weak offer; against learn = false"] = ours, theirs
        if "three" in kinds:
            alone = {name: knowing_caller(base, {name: rate}) for name, rate in THREE_OFFERS.items()}
            best = max(alone, key=alone.__getitem__)
            ours, theirs = real_job(trained, THREE_OFFERS), real_job(trained, {best: THREE_OFFERS[best]}).earned
            results["Three offers; against a knowing caller's best one"] = ours, alone[best]
            results["Three offers; against the job with that one alone"] = ours, theirs
    return results


def report(worlds: list[Mapping[str, tuple[Outcome, float]]]) -> str:
    lines = []
    for name in worlds[0]:
        pairs = [(world[name][0].earned, world[name][1]) for world in worlds]
        ours, theirs = (sum(figures) / len(worlds) for figures in zip(*pairs, strict=True))
        each = ", ".join(f"{one / other:.0%}" for one, other in pairs)
        lines.append(f"{name:<52}{ours:>9,.0f} of {theirs:>9,.0f}: {ours / theirs:.0%} ({each})")
    outcomes = {outcome for world in worlds for outcome, _ in world.values()}
    covered = [outcome.covered for outcome in outcomes if outcome.covered is not None]
    lines.append(f"The net result's interval covers the truth in {sum(covered)} of {len(covered)} campaigns")
    lines.append(f"Runs with a drift alert: {sum(outcome.alarms for outcome in outcomes)} of {WEEKS * len(outcomes)}")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--worlds", type=int, default=2)
    parser.add_argument("--first-seed", type=int, default=3000)
    parser.add_argument("--customers", type=int, default=30_000)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--processes", type=int, default=2)
    given, worlds = parser.parse_args(), []
    os.environ.update(POLARS_MAX_THREADS="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    seeds = range(given.first_seed, given.first_seed + given.worlds)
    with multiprocessing.get_context("spawn").Pool(given.processes) as pool:
        for world in pool.imap(partial(live_world, customers=given.customers, kinds=given.kinds), seeds):
            worlds.append(world)
            print(f"\nAfter {len(worlds)} of {given.worlds} worlds:\n{report(worlds)}", flush=True)


if __name__ == "__main__":
    main()
