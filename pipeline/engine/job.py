"""What every partition of the snapshot needs to know."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from pipeline.core.columns import LINE
from pipeline.engine.frames import REPEATS
from pipeline.engine.spill import SpillStore
from pipeline.features.cleaning import Cleaner
from pipeline.models.predictor import Predictor
from pipeline.models.reasons import Reasons
from pipeline.policy.selection import Policy
from pipeline.sources.table import Partition

PARTITIONS_A_BUCKET = 3


@dataclass(frozen=True)
class ListLayout:
    """What the calling list shows beside each customer's figures."""

    reasons: Reasons
    word_reasons: Callable[[Reasons, pl.DataFrame], pl.DataFrame]
    shown: Sequence[str]
    """The bill, the columns of `columns.show`, and the account."""
    has_teams: bool


@dataclass(frozen=True, eq=False)
class Job:
    partitions: Sequence[Partition]
    cleaner: Cleaner
    predictor: Predictor
    policy: Policy
    layout: ListLayout
    spill: SpillStore

    @property
    def indexes(self) -> range:
        return range(len(self.partitions))

    @property
    def inputs(self) -> list[str]:
        return [column.name for column in self.predictor.model.cleaning.columns]

    @property
    def buckets(self) -> range:
        """Accounts are valued a bucket at a time, which bounds memory."""
        return range(len(self.partitions) // PARTITIONS_A_BUCKET + 1 if self.policy.has_accounts else 1)

    @cached_property
    def repeated_lines(self) -> list[pl.Series]:
        """Of each partition, once deduplication is done. Every bucket needs them all, so a worker reads them once."""
        return [self.spill.get(REPEATS, index)[LINE] for index in self.indexes]

    def slots(self, index: int) -> list[tuple[int, int]]:
        return [(index, bucket) for bucket in self.buckets]
