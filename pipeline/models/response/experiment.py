"""The experiment that the response is learned from: one row for each line of each selection.

Besides the model's inputs, a row has KEY, ACCOUNT, OFFER, RISK, LEFT and the columns below.
A control's OFFER is the one that it would have been given.
"""

from datetime import date

import numpy as np
import polars as pl

from pipeline.core.arrays import Floats
from pipeline.core.columns import ACCOUNT
from pipeline.core.keys import draw

SELECTED_ON = "__selected_on"
TREATED = "__treated"
"""Listed for a call, as against held out (Boolean)."""
CONTROL_SHARE = "__control_share"
"""The chance of being held out, at the time."""
EXPECTED = "__expected"
"""The chance of having left without a call, in the days for which LEFT is known."""

HALF_LIFE_DAYS = 365
"""Evidence counts half after this long. A sudden change is found sooner, as a change point."""


def chance_within(risk: Floats, horizons: float) -> Floats:
    """The chance of leaving within part of the horizon, at a constant hazard."""
    return 1 - (1 - risk) ** horizons


def at_most(rows: pl.DataFrame, most: int) -> pl.DataFrame:
    """About so many rows, by whole accounts, and the same ones every time."""
    return rows.filter(draw(rows[ACCOUNT].to_numpy(), "response sample") * rows.height < most)


def freshness(rows: pl.DataFrame, as_of: date, half_life_days: int = HALF_LIFE_DAYS) -> Floats:
    """Each row's weight: 1 for a selection made today."""
    age: Floats = (as_of - rows[SELECTED_ON]).dt.total_days().to_numpy()
    return 0.5 ** (age / half_life_days)


def design_effect(rows: pl.DataFrame, residuals: Floats) -> float:
    """By how much the variance of a sum grows because the lines of an account leave together."""
    by_account = rows.select(ACCOUNT, SELECTED_ON, residual=residuals).group_by(ACCOUNT, SELECTED_ON).sum()
    if by_account.height == rows.height or not residuals.any():
        return 1.0
    # Sorted, since grouping gives its rows in any order and a float sum depends on that.
    together = np.square(by_account["residual"].sort().to_numpy()).sum()
    return max(round(float(together / np.square(residuals).sum()), 3), 1.0)
