"""Reads a bill scorecard as a price list."""

import numpy as np
import polars as pl

from pipeline.models.findings import Tariff, TariffLine
from pipeline.models.scorecard import CategoryAxis, Scorecard


def read_tariff(card: Scorecard, frame: pl.DataFrame, mae: float) -> Tariff:
    base, lines = card.intercept, []
    for lookup in card.lookups:
        (axis,) = lookup.axes
        assert isinstance(axis, CategoryAxis)
        levels = frame[axis.input].dtype.categories[:-1].to_list()  # type: ignore[attr-defined]
        prices = np.take(lookup.values, axis.slots[:-1])
        base += prices.min()
        against = levels[prices.argmin()]
        lines += [
            TariffLine(column=axis.input, kind="level", label=level, against=against, amount=amount, typical=amount)
            for level, amount in zip(levels, prices - prices.min(), strict=True)
            if level != against
        ]
    for slope, mean in zip(card.slopes, card.slope_means, strict=True):
        (rate,) = slope.per_unit
        lines.append(
            TariffLine(column=slope.input, kind="per_unit", label="each unit", amount=rate, typical=rate * mean)
        )
    return Tariff(base=base, lines=tuple(sorted(lines, key=lambda line: -abs(line.typical))), mae=mae)
