"""How often the customers in each band of an input left, which is what a reason tells an agent.

A number's bands come from ChiMerge: neighbouring bins are joined until every boundary left marks a clear
difference in churn. A dangerous stretch in the middle, such as months 10 to 13, so stays a band of its own.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from pipeline.core.arrays import Floats
from pipeline.core.columns import LEFT, WEIGHT
from pipeline.core.metrics import Z95, effective_size
from pipeline.features.related.definitions import features_by_name
from pipeline.features.schema import Cleaning
from pipeline.models.bins import bin_codes
from pipeline.models.conditions import described, is_flag, round_cuts
from pipeline.models.findings import Band, Condition, RiskBands
from pipeline.models.fitting.clusters import independent_share
from pipeline.models.fitting.folds import thinned
from pipeline.models.scorecard import Ratio, Scorecard
from pipeline.models.scorer import with_derived

_MOST_ROWS = 30_000
_CLEAR_DIFFERENCE = 10.8
"""The chi-squared that chance exceeds once in a thousand times. Some forty boundaries are tried."""
_MOST_BANDS = 5
_PRIOR_ROWS = 10
"""A small band is drawn towards the overall rate, as by so many average customers."""
_SAME_THING = 0.85
"""Inputs whose ranks correlate this much are one family."""


def with_risk_bands(cards: Sequence[Scorecard], frame: pl.DataFrame, cleaning: Cleaning) -> list[Scorecard]:
    """All the cards get the same bands, so that two like customers are told the same."""
    derived = {one.name: one for card in cards for one in card.derived}
    rows = with_derived(list(derived.values()), thinned(frame, _MOST_ROWS))
    weights = rows[WEIGHT].to_numpy()
    weights = weights / weights.sum() * effective_size(weights) * independent_share(rows)
    found = {}
    for name in sorted({name for card in cards for name in card.spreads}):
        cuts, bands = _bands(rows[name], rows[LEFT].to_numpy() * weights, weights, name == cleaning.tenure)
        column = derived[name].column if name in derived else name
        is_money = column == cleaning.bill and not isinstance(derived.get(name), Ratio)
        found[name] = RiskBands(cuts=cuts, bands=bands, family=column, is_money=is_money)
    families = _families(rows, {name: bands for name, bands in found.items() if name not in derived})
    families |= {name: repr(feature.family) for name, feature in features_by_name(cleaning.related).items()}
    found = {
        name: one.model_copy(update={"family": families.get(one.family, one.family)}) for name, one in found.items()
    }
    return [card.model_copy(update={"risk_bands": {name: found[name] for name in card.spreads}}) for card in cards]


def _bands(values: pl.Series, left: Floats, weights: Floats, is_tenure: bool) -> tuple[list[float] | None, list[Band]]:
    if isinstance(values.dtype, pl.Enum):
        cuts, conditions = None, [Condition(column=values.name, levels=(one,)) for one in values.dtype.categories]
    else:
        cuts = [0.0] if is_flag(values) else _chi_merge(values, left, weights)
        ranges = [Condition(column=values.name, above=low, up_to=high) for low, high in pairwise([None, *cuts, None])]
        conditions = [described(one, values, is_tenure=is_tenure) for one in ranges]
    codes, overall = bin_codes(values, cuts), np.clip(left.sum() / weights.sum(), 1e-9, 1)
    leavers, size = (np.bincount(codes, amounts, len(conditions) + 1) for amounts in (left, weights))
    inside = (leavers + _PRIOR_ROWS * overall) / (size + _PRIOR_ROWS)
    outside = (left.sum() - leavers + _PRIOR_ROWS * overall) / (weights.sum() - size + _PRIOR_ROWS)
    error = np.sqrt(overall * (1 - overall) * (1 / (size + _PRIOR_ROWS) + 1 / (weights.sum() - size + _PRIOR_ROWS)))
    # A difference that chance could explain is not worth stating.
    times = np.where(np.abs(inside - outside) > Z95 * error, inside / outside, 1).round(3)
    return cuts, [Band(condition=one, times=risk) for one, risk in zip([*conditions, None], times, strict=True)]


def _chi_merge(values: pl.Series, left: Floats, weights: Floats) -> list[float]:
    cuts = round_cuts(values)
    codes = bin_codes(values, cuts)
    leavers, size = (np.bincount(codes, amounts, len(cuts) + 2)[:-1] + 1e-9 for amounts in (left, weights))
    while cuts:
        pooled = (leavers[1:] + leavers[:-1]) / (size[1:] + size[:-1])
        variance = np.maximum(pooled * (1 - pooled), 1e-9) * (1 / size[1:] + 1 / size[:-1])
        chi_squared = np.diff(leavers / size) ** 2 / variance
        weakest = int(chi_squared.argmin())
        if chi_squared[weakest] >= _CLEAR_DIFFERENCE and len(cuts) < _MOST_BANDS:
            break
        del cuts[weakest]
        starts = np.delete(np.arange(len(size)), weakest + 1)
        leavers, size = np.add.reduceat(leavers, starts), np.add.reduceat(size, starts)
    return cuts


def _families(rows: pl.DataFrame, inputs: Mapping[str, RiskBands]) -> dict[str, str]:
    """Each input joins the family of the first that it goes with, by Spearman's correlation. Levels rank by risk."""
    ranks = []
    for name, found in inputs.items():
        values = rows[name]
        if found.cuts is None:
            values = pl.Series(np.take([band.times for band in found.bands], bin_codes(values, None)))
        ranks.append(values.rank().fill_null(values.count() / 2).to_numpy())
    with np.errstate(all="ignore"):
        alike = np.abs(np.atleast_2d(np.corrcoef(ranks))) >= _SAME_THING if ranks else np.zeros((0, 0))
    families: list[str] = []
    for at, name in enumerate(inputs):
        families.append(next((families[earlier] for earlier in range(at) if alike[at, earlier]), name))
    return dict(zip(inputs, families, strict=True))
