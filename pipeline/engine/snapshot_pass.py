"""One pass over a snapshot of any size: partitions in, their parts of the week's files and one small tally out."""

import operator
from collections import Counter
from functools import partial, reduce

from pipeline.engine.broadcast import Broadcast
from pipeline.engine.counts import SAMPLE_SIZE
from pipeline.engine.deciding import candidates, decide_accounts
from pipeline.engine.deduplication import find_repeats
from pipeline.engine.finishing import Overall, finish_partition
from pipeline.engine.job import Job
from pipeline.engine.scoring import score_partition
from pipeline.engine.tally import Tally
from pipeline.policy.limits import find_limits, has_limits
from pipeline.policy.teams import usual_spellings


def score_and_select(job: Job, workers: Broadcast[Job]) -> tuple[Tally, str]:
    """Returns the tally, and a hash of the customers' clean values that their order cannot change."""
    scored = list(workers.map(score_partition, job.indexes))
    find_repeats(job, workers, [partition.rows for partition in scored])
    selected = sum(partition.selected for partition in scored)
    if job.policy.has_accounts:
        selected = sum(workers.map(decide_accounts, job.buckets))
    limits = find_limits(candidates(job), job.policy) if has_limits(job.policy) else None
    # The lowest sampling rate holds for all partitions, so that every customer has the same chance of being sampled.
    overall = Overall(
        limits=limits,
        team_spellings=usual_spellings(sum((partition.teams for partition in scored), Counter())),
        sample_below=min(partition.sample_below for partition in scored),
        labelled_below=min(partition.labelled_below for partition in scored),
        assigned_below=SAMPLE_SIZE / max(limits.calls if limits else selected, SAMPLE_SIZE),
    )
    tally = reduce(operator.add, workers.map(partial(finish_partition, overall), job.indexes))
    return tally, f"{sum(partition.content for partition in scored) % 2**64:016x}"
