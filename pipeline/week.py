"""A week's folder, as later weeks read it."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path

from pipeline.summary import Summary

DECISIONS = ("call", "control", "below_threshold", "over_capacity", "cooldown", "do_not_call", "left")

RISK = "__risk"
EXPECTED_BILL = "__expected_bill"
LOSS = "__loss"
GAIN = "__gain"
DECISION = "__decision"
CONTROL = "__control"
"""Whether the customer is in the control group, selected or not."""
SEEN = "__seen"
"""Whether the model learned from this very row."""

ROW = "__row"
"""A hash of the customer's id and inputs, by which a training row is known again."""
FOLD = "__fold"
"""The cross-validation fold that held the row out, or -1."""

SAMPLE_SIZE = 50_000


def week_name(day: date) -> str:
    return f"{day:%G-W%V}"


@dataclass(frozen=True)
class WeekFolder:
    """After pruning only the summary and the pages remain."""

    path: Path

    @cached_property
    def summary(self) -> Summary:
        return Summary.read(self.path / "summary.json")

    @property
    def calling_list(self) -> Path:
        return self.path / "calling_list.csv"

    @property
    def workbook(self) -> Path:
        return self.path / "calling_list.xlsx"

    @property
    def scores(self) -> Path:
        """A folder of Parquet parts with one row a customer."""
        return self.path / "scores.parquet"

    @property
    def selected(self) -> Path:
        """Parquet: KEY, DECISION, RISK and LOSS of everybody whose decision is call or control."""
        return self.path / "selected.parquet"

    @property
    def sample(self) -> Path:
        """Parquet: the clean frame, without shown columns, of the same SAMPLE_SIZE customers week after week.

        It also has RISK, LOSS, DECISION, CONTROL and SEEN.
        """
        return self.path / "sample.parquet"

    @property
    def labelled(self) -> Path:
        """Like `sample`, drawn from the rows that carried an outcome that the model has not seen."""
        return self.path / "labelled.parquet"
