"""Learns which features of the related tables a model should have, and computes them for its training rows."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import polars as pl

from pipeline.core.kernels.windows import Days
from pipeline.features.related.candidates import LONGEST_WINDOW, candidates
from pipeline.features.related.computing import compute_features
from pipeline.features.related.coverage import check_leavers_covered
from pipeline.features.related.definitions import Feature, Peers, Related
from pipeline.features.related.events import EventTable, day_number, day_numbers
from pipeline.features.related.feeds import REACH_DAYS, days_covered, feed_lag, lowest_reach, profile_feed, reach_probe
from pipeline.features.related.matching import Customers
from pipeline.features.related.peers import NOTICEABLE, PeerGroups, as_column, closest_peers
from pipeline.features.related.selection import informative_rows, select
from pipeline.features.related.survey import survey
from pipeline.features.schema import AS_OF, Category, Cleaning

_GROWING = ("count", "sum", "days_since")
"""These grow with the part of their window that the export covers."""
_LEAST_COVERED = 0.8
"""For so many of the training rows it must cover all of it, or they would mean something else today."""
_ACTIVITY_DAYS = 90
_SIZES = ("count", "sum", "mean", "last", "trend", "shift")
"""These are compared with peers as a ratio, and the rest as a difference."""


def learn_features(
    tables: Sequence[EventTable], rows: pl.DataFrame, cleaning: Cleaning, as_of: date, *, is_dated: bool
) -> tuple[tuple[Related, ...], pl.DataFrame]:
    """`rows` has keys, AS_OF, LEFT, WEIGHT and the customers' own inputs. The features kept come row for row."""
    own_inputs = cleaning.churn_inputs
    categories = [
        one.name for one in cleaning.columns if isinstance(one, Category) and one.name in own_inputs and not one.formula
    ]
    tried = [_try_everything(events, rows, categories, day_number(as_of), is_dated) for events in tables]
    values = {one: column for _, columns in tried for one, column in columns.items() if one.name not in rows}
    sample = informative_rows(rows)
    own = [rows[name][sample] for name in own_inputs]
    kept = select({one: column[sample] for one, column in values.items()}, own, rows[sample])
    related = (_keeping(everything, kept) for everything, _ in tried)
    return tuple(one for one in related if one.features), pl.DataFrame([values[one] for one in kept])


def _try_everything(
    events: EventTable, rows: pl.DataFrame, categories: Sequence[str], today: int, is_dated: bool
) -> tuple[Related, dict[Feature, pl.Series]]:
    days = day_numbers(rows[AS_OF])
    found = survey(events, Customers(rows[events.matches], events.table), int(days.min()) - LONGEST_WINDOW, today)
    plain, probe = candidates(events.name, found, events.is_snapshots), reach_probe(events.name)
    related = Related(name=events.name, features=(*plain, probe), steps=found.steps)
    lag = 0 if events.is_snapshots else feed_lag(found.arrivals)
    values = compute_features(related, events, rows, unseen_days=lag).features
    if events.is_snapshots:
        return related, {one: values[one.name] for one in plain}

    check_leavers_covered(events, values[probe.name], rows, is_dated)
    covered_days = days - (today - days_covered(found.arrivals))
    columns = _steady_forms({one: values[one.name] for one in plain}, rows, categories, covered_days)
    is_covered = pl.Series(covered_days >= min(REACH_DAYS, int(covered_days.max())))
    feed = profile_feed(found.arrivals, lowest_reach(values[probe.name].filter(is_covered), rows.filter(is_covered)))
    return related.model_copy(update={"feed": feed}), columns


def _steady_forms(
    plain: dict[Feature, pl.Series], rows: pl.DataFrame, categories: Sequence[str], covered_days: Days
) -> dict[Feature, pl.Series]:
    """A feature that moves with the calendar would not mean the same today, so it is tried only against peers."""
    activity = [column.to_numpy() for one, column in plain.items() if _shows_activity(one)]
    peer_column = closest_peers(activity, rows, categories)
    by_date, by_peers = PeerGroups(rows, None), PeerGroups(rows, peer_column)
    longest_window = np.quantile(covered_days, 1 - _LEAST_COVERED)
    forms = {}
    for feature, column in plain.items():
        values = column.to_numpy()
        is_cut_short = feature.operation in _GROWING and feature.days > longest_window
        is_steady = not is_cut_short and by_date.explained(values) < NOTICEABLE
        if is_steady:
            forms[feature] = column
        if not is_steady or by_peers.explained(values) >= NOTICEABLE:
            peers = Peers(column=peer_column, ratio=feature.operation in _SIZES and not (values < 0).any())
            compared = feature.model_copy(update={"peers": peers})
            forms[compared] = as_column(compared, values, rows)
    return forms


def _shows_activity(feature: Feature) -> bool:
    return feature.operation in ("count", "sum", "mean") and feature.days == _ACTIVITY_DAYS


def _keeping(related: Related, kept: Sequence[Feature]) -> Related:
    features = tuple(one for one in kept if one.table == related.name)
    steps = {name: step for name, step in related.steps.items() if any(one.column == name for one in features)}
    return related.model_copy(update={"features": features, "steps": steps})
