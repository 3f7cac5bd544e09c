"""How many more months each customer is expected to stay, read from the life table's projection."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from pipeline.core.arrays import Codes, Floats
from pipeline.core.frames import as_array
from pipeline.core.record import Record
from pipeline.models.conditions import contains
from pipeline.models.findings import Condition


class RemainingMonths(Record):
    tenure: str
    traits: tuple[tuple[Condition, ...], ...]
    """Each segment's conditions other than tenure."""
    cuts: tuple[float, ...]
    months: tuple[tuple[float, ...], ...]
    """By profile, then by the band of tenure that `cuts` give."""
    average: float
    """For a customer without a tenure."""


def remaining_months(table: RemainingMonths, frame: pl.DataFrame) -> Floats:
    tenures = as_array(frame[table.tenure])
    months: Floats = np.array(table.months)[profiles(table.traits, frame), np.searchsorted(table.cuts, tenures)]
    return np.where(np.isnan(tenures), table.average, months)


def profiles(traits: Sequence[Sequence[Condition]], frame: pl.DataFrame) -> Codes:
    """Numbers each combination of traits: bit i is set where a customer has trait i."""
    numbers = np.zeros(frame.height, dtype=np.intp)
    for bit, conditions in enumerate(traits):
        numbers[frame.select(contains(conditions)).to_series().to_numpy()] += 1 << bit
    return numbers
