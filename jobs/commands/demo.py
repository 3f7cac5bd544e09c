"""`callsheet demo`: a workspace some months into its life, ending this week."""

from datetime import date, timedelta
from pathlib import Path

from jobs.commands.rehearsal import Rehearsal
from jobs.learning.training import train
from jobs.learning.workers import preload_training
from jobs.logs import log, progress
from pipeline.simulation.records import RecordedWorld
from pipeline.simulation.responses import THREE_OFFERS

_CUSTOMERS, _WEEKS, _SEED = 15_000, 22, 0
_SAVE_RATES = {name: THREE_OFFERS[name] for name in ("discount", "upgrade")}
_SETTINGS = """
[offers.discount]
cost = 12
incentive = "0.5 * monthly_bill"

[offers.upgrade]
cost = 12
incentive = 20
eligible = "plan <> 'Unlimited'"

[calling]
control_share = 0.2

[report]
company = "Example Mobile"
"""


def demo(folder: Path) -> None:
    today = date.today()
    start = today - timedelta(days=today.weekday(), weeks=_WEEKS - 1)
    world = RecordedWorld(_CUSTOMERS, _SEED, start, _SAVE_RATES)
    rehearsal = Rehearsal.begin(folder, world, _SETTINGS)
    log.info("A simulated carrier with %s customers, over %s weeks.", f"{_CUSTOMERS:,}", _WEEKS)
    preload_training(rehearsal.settings)
    rehearsal.export()
    train(rehearsal.settings, start)
    with progress("Rehearsing", _WEEKS - 1) as step:
        for _ in range(_WEEKS - 1):
            step(f"the week of {world.today}")
            rehearsal.next_week()
    week = rehearsal.next_week(pages=True)
    log.info("Health: %s", week.path / "drift.html")
    log.info("In this simulation the discount truly suits those who pay late, and the upgrade heavy users of data.")
    log.info(
        "Next: `callsheet status --config %s`, or `callsheet init FILE` on your own data.", folder / "callsheet.toml"
    )
