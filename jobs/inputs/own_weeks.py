"""What training takes from the weeks that the workspace has stored: their cleaned samples, and who was called."""

from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path

import polars as pl

from config.settings import Settings
from jobs.inputs.outcomes import open_cancellations, read_later_labels
from jobs.store.migrations.week import read_new_levels
from jobs.store.week import WeekFolder
from jobs.store.workspace import Workspace
from pipeline.core.columns import ACCOUNT, ID, KEY, LEFT, LINE, WEIGHT
from pipeline.core.weeks import week_name
from pipeline.features.history import History
from pipeline.features.past.outcomes import check_enough, with_churn_rate
from pipeline.features.past.timeline import Calendar
from pipeline.features.past.training_rows import thinned
from pipeline.features.profiling.barred import barred_inputs
from pipeline.features.schema import AS_OF, Cleaning
from pipeline.monitoring.challenge import as_typed, recoded, with_new_levels
from pipeline.monitoring.follow_up import FollowUp
from pipeline.monitoring.state import PastWeek


def history_from_weeks(settings: Settings, scratch: Path, as_of: date) -> History | None:
    """The uncalled customers of the weeks whose outcomes are in, cleaned as the current model cleans them."""
    workspace = Workspace(settings)
    choice = workspace.choice()
    if choice is None or choice.training_settings != workspace.training_settings:
        return None
    model = workspace.model(choice.model).model
    if model.trained_on > as_of:
        # Its inputs were chosen by later outcomes, which a backtest must not see.
        return None
    cleaning = _without(model.cleaning, set(barred_inputs(model.cleaning, settings.columns)))
    feed = open_cancellations(settings, scratch, as_of)
    read_labels = partial(read_later_labels, settings, cleaning, scratch)
    past = FollowUp(_earlier(settings, as_of), settings, as_of, feed.left if feed else None, read_labels)

    step = Calendar.of(settings, as_of).step_days
    usable = [week for week in past.open_weeks if _can_teach(week, past, cleaning)]
    weeks = {(usable[-1].state.as_of - week.state.as_of).days // step: week for week in usable}
    frames = [rows for week in weeks.values() if (rows := _uncalled(week, past, cleaning)) is not None]
    if not frames or not cleaning.churn_inputs:
        return None
    typed = thinned(pl.concat(frames, how="vertical_relaxed")).sort(KEY, AS_OF)
    name = "runs/"
    check_enough(name, typed.group_by(KEY).agg(pl.col(LEFT).any())[LEFT])
    cleaning = with_new_levels(cleaning, typed)
    frame = recoded(typed, cleaning)
    frame = with_churn_rate(frame, settings.model.churn_rate) if settings.model.churn_rate else frame
    latest = frame.unique(KEY, keep="last", maintain_order=True)
    return History(name, True, cleaning, latest, frame, faults=pl.DataFrame(), notes=(), shape="snapshots")


def without_calls(history: History, settings: Settings, as_of: date) -> History:
    """Risk is what happens with no call. So the called are dropped, and the control group stands in for them."""
    earlier = _earlier(settings, as_of) if history.dated and history.has_ids else []
    if not earlier:
        return history
    selections = FollowUp(earlier, settings, as_of, None, lambda _: None).selections
    frames = []
    for (day,), rows in history.frame.group_by(AS_OF, maintain_order=True):
        cohort = selections.weighed(rows.select(KEY), day, day + Calendar.of(settings, as_of).horizon)
        # With no control group, dropping the called would drop the riskiest customers and replace them with nobody.
        frames.append(rows if cohort.biased else rows.with_columns(pl.col(WEIGHT) * cohort.frame[WEIGHT]))
    return replace(history, frame=pl.concat(frames).filter(pl.col(WEIGHT) > 0).sort(KEY, AS_OF))


def _earlier(settings: Settings, as_of: date) -> list[WeekFolder]:
    return [week for week in Workspace(settings).weeks() if week.path.name < week_name(as_of)]


def _without(cleaning: Cleaning, barred: set[str]) -> Cleaning:
    inputs = {
        key: tuple(name for name in getattr(cleaning, key) if name not in barred)
        for key in ("churn_inputs", "bill_inputs")
    }
    has_formulas = any(one.formula for one in cleaning.columns)
    unread = set() if has_formulas else barred - {cleaning.bill, cleaning.tenure}
    return cleaning.model_copy(
        update=inputs | {"columns": tuple(one for one in cleaning.columns if one.name not in unread)}
    )


def _can_teach(week: PastWeek, past: FollowUp, cleaning: Cleaning) -> bool:
    state = week.state
    if state.horizon_days != past.settings.model.horizon_days or state.horizon_end > past.as_of:
        return False
    has_columns = {one.name for one in cleaning.columns} <= set(pl.read_parquet_schema(week.sample))
    return has_columns and not any(one.broken for one in state.findings.drift.columns) and past.is_complete(week)


def _uncalled(week: PastWeek, past: FollowUp, cleaning: Cleaning) -> pl.DataFrame | None:
    """Categories come as text, since earlier models had other levels."""
    cohort = past.cohort(week)
    accounts = cohort.frame.get_column(ACCOUNT, default=cohort.frame[KEY]).alias(ACCOUNT)
    inputs = [cohort.frame[one.name] for one in cleaning.columns]
    rows = cohort.frame.select(LINE, ID, KEY, accounts, LEFT, WEIGHT, *inputs).filter(pl.col(WEIGHT) > 0)
    typed = as_typed(rows, read_new_levels(week), cleaning)
    return None if cohort.biased else typed.with_columns(pl.lit(week.state.as_of).alias(AS_OF))
