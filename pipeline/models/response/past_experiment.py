"""An experiment that the history records: whether it looks randomised, and its rows as the learner takes them."""

import math
from collections.abc import Collection, Iterator, Sequence
from datetime import date
from statistics import NormalDist

import numpy as np
import polars as pl

from pipeline.core.arrays import Flags, Floats
from pipeline.core.columns import ACCOUNT, KEY, OFFER, RISK
from pipeline.core.keys import draw
from pipeline.core.record import Stored
from pipeline.models.response.experiment import CONTROL_SHARE, EXPECTED, SELECTED_ON, TREATED
from pipeline.models.response.model import Response
from pipeline.sources.spelling import fold

_FALSE_ALARMS = 0.002
"""The share of truly randomised experiments that the balance test may turn down."""
_FEWEST = 30


class Study(Stored):
    unequal_in: str | None = None
    """The input that shows that the groups were not randomised, if any does."""
    response: Response | None = None


def unbalanced_input(history: pl.DataFrame, inputs: Sequence[str]) -> str | None:
    """The input in which some offer's group differs most from the untreated, if that is beyond chance.

    `history` has OFFER, which is null for the untreated. Ranks, levels and blanks are z-tested, with Bonferroni's
    correction. Passing shows only that the groups are alike in what is recorded.
    """
    untreated = history[OFFER].is_null().to_numpy()
    groups = [history[OFFER].eq_missing(name).to_numpy() for name in history[OFFER].drop_nulls().unique().sort()]
    tests = [
        (_z_score(values, group, untreated), name)
        for name in inputs
        for values in _measures(history[name])
        for group in groups
    ]
    z, name = max(tests, default=(0.0, None))
    return name if z > NormalDist().inv_cdf(1 - _FALSE_ALARMS / 2 / max(len(tests), 1)) else None


def _measures(column: pl.Series) -> Iterator[Floats]:
    flags = [column.is_null()]
    if column.dtype.is_numeric():
        ranks = column.rank().fill_null(column.count() / 2).to_numpy()
        yield from (ranks, np.abs(ranks - ranks.mean()))
    else:
        flags += [column.eq_missing(level) for level in column.drop_nulls().unique()]
    yield from (flag.to_numpy().astype(np.float64) for flag in flags if _FEWEST <= flag.sum() <= len(flag) - _FEWEST)


def _z_score(values: Floats, one: Flags, other: Flags) -> float:
    error = values[one | other].std() * math.sqrt(1 / one.sum() + 1 / other.sum())
    return float(abs(values[one].mean() - values[other].mean()) / error) if error else 0.0


def as_experiment(history: pl.DataFrame, offers: Collection[str], selected_on: date) -> pl.DataFrame:
    """The single offer of [costs] stands for whatever was given. Named offers take the rows that bear their names."""
    by_spelling = {fold(name): name for name in offers}
    given = {value: by_spelling.get("", by_spelling.get(fold(value))) for value in history[OFFER].drop_nulls().unique()}
    rows = history.with_columns(
        pl.col(OFFER).is_not_null().alias(TREATED),
        pl.col(OFFER).replace_strict(given, default=None, return_dtype=pl.String),
    ).filter(pl.col(OFFER).is_not_null() | ~pl.col(TREATED))
    treated = rows[OFFER].drop_nulls().sort()
    if treated.is_empty():
        return rows.clear()
    # Each control stands for one offer, drawn in the shares in which the offers were given.
    would_get = treated.gather((draw(rows[KEY].to_numpy(), "past offer") * len(treated)).astype(np.int64))
    return rows.with_columns(
        pl.col(OFFER).fill_null(would_get),
        pl.col(KEY).alias(ACCOUNT),
        pl.col(RISK).alias(EXPECTED),
        pl.lit(selected_on).alias(SELECTED_ON),
        (1 - pl.col(TREATED).mean()).alias(CONTROL_SHARE),
    )
