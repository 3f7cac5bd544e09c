"""Second step, across partitions: finds the rows whose customer comes again further down."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate

import numpy as np
import polars as pl

from pipeline.core.arrays import Keys
from pipeline.core.columns import ID, KEY, LINE
from pipeline.core.kernels.collisions import colliding_rows
from pipeline.engine.broadcast import Broadcast
from pipeline.engine.frames import FIGURES, KEYS, PARTITION, REPEATS
from pipeline.engine.job import Job

BUCKET_ROWS = 8_000_000
"""Keys are compared a bucket at a time, which bounds memory."""


def find_repeats(job: Job, workers: Broadcast[Job], sizes: Sequence[int]) -> None:
    """Spills REPEATS: all but each customer's last row. `sizes` has the number of rows of each partition."""
    starts = list(accumulate(sizes, initial=0))
    buckets = range(starts[-1] // BUCKET_ROWS + 1)
    collisions = workers.map(partial(_find_hash_collisions, starts[-1], len(buckets)), buckets)
    positions = np.sort(np.concatenate(list(collisions)))
    own = np.split(positions, np.searchsorted(positions, starts[1:-1]))
    found = workers.map(_look_up_ids, [(index, own[index] - starts[index]) for index in job.indexes])
    # The ids themselves have the last word, so two whose hashes collide stay two customers.
    repeats = pl.concat(found).filter(~pl.col(ID).is_last_distinct())
    by_partition = repeats.partition_by(PARTITION, as_dict=True)
    for index in job.indexes:
        job.spill.put(REPEATS, index, by_partition.get((index,), repeats.clear()))


def _find_hash_collisions(rows: int, buckets: int, job: Job, bucket: int) -> Keys:
    keys = (job.spill.get(KEYS, index)[KEY].to_numpy() for index in job.indexes)
    return colliding_rows(keys, rows, bucket, buckets)


def _look_up_ids(job: Job, wanted: tuple[int, Keys]) -> pl.DataFrame:
    index, rows = wanted
    job.spill.discard(KEYS, index)
    ids = job.spill.get(FIGURES, index)[[ID, LINE]][rows]
    return ids.cast({LINE: pl.Int64}).with_columns(pl.lit(index).alias(PARTITION))
