"""Finds the inputs without which an expected bill is only a guess, so that no bill is called high or low against it."""

import numpy as np
import polars as pl
from scipy.stats import trim_mean

from pipeline.core.arrays import Floats
from pipeline.models.fitting.folds import thinned
from pipeline.models.scorecard import Scorecard
from pipeline.models.scorer import Scorer

_MOST_BILLS = 5_000
_USUAL_BLANKS = 0.1
"""So many blanks may well mean "none", so their own bills are judged. With fewer, known cells are emptied."""
_WORSE = 1.1
_HALF_A_CENT = 0.005
_OUTLIERS = 0.02


def with_needed_inputs(prices: Scorecard, billed: pl.DataFrame, bill: str) -> Scorecard:
    rows, scorer = thinned(billed, _MOST_BILLS), Scorer(prices)

    def miss(some: pl.DataFrame) -> float:
        errors: Floats = np.abs(some[bill].to_numpy() - scorer.score(some))
        return float(trim_mean(errors, _OUTLIERS))

    def is_needed(column: pl.Series) -> bool:
        known, blank = rows.filter(column.is_not_null()), rows.filter(column.is_null())
        if blank.height < _USUAL_BLANKS * rows.height:
            blank = known.with_columns(column.clear(known.height))
        return not known.is_empty() and miss(blank) > _WORSE * miss(known) + _HALF_A_CENT

    return prices.model_copy(update={"needs": tuple(name for name in prices.spreads if is_needed(rows[name]))})
