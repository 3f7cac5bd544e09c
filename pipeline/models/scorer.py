"""Scores clean rows with a scorecard, for churn and bills alike, with no need of scikit-learn."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pipeline.core.arrays import Codes, Floats
from pipeline.core.columns import EXPECTED_BILL
from pipeline.core.frames import Arrays
from pipeline.models.bins import array_codes, code_shares
from pipeline.models.grids import GridMaker
from pipeline.models.kernels.grid_sums import GridSums
from pipeline.models.scorecard import Derived, Ratio, Residual, Scorecard, Slope

Values = Mapping[str, NDArray[Any]]
"""Columns as `as_array` gives them."""

_MERGED_CELLS = 1 << 16
"""The busy parts of such tables stay in the processor's cache."""


class Scorer:
    def __init__(self, card: Scorecard, bill_card: Scorecard | None = None) -> None:
        """With `bill_card`, rows must bring its score as EXPECTED_BILL, which is then not worked out again."""
        self.card, grid_of = card, GridMaker(card.spreads)
        self.grids = [grid_of(lookup.axes, lookup.values) for lookup in card.lookups]
        self.rates = [grid_of([slope.by], slope.per_unit) if slope.by else None for slope in card.slopes]
        self._sum = GridSums([self.grids], _MERGED_CELLS)
        self._binned = {name for grid in [*self.grids, *self.rates] if grid for name in grid.slots}
        residuals = (one for one in card.derived if isinstance(one, Residual))
        self._usual = {one.name: Scorer(one.usual) for one in residuals if one.usual != bill_card}

    def inputs(self, frame: pl.DataFrame) -> pl.DataFrame:
        """With the derived features."""
        derived = self._derive(Arrays(frame))
        return frame.with_columns(pl.Series(name, values, nan_to_null=True) for name, values in derived.items())

    def codes(self, inputs: Values) -> dict[str, Codes]:
        return {name: array_codes(inputs[name], self.card.spreads[name].cuts) for name in self._binned}

    def score(self, frame: pl.DataFrame) -> Floats:
        return self.score_values(Arrays(frame), frame.height)

    def score_values(self, columns: Values, rows: int) -> Floats:
        derived = self._derive(columns)
        inputs = {name: derived[name] if name in derived else columns[name] for name in self.card.spreads}
        codes = self.codes(inputs)
        total: Floats = self._sum.at(codes, rows)[0] + self.card.intercept
        for slope, rates in zip(self.card.slopes, self.rates, strict=True):
            total += slope_values(slope, inputs) * (rates.at(codes) if rates else slope.per_unit[0])
        return total

    def _derive(self, columns: Values) -> dict[str, Floats]:
        derived = {}
        for feature in self.card.derived:
            values = columns[feature.column]
            if isinstance(feature, Ratio):
                with np.errstate(all="ignore"):
                    ratio = values / (columns[feature.per] + feature.offset)
                derived[feature.name] = np.where(np.isinf(ratio), np.nan, ratio)
            else:
                usual = self._usual.get(feature.name)
                residual = values - (usual.score_values(columns, len(values)) if usual else columns[EXPECTED_BILL])
                derived[feature.name] = _unless_unknown(residual, feature.usual, columns)
        return derived


def _unless_unknown(residual: Floats, usual: Scorecard, columns: Values) -> Floats:
    """A blank, or a level that training never saw, has no price. A residual against the average would only mislead."""
    for name, spread in usual.spreads.items():
        if spread.cuts is None and columns[name].max(initial=0) >= len(spread.shares) - 1:
            has_no_price = code_shares(spread) == 0
            has_no_price[-1] |= name in usual.needs
            residual[has_no_price.take(columns[name])] = np.nan
        elif spread.cuts is not None and name in usual.needs:
            residual[np.isnan(columns[name])] = np.nan
    return residual


def with_derived(derived: Sequence[Derived], frame: pl.DataFrame) -> pl.DataFrame:
    return Scorer(Scorecard(intercept=0, derived=tuple(derived))).inputs(frame)


def slope_values(slope: Slope, inputs: Values) -> Floats:
    values = inputs[slope.input]
    if slope.low is not None or slope.high is not None:
        values = np.clip(values, slope.low, slope.high)
    return np.where(missing, slope.fill, values) if (missing := np.isnan(values)).any() else values


def probability(log_odds: Floats) -> Floats:
    chance: Floats = 1 / (1 + np.exp(-np.clip(log_odds, -30, 30)))
    return chance


def risk(card: Scorecard, frame: pl.DataFrame) -> Floats:
    return probability(Scorer(card).score(frame))
