"""`callsheet score`: any file through the current model, changing no state."""

import glob
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import polars as pl

from config.data import Source
from config.errors import SettingsError
from config.loading import typed_source
from config.settings import Settings
from jobs.inputs.customers import customers_for
from jobs.inputs.pricing import load_pricing
from jobs.inputs.sources import open_customers, open_source
from jobs.learning.responses import current_response
from jobs.logs import log
from jobs.store.files import plain_disk_faults
from jobs.store.ledger import ledger_folder
from jobs.store.workspace import StoredModel, Workspace
from jobs.workers.executors import local_workers
from pipeline.core.columns import EXPECTED_BILL, GAIN, ID, LINE, OFFER, RISK, SAVE_RATE
from pipeline.core.spreadsheets import write_csv
from pipeline.engine.broadcast import Broadcast
from pipeline.engine.spill import SpillStore
from pipeline.features.cleaning import Cleaner
from pipeline.models.predictor import Predictor
from pipeline.models.response.responder import Responder
from pipeline.policy.accounts import value_single_lines
from pipeline.policy.assignment import assign_offers
from pipeline.policy.offers import Pricing
from pipeline.sources.names import find_column
from pipeline.sources.table import Partition, Rows, Table

_BATCH = 16


@dataclass(frozen=True)
class _Scoring:
    cleaner: Cleaner
    predictor: Predictor
    responder: Responder
    pricing: Pricing | None = None
    """Only where there are several offers to choose among."""


@plain_disk_faults()
def score(settings: Settings, file: str, out: Path, sheet: str | None, encoding: str | None) -> None:
    _check_out(out, file, settings)
    workspace = Workspace(settings)
    stored = workspace.required_model()
    predictor = stored.predictor
    source = typed_source(file if "://" in file else str(Path(file).absolute()), sheet=sheet, encoding=encoding)
    with tempfile.TemporaryDirectory(prefix=".callsheet-", dir=out.parent) as folder:
        export = open_source(source, settings, Path(folder))
        day = max(settings.today(), predictor.model.trained_on, export.dated or date.min)
        table = customers_for(predictor.model.cleaning, settings, Path(folder), day, None, file=export)
        scoring = _prepare(workspace, stored, table, lambda: open_customers(settings, None, Path(folder), day))
        faults: list[pl.DataFrame] = []

        def frames() -> Iterator[pl.DataFrame]:
            with local_workers(len(table.partitions), settings.machine.workers) as executors:
                workers = Broadcast(scoring, SpillStore(folder), executors)
                # A batch at a time, so that results do not pile up while the file is written.
                for start in range(0, len(table.partitions), _BATCH):
                    for rows in workers.map(_score_partition, table.partitions[start : start + _BATCH]):
                        faults.append(rows.faults)
                        yield rows.frame

        unfinished = Path(folder) / "scores"
        (write_csv if out.suffix.lower() == ".csv" else _write_parquet)(unfinished, frames())
        unfinished.replace(out)
    for column, cause, cases, line in _by_cause(pl.concat(faults)).iter_rows():
        what = f"cells of {column!r} set aside" if column else "rows not scored"
        log.warning("%s %s, the first on line %s: %s.", f"{cases:,}", what, line, cause)
    log.info("Scores: %s", out)


def _check_out(out: Path, file: str, settings: Settings) -> None:
    if out.suffix.lower() not in (".csv", ".parquet"):
        raise SettingsError(f"--out must end in .csv or .parquet, and {out.name} does not.")
    if not out.parent.is_dir():
        raise SettingsError(f"--out: there is no folder {out.parent}.")
    workspace, folder = Workspace(settings), settings.folder
    own = [workspace.runs, workspace.models, workspace.replaced, ledger_folder(workspace), workspace.private]
    own += [folder / name for name in ("deliveries", settings.calling.results)]
    kept = {Path(file): "the file to be scored"} | {path: f"the workspace's {path.name}/" for path in own}
    for name, source in [*settings.data, *((f"related.{name}", one) for name, one in settings.data.related.items())]:
        if isinstance(source, Source):
            pattern = str(Path(source.local_path).expanduser())
            found = [pattern, *glob.glob(pattern, root_dir=folder, recursive=True)]  # noqa: PTH207
            kept |= {folder / path: f"data.{name}" for path in found}
    for path, what in kept.items():
        if out.resolve().is_relative_to(path.resolve()):
            raise SettingsError(f"--out would write over or into {what}. Choose another place.")


def _prepare(workspace: Workspace, stored: StoredModel, file: Table, open_snapshot: Callable[[], Table]) -> _Scoring:
    """Costs matter only in choosing among offers. A number that only they read and the file lacks is its median."""
    settings, cleaning = workspace.settings, stored.model.cleaning
    responder = Responder(current_response(workspace, stored))
    if len(settings.save_rates) == 1:
        return _Scoring(Cleaner(cleaning, settings.columns, file, scoring_only=True), stored.predictor, responder)
    try:
        pricing = load_pricing(settings, stored, lambda: file, responder.response)
    except SettingsError:
        pricing = load_pricing(settings, stored, open_snapshot, responder.response)
    numbers = [name for name in pricing.formulas.numbers if find_column(file.columns, name)]
    texts = {name: column for name, column in pricing.formulas.texts.items() if find_column(file.columns, column)}
    cleaner = Cleaner(cleaning, settings.columns, file, numbers=numbers, texts=texts, scoring_only=True)
    return _Scoring(cleaner, stored.predictor, responder, pricing)


def _score_partition(scoring: _Scoring, partition: Partition) -> Rows:
    rows, bills, pricing = scoring.cleaner.clean(partition), scoring.predictor.model.bills, scoring.pricing
    frame = scoring.predictor.predict(rows.frame)
    expected = frame[EXPECTED_BILL]
    low, high = map(pl.Series, bills.interval(expected.to_numpy())) if bills else (expected, expected)
    scores = frame.select(customer_id=ID, risk=RISK, expected_bill=EXPECTED_BILL, bill_low=low, bill_high=high)
    if pricing is None:
        (save_rates,) = scoring.responder.save_rates(frame).values()
        return Rows(scores.with_columns(save_rate=save_rates), rows.faults)
    assigned = assign_offers(value_single_lines(pricing.price_offers(frame), pricing.offers), pricing.offers, None)
    has_offer = pl.when(pl.col(GAIN).is_not_null())
    best = assigned.select(save_rate=has_offer.then(SAVE_RATE), offer=has_offer.then(OFFER).cast(pl.String))
    return Rows(scores.hstack(best), rows.faults)


def _write_parquet(path: Path, frames: Iterator[pl.DataFrame]) -> None:
    """By way of parts on disk, so that memory does not grow with the file."""
    parts: list[Path] = []
    for frame in frames:
        parts.append(path.with_name(f"{len(parts)}.arrow"))
        frame.write_ipc(parts[-1])
    pl.scan_ipc(parts, glob=False).sink_parquet(path, compression="lz4")


def _by_cause(faults: pl.DataFrame) -> pl.DataFrame:
    return faults.group_by("column", "cause", maintain_order=True).agg(pl.len(), pl.col(LINE).first())
