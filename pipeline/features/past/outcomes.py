"""Reads a history's label column, and checks that there are enough outcomes to learn from."""

from dataclasses import dataclass

import polars as pl

from config.columns import Columns
from pipeline.core.columns import LEFT, WEIGHT
from pipeline.features.labels import read_labels, stayed_values, unread_labels
from pipeline.features.past.timeline import TooLittleHistoryError
from pipeline.features.profiling.sample import Sample
from pipeline.sources.names import quoted

LEAST_ROWS = 50
LEAST_OF_EACH = 10
"""Leavers and stayers: two of each in every fold."""


@dataclass(frozen=True)
class Labels:
    cells: pl.Series
    left: pl.Series
    stayed: tuple[str, ...]

    @classmethod
    def read(cls, sample: Sample, label: str | None, columns: Columns) -> Labels:
        cells = sample.text[label] if label else pl.repeat(None, sample.text.height, dtype=pl.String, eager=True)
        stayed = stayed_values(cells, columns.left)
        return cls(cells, read_labels(cells, columns.left, stayed).alias(LEFT), stayed)

    @property
    def notes(self) -> list[str]:
        """How values with no usual meaning were read."""
        name, unread, notes = self.cells.name, unread_labels(self.cells, self.left), []
        if self.stayed:
            notes.append(f"In {name!r}, {quoted(self.stayed)} counts as stayed: columns.left does not name it.")
        if len(unread):
            notes.append(f"In {name!r}, {_examples(unread)} is no known outcome: {len(unread):,} rows teach nothing.")
        return notes

    @property
    def hint(self) -> str:
        if len(unread := unread_labels(self.cells, self.left)):
            return f" The outcome {_examples(unread)} is not understood; check columns.left."
        return ' A blank outcome is unknown, never "stayed".' if self.left.has_nulls() else ""


def check_enough(name: str, left: pl.Series, hint: str = "") -> None:
    """`left` has one outcome a customer."""
    leavers = int(left.sum())
    if left.count() < LEAST_ROWS or min(leavers, left.count() - leavers) < LEAST_OF_EACH:
        raise TooLittleHistoryError(
            f"{name} has too little history to learn from: {left.count():,} customers with a known outcome, of "
            f"whom {leavers:,} left. At least {LEAST_ROWS} are needed, among them {LEAST_OF_EACH} who left and "
            f"{LEAST_OF_EACH} who stayed; a useful model takes some hundreds of leavers. "
            f"Point data.history at more past customers.{hint}"
        )


def churn_rate(rows: pl.DataFrame) -> float:
    return float(rows.filter(LEFT)[WEIGHT].sum()) / float(rows[WEIGHT].sum())


def with_churn_rate(rows: pl.DataFrame, rate: float) -> pl.DataFrame:
    """Weighs leavers until they are this share of the rows: the usual correction for a choice-based sample."""
    seen = churn_rate(rows)
    return rows.with_columns(pl.col(WEIGHT) * pl.when(LEFT).then(rate / seen).otherwise((1 - rate) / (1 - seen)))


def _examples(cells: pl.Series) -> str:
    return quoted(cells.unique().sort())
