"""Computes a related table's features for customers as of dates. Training and the weekly run both come here."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
import polars as pl

from pipeline.core.arrays import Codes, Floats, blocks
from pipeline.features.related.aggregating import Aggregator, Moments, plan_edges
from pipeline.features.related.batches import BatchReader
from pipeline.features.related.definitions import Feature, Related
from pipeline.features.related.events import EventTable, day_numbers
from pipeline.features.related.matching import Customers
from pipeline.features.related.operations import aggregates_of, compute
from pipeline.features.related.peers import as_column
from pipeline.features.related.scanning import Scan
from pipeline.features.schema import AS_OF

MOST_CELLS = 40_000_000
"""Of 4 or 8 bytes each. Customers who need more are taken a block at a time."""


@dataclass(frozen=True)
class Computed:
    features: pl.DataFrame
    arrivals: Codes
    """The number of events on each day that was read, the last day first."""
    matched: Codes
    """Those among them that belong to the customers asked about."""


def compute_features(
    related: Related, events: EventTable, rows: pl.DataFrame, unseen_days: int = 0, days_counted: int = 0
) -> Computed:
    """`rows` has ids, WEIGHT, AS_OF and the columns that define peers. No row sees anything after its AS_OF.

    `unseen_days` is as in Moments. Arrivals are counted for at least `days_counted`, even if no feature needs so many.
    """
    customers = Customers(rows[events.matches], events.table)
    moments = Moments(customers.numbers, day_numbers(rows[AS_OF]), unseen_days)
    aggregates = aggregates_of(related.features)
    edges = plan_edges(aggregates, moments)
    last = int(moments.days.max())
    first = min(last - days_counted, *(int(days[0]) for days in edges.values())) + 1
    block_size = max(1, MOST_CELLS // sum(len(days) - 1 for days in edges.values()))
    reader = BatchReader(events, customers, aggregates, related.steps)
    scan = Scan(reader, first, last, has_blocks=len(customers) > block_size)

    values = {feature: np.empty(rows.height) for feature in related.features}
    for start in range(0, len(customers), block_size):
        block = range(start, min(start + block_size, len(customers)))
        aggregator = Aggregator(edges, len(block), related.steps)
        scan.fill(aggregator, block)
        _compute_block(values, aggregator, moments, block)
        del aggregator
    columns = [as_column(feature, values.pop(feature), rows) for feature in related.features]
    return Computed(pl.DataFrame(columns), *scan.counts())


def _compute_block(values: Mapping[Feature, Floats], aggregator: Aggregator, moments: Moments, block: range) -> None:
    """Fills in the rows of the block's customers."""
    own = np.flatnonzero((moments.customers >= block.start) & (moments.customers < block.stop))
    is_one_day = moments.days.min() == moments.days.max()
    for rows in (own[run] for run in blocks(len(own))):
        days = moments.days[:1] if is_one_day else moments.days[rows]
        some = Moments(moments.customers[rows] - block.start, days, moments.unseen_days)
        # Many features share an aggregate.
        read = lru_cache(partial(aggregator.read, some))
        for feature, column in values.items():
            column[rows] = compute(feature, read)
