"""What every piece of the snapshot needs to know, and how work is spread over pieces."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

from config.settings import Calling, Costs
from pipeline.calling.loss import LossRule
from pipeline.calling.selection import Withheld
from pipeline.models.predictor import Predictor
from pipeline.models.reasons import Reasons
from pipeline.partitions.shelf import Shelf
from pipeline.snapshot.cleaning import Cleaner
from pipeline.snapshot.table import Piece

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Plan:
    pieces: Sequence[Piece]
    cleaner: Cleaner
    predictor: Predictor
    reasons: Reasons
    loss: LossRule
    withheld: Withheld
    costs: Costs
    calling: Calling
    show: Sequence[str]
    shelf: Shelf

    @property
    def indexes(self) -> range:
        return range(len(self.pieces))

    @property
    def read_inputs(self) -> list[str]:
        """The snapshot's own columns that either model needs."""
        cleaning = self.predictor.model.cleaning
        used = {*cleaning.churn_inputs, *cleaning.bill_inputs}
        return [column.name for column in cleaning.columns if column.name in used and column.formula is None]


class Mapper(Protocol):
    """Applies a step to each item, here or on a cluster, and returns the results in order.

    An item that is an int is a piece's index.
    """

    def __call__(
        self, step: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]
    ) -> list[Result]: ...
