"""The frames that pass between the engine's steps, and their columns."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

from pipeline.core.columns import (
    ACCOUNT,
    CALL_BACK,
    CONTROL,
    COST,
    DECISION,
    EXPECTED_BILL,
    EXPLORED,
    FOLD,
    FORGONE,
    GAIN,
    ID,
    INCENTIVE,
    KEY,
    LEFT,
    LINE,
    LOSS,
    OFFER,
    PROBABILITY,
    RISK,
    SAVE_RATE,
    SEEN,
    TEAM,
)
from pipeline.policy.accounts import LEADS, LINES
from pipeline.policy.assignment import PRIORITY, SPEND
from pipeline.policy.selection import REACHABLE

DRAW = "__draw"
"""The samples hold the customers with the lowest draws, who are the same every week."""
ORDER = "__order"
"""The list is sorted by this, highest first."""
PARTITION = "__partition"


@dataclass(frozen=True)
class Frame:
    name: str
    columns: tuple[str, ...]
    has_more: bool = False
    """Whether columns that depend on the model or the settings follow."""
    is_packed: bool = False
    """Whether it is stored as `kernels/packing.py` does it. Such a frame cannot be scanned."""
    compression: Literal["lz4", "uncompressed"] = "uncompressed"
    """For a packed frame. It pays only for the largest, which hold text."""

    def conform(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Fails if a declared column is missing, and drops any that should not be there."""
        more = [name for name in frame.columns if name not in self.columns] if self.has_more else []
        return frame[[*self.columns, *more]]


def part_name(folder: str, index: int) -> str:
    """Of a partition's finished part of one of the week's Parquet folders."""
    return f"{folder}-part-{index:05}.parquet"


# From scoring.
FIGURES = Frame("figures", (LINE, ID, RISK, EXPECTED_BILL), has_more=True, is_packed=True, compression="lz4")
"""Every row. What the tally needs follows."""
DETAILS = Frame("details", (LINE, TEAM, FOLD), has_more=True, is_packed=True, compression="lz4")
"""Where there are no accounts: the rows that may be listed, with their inputs and shown columns."""
DRAWN = Frame("drawn", (LINE, KEY, ACCOUNT, LEFT, FOLD, DRAW), has_more=True)
"""The rows that may be sampled, with their inputs."""
KEYS = Frame("keys", (KEY,))
FAULTS = Frame("faults", (LINE, ID, "column", "value", "cause"))
ODD_BILLS = Frame("odd_bills", (LINE, "customer_id", "bill", "expected_bill", "bill_low", "bill_high", "difference"))
ACCOUNT_LINES = Frame("account_lines", (LINE, ACCOUNT), has_more=True, is_packed=True)
"""Where there are accounts: every row, in its account's bucket, with what each offer would cost and keep."""

# From deduplication.
REPEATS = Frame("repeats", (LINE, ID))

# From deciding, before any limit.
VERDICTS = Frame(
    "verdicts",
    (LINE, DECISION, REACHABLE, CONTROL, LEADS, LINES, LOSS, OFFER, SAVE_RATE, SPEND, GAIN),
    is_packed=True,
)
"""Every row, with its account's decision, offer, spending and gain."""
CONTENDERS = Frame("contenders", (ACCOUNT, TEAM, PRIORITY), has_more=True, is_packed=True)
"""A row for each verdict that selects its line, with what limits and the experiment's log need besides."""
CANDIDATES = Frame("candidates", (LINE, ACCOUNT, TEAM, PRIORITY), has_more=True, is_packed=True)
"""Where there are limits: the leading line of each account that would be called without them."""

# From finishing: each partition's part of one of the week's files.
CALLS = Frame("calls", (ORDER, KEY, ID, RISK, GAIN, SAVE_RATE, OFFER, TEAM, LINES, CALL_BACK), has_more=True)
"""The reasons and the shown columns follow."""
NOTICES = Frame("notices", (ID, TEAM), has_more=True)
SELECTIONS = Frame(
    "selections",
    (ID, KEY, ACCOUNT, DECISION, TEAM, OFFER, RISK, LOSS, SAVE_RATE, COST, INCENTIVE,
     EXPLORED, PROBABILITY, GAIN, FORGONE, CALL_BACK),
)  # fmt: skip
ASSIGNMENTS = Frame("assignments", SELECTIONS.columns, has_more=True)
SAMPLE = Frame("sample", (LINE, ID, KEY, ACCOUNT, LEFT, RISK, LOSS, DECISION, CONTROL, DRAW, SEEN), has_more=True)
LABELLED = Frame("labelled", SAMPLE.columns, has_more=True)
NEW_LEVELS = Frame("new_levels", (ID, "column", "value"))
REJECTED = Frame("rejected", ("file", "line", "customer_id", "column", "value", "cause"))
BILL_REVIEW = Frame("bill_review", ODD_BILLS.columns[1:])
