"""Which save rates are used: learned ones, or those that the settings hold or go back to."""

from collections.abc import Sequence
from datetime import date, timedelta

import polars as pl

from config.errors import SettingsError
from config.settings import Settings
from jobs.store.workspace import StoredModel, Workspace
from pipeline.core.columns import RISK
from pipeline.core.messages import Message, message
from pipeline.core.week_files import WeekFiles
from pipeline.models.response.learning import learn_response
from pipeline.models.response.model import Response
from pipeline.models.response.past_experiment import Study, as_experiment, unbalanced_input
from pipeline.monitoring.experiment_weeks import with_inputs
from pipeline.monitoring.stored_weeks import read

RESPONSE = "response.json"
"""The save rates that a week's list used."""
STUDY = "experiment.json"
"""Beside a model: what its history's experiment showed."""


def last_response(weeks: Sequence[WeekFiles]) -> Response | None:
    path = weeks[-1].path / RESPONSE if weeks else None
    return Response.read(path) if path and path.exists() else None


def held_response(workspace: Workspace) -> Response | None:
    """What the settings put in place of learning, if anything."""
    settings, week = workspace.settings, workspace.settings.costs.response
    if not settings.costs.learn:
        return Response.assumed(settings.save_rates)
    if week in ("personal", "common"):
        return None
    if not (workspace.runs / week / RESPONSE).exists():
        raise SettingsError(f"costs.response names {week}, and runs/{week} holds no learned save rates to go back to.")
    return Response.read(workspace.runs / week / RESPONSE).for_offers(settings.save_rates)


def current_response(workspace: Workspace, stored: StoredModel) -> Response:
    """For use outside the weekly job: the last list's save rates, or before any list what the history shows."""
    settings = workspace.settings
    if held := held_response(workspace):
        return held
    if last := last_response(workspace.weeks()):
        return last.for_offers(settings.save_rates, personal=settings.costs.response == "personal")
    return learned_response(workspace, stored, [], stored.model.trained_on, None)[0]


def learned_response(
    workspace: Workspace, stored: StoredModel, own: list[pl.DataFrame], as_of: date, last: Response | None
) -> tuple[Response, list[Message]]:
    """From our `own` experiment and the history's. The messages say what became of the latter."""
    settings = workspace.settings
    # A challenger has no history of its own, so the newest that any model has is used.
    models = [stored, *reversed(workspace.all_models())] if settings.columns.offer else []
    source = next((model for model in models if model.experiment.exists()), None)
    if source is None:
        return _learned(settings, stored, own, as_of, last), []
    study = _study(source)
    if column := study.unequal_in:
        why = message("learning.unequal_risks" if column == RISK else "learning.unequal", column=column)
        return _learned(settings, stored, own, as_of, last), [why]
    rows = _past_rows(settings, source)
    if last is None and study.response and study.response.offers.keys() == settings.save_rates.keys():
        last = study.response
    note = message("learning.from_history" if rows.height else "learning.other_offers", count=rows.height)
    return _learned(settings, stored, [rows, *own], as_of, last), [note]


def study_past_experiment(settings: Settings, staged: StoredModel) -> None:
    """Does at training what would otherwise hold up the weekly run: the balance test and the first contest."""
    study = _study(staged)
    if not study.unequal_in and settings.costs.learn and settings.costs.response == "personal":
        response = _learned(settings, staged, [_past_rows(settings, staged)], staged.facts.trained_on, None)
        study = Study(response=response)
    (staged.path / STUDY).write_bytes(study.as_json(indent=None))


def _study(source: StoredModel) -> Study:
    if (source.path / STUDY).exists():
        return Study.read(source.path / STUDY)
    return Study(unequal_in=unbalanced_input(read(source.experiment), [*source.facts.inputs, RISK]))


def _past_rows(settings: Settings, source: StoredModel) -> pl.DataFrame:
    selected_on = source.facts.trained_on - timedelta(settings.model.horizon_days)
    return as_experiment(read(source.experiment), settings.save_rates, selected_on)


def _learned(
    settings: Settings, stored: StoredModel, experiments: list[pl.DataFrame], as_of: date, last: Response | None
) -> Response:
    parts = [with_inputs(rows, stored.model.cleaning) for rows in experiments if rows.height]
    if not parts:
        return Response.assumed(settings.save_rates)
    inputs = stored.model.cleaning.churn_inputs if settings.costs.response == "personal" else ()
    leavers = stored.facts.history_rows * stored.facts.churn_rate
    return learn_response(pl.concat(parts, rechunk=True), settings.save_rates, inputs, as_of, last, leavers)
