"""Fits the models, stores them with their report, and makes them the current ones."""

import shutil
from collections.abc import Callable
from concurrent.futures import Executor
from datetime import date
from pathlib import Path

import polars as pl

from config.settings import Settings
from jobs.inputs.history import load_history
from jobs.inputs.pricing import load_pricing
from jobs.inputs.sources import open_customers
from jobs.learning.responses import study_past_experiment
from jobs.learning.workers import training_executor
from jobs.logs import log, progress
from jobs.pages import write_page
from jobs.store.files import publish_folder
from jobs.store.workspace import ModelCard, StoredModel, Workspace
from pipeline.core.arrays import Floats
from pipeline.core.columns import RISK
from pipeline.features.profiling.kinds import UNUSABLE
from pipeline.models.fitting.executors import IN_PROCESS
from pipeline.models.model import Model
from pipeline.models.recalibration import recalibrated
from pipeline.models.training import TRAINING_STEPS, Trained, train_model
from pipeline.policy.economics import typical_terms
from pipeline.report.model_report import model_html
from pipeline.report.model_summary import EVALUATION_STEPS, evaluate
from pipeline.report.pages import check_look
from pipeline.report.wording.columns import why_left_out
from pipeline.sources.names import quoted


def train(settings: Settings, as_of: date) -> StoredModel:
    workspace = Workspace(settings)
    check_look(settings)
    with workspace.lock(), training_executor(settings) as executor:
        stored = fit_and_store(workspace, as_of, report=True, executor=executor)
        workspace.use(stored.path.name)
    return stored


def fit_and_store(workspace: Workspace, as_of: date, *, report: bool, executor: Executor = IN_PROCESS) -> StoredModel:
    settings = workspace.settings
    with workspace.scratch() as scratch, progress("Training", TRAINING_STEPS + EVALUATION_STEPS + 2) as step:
        step("Reading the history")
        history = load_history(settings, scratch, as_of)
        for note in history.notes:
            log.warning("%s", note)
        for column in history.cleaning.bill_leaks:
            log.info("Left %r out of the bill model: %s", column.column, why_left_out(column))
        for column in history.cleaning.left_out:
            # These are named even where nobody watches, since leaving them out overrules the user's file.
            (log.info if column.reason in UNUSABLE and not column.leak else log.warning)(
                "Left out %r: %s", column.column, why_left_out(column)
            )
        stored = store_model(workspace, train_model(history, settings, as_of, step, executor), report, step, executor)
    facts = stored.facts
    kind = facts.kind.replace("_", " ")
    log.info("Trained model %s (%s) on %s customers.", facts.id, kind, f"{facts.history_rows:,}")
    log.info("Held-out AUC %.3f (%.3f to %.3f).", facts.baseline.value, facts.baseline.low, facts.baseline.high)
    if facts.rests_on:
        log.warning(
            "The model is near perfect. Check that %s were known before customers left.", quoted(facts.rests_on)
        )
    if report:
        log.info("Model report: %s", max(stored.path.glob("report.*")))
    return stored


def store_recalibrated(
    workspace: Workspace, stored: StoredModel, risks: Floats, level: float, as_of: date
) -> StoredModel:
    """`level` customers left for each that the model foresaw. `risks` are its risks for today's customers."""
    model, inputs = recalibrated(stored.model, pl.read_parquet(stored.inputs, glob=False), risks, level, as_of)
    with workspace.scratch() as scratch:
        staged = stage_model(model, inputs, scratch)
        if stored.experiment.exists():
            shutil.copyfile(stored.experiment, staged.experiment)
        return _publish(workspace, staged)


def store_model(
    workspace: Workspace,
    trained: Trained,
    report: bool,
    step: Callable[[str], None] = lambda _: None,
    executor: Executor = IN_PROCESS,
) -> StoredModel:
    """Stores a model without making it the current one. Its id comes from its content."""
    settings, model = workspace.settings, trained.model
    with workspace.scratch() as scratch:
        staged = stage_model(model, trained.inputs, scratch)
        if trained.experiment is not None:
            trained.experiment.write_parquet(staged.experiment)
            study_past_experiment(settings, staged)
        if report:
            pricing = load_pricing(settings, staged, lambda: open_customers(settings, None, scratch, model.trained_on))
            terms, loss = typical_terms(pricing, trained.frame.with_columns(trained.inputs[RISK]))
            evaluation = evaluate(trained, terms, loss, step, executor)
            step("Writing the report")
            if missing := write_page(staged.path / "report.html", model_html(model, evaluation, settings)):
                log.warning(missing.message)
        return _publish(workspace, staged)


def stage_model(model: Model, inputs: pl.DataFrame, scratch: Path) -> StoredModel:
    staged = StoredModel(scratch / model.id)
    staged.path.mkdir()
    (staged.path / "model.json").write_bytes(model.as_json(indent=None))
    (staged.path / "facts.json").write_bytes(ModelCard(facts=model.facts).as_json())
    inputs.write_parquet(staged.inputs)
    return staged


def _publish(workspace: Workspace, staged: StoredModel) -> StoredModel:
    target = workspace.new_models / staged.path.name
    if target.exists():
        for page in staged.path.glob("report.*"):
            page.replace(target / page.name)
    else:
        publish_folder(staged.path, target)
    return StoredModel(target)
