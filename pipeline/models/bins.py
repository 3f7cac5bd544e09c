"""Turns clean columns into small integer codes, and codes into the slots of a lookup's axis."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pipeline.arrays import Codes, Floats
from pipeline.models.scorecard import Axis, CategoryAxis, Spread

Bins = NDArray[np.unsignedinteger]


def bin_codes(column: pl.Series, cuts: Sequence[float] | None) -> Bins:
    """A number's bin, or a category's level followed by UNSEEN. Missing values take the last code."""
    if cuts is None:
        assert isinstance(column.dtype, pl.Enum)
        missing = len(column.dtype.categories)
        return column.to_physical().cast(pl.UInt8 if missing < 256 else pl.UInt16).fill_null(missing).to_numpy()
    values = column.to_numpy()
    codes: Bins = np.zeros(len(values), dtype=np.uint8 if len(cuts) < 255 else np.uint16)
    # Counting the cuts passed is branch-free, and several times quicker than a binary search.
    for cut in cuts:
        codes += (values > cut).view(np.uint8)
    if column.null_count():
        codes[np.isnan(values)] = len(cuts) + 1
    return codes


def code_shares(spread: Spread) -> Floats:
    """The share of training rows that had each code."""
    shares = np.array(spread.shares)
    return np.insert(shares, -1, 0.0) if spread.cuts is None else shares


def slot_of_code(axis: Axis, cuts: Sequence[float] | None) -> Codes:
    """UNSEEN takes the slot of a missing value here; the scorer moves it to the average."""
    if isinstance(axis, CategoryAxis):
        return np.array([*axis.slots, axis.slots[-1]])
    return np.append(np.searchsorted(axis.cuts, [*(cuts or ()), np.inf]), axis.size - 1)


def slots(axis: Axis, frame: pl.DataFrame) -> Codes:
    cuts = None if isinstance(axis, CategoryAxis) else axis.cuts
    return slot_of_code(axis, cuts).take(bin_codes(frame[axis.input], cuts))
