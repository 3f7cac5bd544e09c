"""Second step, across pieces: which rows repeat a customer, and where capacity runs out."""

from functools import lru_cache

import numpy as np
import polars as pl

from pipeline.arrays import keep_rows
from pipeline.calling.selection import Cutoff, find_cutoff
from pipeline.partitions.plan import Plan
from pipeline.snapshot.keys import KeySet
from pipeline.snapshot.schema import ID, KEY
from pipeline.snapshot.table import LINE

BUCKET_ROWS = 8_000_000
"""Keys are compared a bucket at a time, which bounds memory."""
_PIECE = "__piece"


def find_repeated_keys(plan: Plan, bucket: tuple[int, int]) -> None:
    """Shelves the keys that come more than once, for one of so many ranges of keys."""
    number, buckets = bucket
    width = (1 << 64) // buckets + 1
    lowest, highest = np.uint64(number * width), np.uint64(min((number + 1) * width, 1 << 64) - 1)
    parts = (plan.shelf.get("keys", index)[KEY].to_numpy() for index in plan.indexes)
    keys = np.concatenate([part.compress((part >= lowest) & (part <= highest)) for part in parts])
    keys.sort()
    plan.shelf.put("repeated", number, pl.DataFrame({KEY: keys[1:][keys[1:] == keys[:-1]]}))


def find_suspects(buckets: int, plan: Plan, index: int) -> None:
    """Shelves the piece's rows that have one of those keys."""
    keys = plan.shelf.get("keys", index)[KEY].to_numpy()
    suspects = keep_rows(plan.shelf.kept("figures", index, [ID, LINE]), _repeated_keys(plan, buckets).holds(keys))
    plan.shelf.put("suspects", index, suspects.cast({LINE: pl.Int64}).with_columns(pl.lit(index).alias(_PIECE)))


@lru_cache(maxsize=1)
def _repeated_keys(plan: Plan, buckets: int) -> KeySet:
    return KeySet(plan.shelf.scan("repeated", range(buckets)).collect()[KEY].to_numpy())


def settle_rivals(plan: Plan, _: None) -> Cutoff | None:
    """Shelves the lines of all but each customer's last row, and finds the last place on a full list."""
    # The ids themselves have the last word, so two that share a key stay two customers.
    repeats = plan.shelf.scan("suspects", plan.indexes).collect().filter(~pl.col(ID).is_last_distinct())
    by_piece, calls = repeats.partition_by(_PIECE, as_dict=True), []
    for index in plan.indexes:
        lines = by_piece.get((index,), repeats.clear()).select(LINE, ID)
        plan.shelf.put("repeats", index, lines)
        if plan.calling.capacity is not None:
            calls.append(plan.shelf.get("candidates", index).join(lines, on=LINE, how="anti"))
    return None if plan.calling.capacity is None else find_cutoff(pl.concat(calls), plan.calling.capacity)
