"""Names for the NumPy arrays that pass between stages, and clean columns as such arrays."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Codes = NDArray[np.intp]
Keys = NDArray[np.uint64]

_BLOCK_ROWS = 16_000


def as_array(column: pl.Series) -> NDArray[Any]:
    """Numbers, NaN where missing; or a category's codes, with one beyond the last where missing."""
    if isinstance(kind := column.dtype, pl.Enum):
        codes = column.to_physical()
        missing = len(kind.categories)
        return (codes.cast(pl.UInt16).fill_null(missing) if codes.has_nulls() else codes).to_numpy()
    numbers = column if kind == pl.Float64 else column.cast(pl.Float64)
    # polars fills a column three times as fast as it converts one with gaps.
    return (numbers.fill_null(np.nan) if numbers.has_nulls() else numbers).to_numpy()


class Arrays(dict[str, NDArray[Any]]):
    """A frame's columns, each converted once, when it is first asked for."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame = frame

    def __missing__(self, name: str) -> NDArray[Any]:
        return self.setdefault(name, as_array(self.frame.get_column(name)))


def keep_rows(frame: pl.DataFrame, kept: Flags) -> pl.DataFrame:
    """Column by column, since filtering a frame first cuts or joins all its columns' chunks to match."""
    mask = pl.Series(kept)
    return pl.DataFrame([column.filter(mask) for column in frame])


def blocks(rows: int) -> Iterator[slice]:
    """Runs of rows few enough for their working arrays to stay in the processor's cache."""
    count = max(1, round(rows / _BLOCK_ROWS))
    return (slice(rows * each // count, rows * (each + 1) // count) for each in range(count))
