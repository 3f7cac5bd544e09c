"""Scores clean rows with a scorecard, for churn and bills alike, with no need of scikit-learn."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from pipeline.arrays import Floats
from pipeline.models.bins import Bins, bin_codes
from pipeline.models.grids import GridSum, grid_of
from pipeline.models.scorecard import Gap, Ratio, Scorecard, Slope

BLOCK_ROWS = 100_000
"""A piece is scored in blocks, so that its working arrays stay in cache."""


class Scorer:
    def __init__(self, card: Scorecard) -> None:
        self.card = card
        self.grids = [grid_of(lookup.axes, lookup.values, card.spreads) for lookup in card.lookups]
        self.rates = [grid_of([slope.by], slope.per_unit, card.spreads) if slope.by else None for slope in card.slopes]
        self._sum = GridSum(self.grids)
        self._binned = {name for grid in [*self.grids, *self.rates] if grid for name in grid.slots}
        self._makers = [InputMaker(made) for made in card.made]

    def inputs(self, frame: pl.DataFrame) -> pl.DataFrame:
        return _make(self._makers, frame)

    def codes(self, inputs: pl.DataFrame) -> dict[str, Bins]:
        return {name: bin_codes(inputs[name], self.card.spreads[name].cuts) for name in self._binned}

    def score(self, frame: pl.DataFrame) -> Floats:
        blocks = max(1, round(frame.height / BLOCK_ROWS))
        slices = self.inputs(frame).iter_slices(frame.height // blocks + 1)
        return np.concatenate([np.zeros(0), *map(self._score_block, slices)])

    def _score_block(self, inputs: pl.DataFrame) -> Floats:
        codes = self.codes(inputs)
        total = self._sum.at(codes, inputs.height) + self.card.intercept
        for slope, rates in zip(self.card.slopes, self.rates, strict=True):
            total += slope_values(slope, inputs) * (rates.at(codes) if rates else slope.per_unit[0])
        return total


class InputMaker:
    def __init__(self, made: Gap | Ratio) -> None:
        self._made = made
        self._usual = Scorer(made.usual) if isinstance(made, Gap) else None

    def __call__(self, frame: pl.DataFrame) -> pl.Series:
        made = self._made
        if isinstance(made, Ratio):
            ratio = frame[made.column] / (frame[made.per] + made.offset)
            return pl.select(pl.when(ratio.is_finite()).then(ratio).alias(made.name)).to_series()
        assert self._usual
        return (frame[made.column] - pl.Series(self._usual.score(frame))).alias(made.name)


def _make(makers: Iterable[InputMaker], frame: pl.DataFrame) -> pl.DataFrame:
    for maker in makers:
        frame = frame.with_columns(maker(frame))
    return frame


def with_made(made: Sequence[Gap | Ratio], frame: pl.DataFrame) -> pl.DataFrame:
    return _make(map(InputMaker, made), frame)


def slope_values(slope: Slope, inputs: pl.DataFrame) -> Floats:
    column = inputs[slope.input]
    if slope.low is not None or slope.high is not None:
        column = column.clip(slope.low, slope.high)
    values: Floats = column.fill_null(slope.fill).to_numpy()
    return values


def probability(log_odds: Floats) -> Floats:
    chance: Floats = 1 / (1 + np.exp(-np.clip(log_odds, -30, 30)))
    return chance


def risk(card: Scorecard, frame: pl.DataFrame) -> Floats:
    return probability(Scorer(card).score(frame))
