"""What every reader is asked, and what it answers."""

import os
import tempfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import polars as pl

from config.data import Source
from pipeline.sources.numbers import Mark, ambiguous, shown_mark
from pipeline.sources.table import Rows, Span

SAMPLE_ROWS = 2_000


@dataclass(frozen=True)
class Request:
    """What a format is asked to open."""

    source: Source
    name: str
    """For messages: it holds no credentials."""
    wanted: Collection[str]
    scratch: Path
    timeout: float
    in_bulk: bool = False
    """Whether the rows are only added up, as events are, so that partitions may be larger."""

    def new_path(self) -> Path:
        """An empty file in scratch that only this user can read."""
        self.scratch.mkdir(parents=True, exist_ok=True)
        handle, path = tempfile.mkstemp(prefix="source-", dir=self.scratch)
        os.close(handle)
        return Path(path)


class Part(Protocol):
    """A run of rows as their format stores them."""

    @property
    def file(self) -> str: ...

    def load(
        self,
        text: Collection[str],
        numbers: Collection[str] = (),
        stored: Collection[str] = (),
        within: Span | None = None,
    ) -> Rows:
        """`text` as String; `numbers` in a numeric type where that is beyond doubt, or else as String too.

        `stored` is as in `Partition.read`. Rows outside `within` may be left out, where that saves reading them.
        """


@dataclass(frozen=True)
class Contents:
    """What a format finds in a file."""

    columns: Sequence[str]
    parts: Sequence[Part]
    fingerprint: str
    marks: Mapping[str, Mark | None]
    """For each column stored as text, the decimal mark that its first rows show."""
    doubtful: Collection[str]
    """The columns whose first rows hold cells such as 1.234."""
    writes_points: bool = False
    """Whether the format itself speaks for a decimal point in 1.234."""
    descriptions: Sequence[int] = ()
    """The lines under the header that describe the columns."""


def survey(sample: pl.DataFrame) -> tuple[dict[str, Mark | None], list[str]]:
    """The `marks` and `doubtful` of a table's first rows."""
    texts = sample.select(pl.col(pl.String))
    marks = {cells.name: shown_mark(cells) for cells in texts}
    return marks, [cells.name for cells in texts if not marks[cells.name] and len(ambiguous(cells))]
