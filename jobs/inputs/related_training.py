"""What the related tables add to training: the dates that their events cover, and the features worth keeping."""

from dataclasses import replace
from datetime import date

import polars as pl

from jobs.inputs.related import RelatedTables
from jobs.logs import log
from pipeline.core.columns import LEFT
from pipeline.features.history import History
from pipeline.features.past.timeline import Calendar
from pipeline.features.related.coverage import first_training_day, period_covered
from pipeline.features.related.learning import learn_features
from pipeline.features.schema import AS_OF
from pipeline.sources.table import Table


def within_events(calendar: Calendar, tables: RelatedTables) -> Calendar:
    periods = [period_covered(events, calendar.as_of) for events in tables.all_events()]
    if not periods:
        return calendar
    return replace(calendar, has_events=True, not_before=first_training_day(periods, calendar.horizon_days))


def with_related(history: History, tables: RelatedTables, past: tuple[Table, str] | None, as_of: date) -> History:
    """`past` is the customers' own snapshots, with their date column."""
    events = tables.all_events()
    if past and history.has_ids:
        snapshots = tables.snapshots(past, history.cleaning)
        middle_day = history.frame[AS_OF].sort()[history.frame.height // 2]
        events += [snapshots] if period_covered(snapshots, as_of)[0] < middle_day else []
    if not events:
        return history

    rows, untreated = history.frame, history.frame.height
    if history.treated.height:
        # Those who were given an offer need the features too, but their outcomes must not choose them.
        rows = pl.concat([rows, history.treated.drop(LEFT)], how="diagonal")
    related, features = learn_features(events, rows, history.cleaning, as_of, is_dated=history.dated)
    for one in events:
        if count := one.set_aside.count:
            log.warning("data.related.%s: rows left out as malformed, or for an unreadable date: %s.", one.name, count)
    if not related:
        return history
    treated = history.treated.hstack(features.slice(untreated)) if history.treated.height else history.treated
    return replace(history.with_inputs(features.head(untreated), related=related), treated=treated)
