"""Runs the real weekly job against a simulated carrier, in a workspace of its own."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from config.errors import SettingsError
from config.loading import load_settings
from config.settings import Settings
from jobs.store.week import WeekFolder
from jobs.weekly import Options, run_week
from pipeline.core.columns import COST, INCENTIVE, KEY, LOSS
from pipeline.core.keys import id_keys
from pipeline.core.metrics import auc
from pipeline.monitoring.selections import selected_lines
from pipeline.simulation.records import RecordedWorld
from pipeline.simulation.world import SaveRates, World

_HEADING = "# A simulated carrier: no customer here is real.\n"
_LABELLED = """
[data]
snapshots = "snapshots/*.csv"
history = "history.csv"
cancellations = "cancellations.csv"

[columns]
id = "customer_id"
churned = "churned"
tenure = "tenure_months"
"""
_RECORDED = """
[data]
snapshots = "subscriptions.csv"

[data.related.tickets]
path = "tickets.csv"
date = "date"

[data.related.payments]
path = "payments.csv"
date = "date"

[columns]
id = "customer_id"
started = "signed_up"
ended = "cancelled_on"
"""
_SHARED = """\
bill = "monthly_bill"
show = ["phone"]
valid = { age = [18, 100], monthly_bill = [0, 300] }

[costs]
currency = "USD"
offer = 35
lost_customer = "12 * monthly_bill"
save_rate = 0.3
"""


def offer_tables(save_rates: SaveRates) -> str:
    """Settings for a world's named offers, if it has any. All cost the same, and are believed to work alike."""
    return "".join(f"\n[offers.{name}]\n" for name in save_rates if name) if isinstance(save_rates, Mapping) else ""


_MARK = ".simulated"
"""A copy of the settings as they were written. While they match, the workspace holds nothing that is real."""
_OWN_FILES = ("history.csv", "cancellations.csv", "subscriptions.csv", "tickets.csv", "payments.csv")
_OWN_FOLDERS = ("backtests", "snapshots", "runs", "replaced", "dry-run", "models", "deliveries", ".callsheet")


@dataclass(frozen=True)
class Rehearsal:
    world: World
    settings: Settings

    @classmethod
    def begin(cls, folder: Path, world: World, more_settings: str = "") -> Rehearsal:
        """Replaces an earlier rehearsal in `folder`, and refuses any other folder that is not empty."""
        config, mark = folder / "callsheet.toml", folder / _MARK
        is_own = mark.is_file() and config.is_file() and mark.read_bytes() == config.read_bytes()
        if not is_own and folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            what = "a simulation whose settings were edited" if mark.exists() else "files that are not a simulation's"
            raise SettingsError(f"{folder} holds {what}. Name a new or empty folder, or remove this one.")
        for name in _OWN_FOLDERS:
            shutil.rmtree(folder / name, ignore_errors=True)
        for name in _OWN_FILES:
            (folder / name).unlink(missing_ok=True)
        folder.mkdir(parents=True, exist_ok=True)
        sources = _RECORDED if isinstance(world, RecordedWorld) else _LABELLED
        for file in (mark, config):
            file.write_text(_HEADING + sources + _SHARED + more_settings, encoding="utf-8")
        if not isinstance(world, RecordedWorld):
            (folder / "snapshots").mkdir()
            world.history.write_csv(folder / "history.csv")
        return cls(world, load_settings(config))

    def export(self) -> None:
        """Writes today's files, and removes last week's snapshot."""
        folder = self.settings.folder
        if isinstance(self.world, RecordedWorld):
            for name, rows in {"subscriptions": self.world.snapshot(), **self.world.events()}.items():
                rows.write_csv(folder / f"{name}.csv")
            return
        for old in (folder / "snapshots").glob("*.csv"):
            old.unlink()
        self.world.snapshot().write_csv(folder / "snapshots" / f"{self.world.today}.csv")
        self.world.cancellations().write_csv(folder / "cancellations.csv")

    def run(self, *, pages: bool = False) -> WeekFolder:
        """Runs today's job on the files as they stand, and makes the calls on its list."""
        week = run_week(self.settings, Options(self.world.today, pages=pages)).week
        calls = pl.read_csv(week.calling_list, infer_schema=False, glob=False)
        self.world.call(calls["customer_id"], calls["offer"] if self.settings.offers else None)
        return week

    def next_week(self, *, pages: bool = False) -> WeekFolder:
        """Exports, runs and calls, and then lets a week pass."""
        self.export()
        week = self.run(pages=pages)
        self.world.live_a_week()
        return week

    def true_gain(self, week: WeekFolder) -> float:
        """What the week's calls can be expected to earn, by the true risks and save rates."""
        calls = self.world.calls.filter(pl.col("day") == week.state.as_of)
        lines = selected_lines(week).join(calls.with_columns(pl.Series(KEY, id_keys(calls["customer_id"]))), on=KEY)
        risk, kept = pl.col("true_risk"), pl.col("true_risk") * pl.col("true_save_rate")
        return float(
            lines.select((kept * pl.col(LOSS) - pl.col(COST) - (1 - risk + kept) * pl.col(INCENTIVE)).sum()).item()
        )

    def true_auc(self, week: WeekFolder) -> float:
        """The AUC that a matured week's scores would have had if nobody had been called."""
        scores = pl.concat(pl.read_parquet(part, glob=False) for part in sorted(week.scores.iterdir()))
        truth = self.world.without_calls(scores, week.state.as_of)
        return auc(truth["risk"].to_numpy(), truth["left"].to_numpy())
