"""Second step, across pieces: which rows repeat a customer, and where capacity runs out."""

import numpy as np
import polars as pl

from pipeline.calling.selection import CALLED, Cutoff, find_cutoff
from pipeline.partitions.plan import Plan
from pipeline.snapshot.keys import KeySet
from pipeline.snapshot.schema import ID, KEY
from pipeline.snapshot.table import LINE
from pipeline.week import DECISION, GAIN

BUCKET_ROWS = 12_000_000
"""Keys are compared a bucket at a time, which bounds memory."""
_PIECE = "__piece"


def find_repeats(plan: Plan, bucket: tuple[int, int]) -> None:
    """Shelves the places of all but each customer's last row, for one of so many ranges of keys."""
    number, buckets = bucket
    width = (1 << 64) // buckets + 1
    lowest, highest = np.uint64(number * width), np.uint64(min((number + 1) * width, 1 << 64) - 1)
    parts = (plan.shelf.get("figures", index, [KEY])[KEY].to_numpy() for index in plan.indexes)
    keys = np.concatenate([part.compress((part >= lowest) & (part <= highest)) for part in parts])
    keys.sort()
    repeated = KeySet(keys[1:][keys[1:] == keys[:-1]])
    del keys

    suspects = [pl.DataFrame(schema={KEY: pl.UInt64, ID: pl.String, LINE: pl.Int64, _PIECE: pl.Int32})]
    for index in plan.indexes if len(repeated.keys) else ():
        rows = plan.shelf.get("figures", index, [KEY, ID, LINE])
        suspects.append(rows.filter(repeated.holds(rows[KEY].to_numpy())).with_columns(pl.lit(index).alias(_PIECE)))
    # The ids themselves have the last word, so two that share a key stay two customers.
    plan.shelf.put("repeats", number, pl.concat(suspects).filter(~pl.col(ID).is_last_distinct()).select(_PIECE, LINE))


def repeated_lines(plan: Plan, index: int, buckets: int) -> pl.Series:
    return plan.shelf.scan("repeats", range(buckets)).filter(pl.col(_PIECE) == index).collect()[LINE]


def capacity_cutoff(plan: Plan, buckets: int) -> Cutoff | None:
    if plan.calling.capacity is None:
        return None
    calls = []
    for index in plan.indexes:
        current = ~pl.col(LINE).is_in(repeated_lines(plan, index, buckets).implode())
        calls.append(plan.shelf.get("details", index, [LINE, DECISION, GAIN, KEY]).filter(CALLED & current))
    return find_cutoff(pl.concat(calls), plan.calling.capacity)
