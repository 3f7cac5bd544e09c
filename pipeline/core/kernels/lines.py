"""Orders and drops rows by their line numbers, without the hashing and sorting that polars would do."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pipeline.core.columns import LINE


def in_line_order(rows: pl.DataFrame) -> pl.DataFrame:
    """The lines must be distinct, and of one partition, so that a table of all of them is small."""
    lines = rows[LINE].to_numpy()
    if not len(lines):
        return rows
    offsets = (lines - lines.min()).astype(np.intp)
    places = np.full(offsets.max() + 1, len(lines), dtype=np.uint32)
    places[offsets] = np.arange(len(lines), dtype=np.uint32)
    return rows[pl.Series(places[places < len(lines)])]


def is_not_among(lines: pl.Series, unwanted: pl.Series) -> NDArray[np.bool_]:
    """`lines` must rise strictly."""
    numbers, kept = lines.to_numpy(), np.ones(len(lines), dtype=np.bool_)
    if len(numbers):
        sought = unwanted.cast(lines.dtype).to_numpy()
        places = np.searchsorted(numbers[:-1], sought)
        kept[places[numbers[places] == sought]] = False
    return kept
