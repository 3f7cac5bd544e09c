"""The conditions that segments are made of: which to try, and whom they contain."""

import math
from collections.abc import Sequence
from itertools import combinations, pairwise

import numpy as np
import polars as pl

from pipeline.core.arrays import Floats
from pipeline.features.schema import OTHER, Category, Number
from pipeline.features.tenure import MONTHS_IN, tenure_unit
from pipeline.models.findings import Condition

_WINDOWS = np.array([0.005, 0.015, *np.linspace(0.03, 0.97, 36), 0.985, 0.995])
"""One threshold is tried between each pair of these quantiles."""
_MOST_LEVELS_TO_PAIR = 8
_NEW_FOR_MONTHS = 12


def contains(conditions: Sequence[Condition]) -> pl.Expr:
    """True where every condition holds. A missing value meets none."""
    tests = []
    for condition in conditions:
        column = pl.selectors.by_name(condition.column).as_expr()
        if condition.levels:
            tests.append(column.is_in(condition.levels))
        if condition.above is not None:
            tests.append(column > condition.above)
        if condition.up_to is not None:
            tests.append(column <= condition.up_to)
    return pl.all_horizontal(tests).fill_null(False) if tests else pl.repeat(True, pl.len())


def candidates(column: Number | Category, values: pl.Series) -> list[Condition]:
    """Either side of some round thresholds; or each level, and pairs of levels where there are few."""
    if isinstance(column, Number):
        cuts = round_cuts(values)
        return [Condition(column=column.name, up_to=cut) for cut in cuts] + [
            Condition(column=column.name, above=cut) for cut in cuts
        ]
    levels = [level for level in column.levels if level != OTHER]
    sizes = (1, 2) if 3 < len(levels) <= _MOST_LEVELS_TO_PAIR else (1,)
    return [Condition(column=column.name, levels=group) for size in sizes for group in combinations(levels, size)]


def round_cuts(values: pl.Series, windows: Floats = _WINDOWS) -> list[float]:
    """Thresholds that a person would choose, spread over the values, each with customers on both sides."""
    known = np.sort(values.drop_nulls().to_numpy())
    if not len(known):
        return []
    edges = np.quantile(known, windows, method="inverted_cdf").tolist()
    cuts = {_roundest(low, high) for low, high in pairwise(edges)}
    return sorted(cut for cut in cuts if known[0] <= cut < known[-1])


def _roundest(low: float, high: float) -> float:
    """The number with the fewest digits from `low` up to, but short of, `high`."""
    if low == high:
        return low
    power = math.ceil(math.log10(max(abs(low), abs(high))))
    for step in (half * 10.0 ** (power - digits) for digits in range(12) for half in (1, 0.5)):
        if (cut := math.ceil(low / step - 1e-9) * step) < high - step * 1e-9:
            return float(f"{cut:.12g}")
    return low


def described(condition: Condition, values: pl.Series, *, is_tenure: bool = False) -> Condition:
    """With what must be known of the column's values to put the condition into words."""
    if condition.levels:
        return condition
    known = values.drop_nulls().to_numpy()
    above, up_to = condition.above, condition.up_to
    inside = known[(known > (-np.inf if above is None else above)) & (known <= (np.inf if up_to is None else up_to))]
    scales = {
        "flag": np.isin(known, (0, 1)).all(),
        "real": (known % 1).any(),
        "whole": (known < 0).any(),
        "count": True,
    }
    facts: dict[str, object] = {
        "scale": next(scale for scale, fits in scales.items() if fits),
        "only": float(inside[0]) if len(inside) and not np.ptp(inside) else None,
    }
    if is_tenure:
        unit = tenure_unit(values)
        means_new = condition.above is None and (condition.up_to or 0) * MONTHS_IN[unit] <= _NEW_FOR_MONTHS
        facts |= {"tenure_unit": unit, "means_new": means_new}
    return condition.model_copy(update=facts)


def is_flag(values: pl.Series) -> bool:
    return values.dtype.is_numeric() and values.drop_nulls().is_in([0.0, 1.0]).all()


def are_whole(values: pl.Series) -> bool:
    return (values == values.round()).all()
