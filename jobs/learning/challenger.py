"""Trains a challenger on one cohort and sets it against the current model. It needs scikit-learn."""

from datetime import date

import polars as pl

from jobs.learning.training import store_model
from jobs.store.migrations.week import read_new_levels
from jobs.store.workspace import StoredModel, Workspace
from pipeline.core.columns import ACCOUNT, LINE
from pipeline.features.history import History
from pipeline.models.training import train_model
from pipeline.monitoring.challenge import as_typed, held_out_risks, judge, recoded, training_rows, with_new_levels
from pipeline.monitoring.retraining import Contest, TrainingCohort
from pipeline.monitoring.stored_weeks import read


def challenge(
    workspace: Workspace, stored: StoredModel, source: TrainingCohort, as_of: date, *, is_sequel: bool
) -> Contest:
    """Only a challenger that wins is stored."""
    settings, current, cohort = workspace.settings, stored.model, source.cohort
    typed = as_typed(training_rows(cohort, settings.model.horizon_days), read_new_levels(source.week), current.cleaning)
    cleaning = with_new_levels(current.cleaning, typed)
    frame = recoded(typed, cleaning)
    origin = f"runs/{source.week.path.name}"
    history = History(origin, current.has_ids, cleaning, bill_frame=frame, frame=frame, faults=pl.DataFrame(), notes=())
    trained = train_model(history, settings, as_of, lambda _: None)

    accounts = trained.frame.select(pl.selectors.by_name(ACCOUNT, require_all=False))
    rows = recoded(trained.inputs.with_columns(*accounts, pl.int_range(pl.len()).alias(LINE)), current.cleaning)
    theirs = held_out_risks(current, read(stored.inputs), rows)
    verdict = judge(trained.churn.held_out, theirs, rows, is_sequel=is_sequel)
    # The costs may need remaining months.
    is_whole = trained.model.remaining_months or not current.remaining_months
    if not (verdict.won and is_whole and trained.model.better_than_chance):
        return Contest(verdict, None)
    return Contest(verdict, store_model(workspace, trained, report=(stored.path / "report.html").exists()).facts)
