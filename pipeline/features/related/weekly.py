"""Adds a model's related features to the customers of one date."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

from config.columns import Columns
from pipeline.core.arrays import Flags
from pipeline.core.columns import ACCOUNT_ID, ID, KEY, LEFT, WEIGHT
from pipeline.core.keys import KeySet
from pipeline.features.cancellations import Cancellations
from pipeline.features.cleaning import Cleaner
from pipeline.features.computed import with_computed
from pipeline.features.related.computing import compute_features
from pipeline.features.related.definitions import Related
from pipeline.features.related.events import EventTable
from pipeline.features.related.feeds import REACH_DAYS, Feed, reach_probe
from pipeline.features.related.lookup import Lookup
from pipeline.features.related.operations import days_read
from pipeline.features.schema import AS_OF, Cleaning
from pipeline.sources.names import require_column
from pipeline.sources.table import Table


@dataclass(frozen=True)
class WithEvents(Table):
    """Customers with their features, and what was seen of the feeds behind them."""

    feeds: tuple[Feed, ...] = ()
    related: Mapping[str, Table] = field(default_factory=dict)


def events_set_aside(customers: Table) -> dict[str, int]:
    """How many rows could not be read, for each table of events that has any."""
    feeds = customers.feeds if isinstance(customers, WithEvents) else ()
    return {feed.name: feed.set_aside for feed in feeds if feed.set_aside}


def roster(
    customers: Table, cleaning: Cleaning, columns: Columns, cancelled: Cancellations | None, *, by_account: bool
) -> pl.DataFrame:
    """The ids and the categories that define peers. Those who have left have a WEIGHT of 0."""
    named = {one.peers.column for table in cleaning.related for one in table.features if one.peers}
    few = cleaning.model_copy(update={"columns": tuple(one for one in cleaning.columns if one.name in named)})
    accounts = {ACCOUNT_ID: columns.account} if columns.account and by_account else {}
    cleaner = Cleaner(few, columns.model_copy(update={"show": ()}), customers, texts=accounts)
    rows = pl.concat(cleaner.clean(partition).frame for partition in customers.partitions)
    is_present = still_present(rows, cancelled)
    kept = [KEY, ID, *accounts, *(one.name for one in few.columns)]
    return rows[kept].insert_column(1, pl.Series(WEIGHT, is_present.astype(np.float64)))


def still_present(rows: pl.DataFrame, cancelled: Cancellations | None) -> Flags:
    """Of clean rows, those that neither their label nor the cancellations give as gone."""
    is_present: Flags = ~rows[LEFT].fill_null(False).to_numpy()
    if cancelled:
        is_present &= ~KeySet(cancelled.spelled_as(rows[ID]).left[KEY].to_numpy()).contains(rows[KEY].to_numpy())
    return is_present


def with_features(
    customers: Table,
    people: pl.DataFrame,
    tables: Mapping[str, EventTable],
    cleaning: Cleaning,
    id_column: str,
    scratch: Path,
    as_of: date,
) -> WithEvents:
    """`people` is the `roster` of the customers, and of any others who are their peers."""
    people = people.sort(KEY)
    if people[KEY].n_unique() < people.height:
        people = people.sort(people.columns, descending=[name == WEIGHT for name in people.columns])
        people = people.unique(KEY, keep="first", maintain_order=True)
    features, feeds = people.select(KEY), list[Feed]()
    for related in cleaning.related:
        events = tables.get(related.name)
        if events is None or people.is_empty():
            features = features.with_columns(pl.lit(None, pl.Float64).alias(one.name) for one in related.features)
        elif events.is_snapshots:
            rows = people.with_columns(pl.lit(min(customers.dated or as_of, as_of)).alias(AS_OF))
            features = features.hstack(compute_features(related, events, rows).features)
        else:
            values, feed = _from_events(related, events, people.with_columns(pl.lit(as_of).alias(AS_OF)))
            features, feeds = features.hstack(values), [*feeds, feed]
    lookup = Lookup.store(features, require_column(customers, id_column, "the customer's id"), scratch)
    read = {name: events.table for name, events in tables.items() if not events.is_snapshots}
    return WithEvents(**vars(with_computed(customers, lookup)), feeds=tuple(feeds), related=read)


def _from_events(related: Related, events: EventTable, rows: pl.DataFrame) -> tuple[pl.DataFrame, Feed]:
    assert related.feed is not None
    probe = reach_probe(related.name)
    days = max(REACH_DAYS, related.feed.tolerated_silence + 1)
    probed = related.model_copy(update={"features": (*related.features, probe)})
    computed = compute_features(probed, events, rows, days_counted=days)
    reached = (computed.features[probe.name] > 0).filter(rows[WEIGHT] > 0)
    feed = Feed(
        name=related.name,
        profile=related.feed,
        days_needed=days_read(related.features),
        arrivals=computed.arrivals,
        matched=computed.matched,
        customers=len(reached),
        reach=float(reached.sum() / max(len(reached), 1)),
        set_aside=events.set_aside.count,
    )
    return computed.features.drop(pl.selectors.by_name(probe.name)), feed
