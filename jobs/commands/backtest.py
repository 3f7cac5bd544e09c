"""`callsheet backtest`: trains and scores as of several past dates, and reports what then happened."""

from concurrent.futures import Executor
from datetime import date
from pathlib import Path

import polars as pl

from config.errors import InputError
from config.settings import Settings
from jobs.inputs.customers import customers_for
from jobs.inputs.history import load_history
from jobs.inputs.outcomes import open_cancellations
from jobs.inputs.past_outcomes import PastOutcomes, read_past_outcomes
from jobs.inputs.pricing import load_pricing
from jobs.learning.training import stage_model
from jobs.learning.workers import preload_training, training_executor
from jobs.logs import log, progress
from jobs.pages import write_page
from jobs.store.files import publish_folder
from jobs.store.workspace import Workspace
from pipeline.core.columns import KEY
from pipeline.features.cleaning import Cleaner
from pipeline.models.predictor import Predictor
from pipeline.models.training import fit_model
from pipeline.monitoring.backtest import PastList, calls_made, judge
from pipeline.report.backtest_report import Backtest, backtest_html
from pipeline.report.pages import check_look


def backtest(settings: Settings, as_of: date, dates: int) -> Path:
    """It stores no model and no week. The report appears whole, by one rename."""
    workspace, target = Workspace(settings), settings.folder / "backtests" / as_of.isoformat()
    check_look(settings)
    preload_training(settings)
    with workspace.lock(), workspace.scratch() as scratch:
        lists = _past_lists(workspace, read_past_outcomes(settings, scratch, as_of), dates)
        found = Backtest(as_of=as_of, horizon_days=settings.model.horizon_days, lists=tuple(reversed(lists)))
        staged = scratch / "backtest"
        staged.mkdir()
        (staged / "backtest.json").write_bytes(found.as_json())
        if missing := write_page(staged / "report.html", backtest_html(found, settings)):
            log.warning(missing.message)
        publish_folder(staged, target, keep_earlier_in=scratch / "earlier")
    for one in found.lists:
        log.info(
            "%s: AUC %.3f; %.0f leavers foreseen, and %d left.",
            one.day,
            one.auc.value,
            one.expected_leavers,
            one.leavers,
        )
    log.info("Backtest: %s", max(target.glob("report.*")))
    return target


def _past_lists(workspace: Workspace, outcomes: PastOutcomes, dates: int) -> list[PastList]:
    """Newest first, for as far back as there was enough history to learn from."""
    days, lists = outcomes.days[:dates], list[PastList]()
    with progress("Backtest", len(days)) as step, training_executor(workspace.settings) as executor:
        for day in days:
            step(f"Training and scoring as of {day}")
            try:
                with workspace.scratch() as scratch:
                    lists.append(_past_list(workspace.settings, outcomes, scratch, day, executor))
            except InputError as fault:
                if not lists:
                    why = f"A backtest trains as of {day}, the last date whose outcomes are known. As of then: {fault}"
                    raise InputError(why) from None
                log.info("The backtest goes back no further than %s. As of %s: %s", lists[-1].day, day, fault)
                break
    return lists


def _past_list(settings: Settings, outcomes: PastOutcomes, scratch: Path, day: date, executor: Executor) -> PastList:
    """The model is the one that `train` would have fitted. It ranks every line, as if nobody had refused calls."""
    fitted = fit_model(load_history(settings, scratch, day), settings, day, lambda _: None, executor)
    stored, predictor = stage_model(fitted.model.named(), fitted.inputs, scratch), Predictor(fitted.model)
    customers = customers_for(fitted.model.cleaning, settings, scratch, day, None)
    pricing = load_pricing(settings, stored, lambda: customers)
    formulas = pricing.formulas
    cleaner = Cleaner(
        fitted.model.cleaning, settings.columns, customers, numbers=formulas.numbers, texts=formulas.texts
    )
    rows = pl.concat(predictor.predict(cleaner.clean(partition).frame) for partition in customers.partitions)
    rows = outcomes.after(day, rows.unique(KEY, keep="last").sort(KEY), open_cancellations(settings, scratch, day))
    if rows.is_empty():
        raise InputError(f"{customers.name} shows no customers on that day.")
    return judge(day, rows, fitted.frame, fitted.model.cleaning, calls_made(rows, pricing, settings.calling))
