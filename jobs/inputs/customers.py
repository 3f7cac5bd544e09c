"""The customers as of a date, with everything that a model reads: for the weekly run, `score` and the backtest."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path

import polars as pl

from config.settings import Settings
from jobs.inputs.outcomes import open_cancellations
from jobs.inputs.related import RelatedTables
from jobs.inputs.sources import open_customers, open_past, open_source
from pipeline.core.columns import WEIGHT
from pipeline.features.related.definitions import SNAPSHOTS
from pipeline.features.related.weekly import roster, with_features
from pipeline.features.schema import Cleaning
from pipeline.sources.table import Table


def customers_for(
    cleaning: Cleaning,
    settings: Settings,
    scratch: Path,
    as_of: date,
    snapshot: Table | None,
    file: Table | None = None,
) -> Table:
    """The snapshot's customers, or those of a `file` to score, whose peers are still the snapshot's."""
    related = RelatedTables(settings, scratch)
    wanted = [
        *(one.name for one in cleaning.columns),
        *(one.column or "" for one in cleaning.dates),
        *settings.columns.show,
    ]

    def opened(table: Table | None) -> Table:
        table = table or open_source(settings.data.snapshots, settings, scratch, as_of)
        return open_customers(settings, cleaning, scratch, as_of, related.joined(table, as_of, wanted))

    customers = opened(file or snapshot)
    if not cleaning.related:
        return customers
    feeds = [one.name for one in cleaning.related if one.feed]
    cancelled = open_cancellations(settings, scratch, as_of)

    def people_in(table: Table) -> pl.DataFrame:
        return roster(table, cleaning, settings.columns, cancelled, by_account=any(map(related.is_by_account, feeds)))

    # Opening hashes every file of events, which leaves the interpreter free.
    with ThreadPoolExecutor(1) as beside:
        opening = beside.map(related.events, feeds)
        people = people_in(customers)
        tables = dict(zip(feeds, opening, strict=True))
    if len(feeds) < len(cleaning.related) and (past := open_past(settings, scratch, as_of)):
        tables[SNAPSHOTS] = related.snapshots(past, cleaning)
    if file and any(feature.peers for one in cleaning.related for feature in one.features):
        people = pl.concat([people.with_columns(pl.lit(0.0).alias(WEIGHT)), people_in(opened(snapshot))])
    return with_features(customers, people, tables, cleaning, settings.columns.id or "", scratch, as_of)
