"""Finds the price list behind the bills: prices by level, rates by category, allowances and steps.

The rule search chooses the terms, and Huber regression (iteratively reweighted least squares) gives their prices.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from sklearn.linear_model import Ridge

from pipeline.core.arrays import Flags, Floats
from pipeline.core.columns import WEIGHT
from pipeline.models.fitting.assembly import assemble
from pipeline.models.fitting.binning import Product, to_lookups
from pipeline.models.fitting.design import CHECKED_ROWS, checked
from pipeline.models.fitting.sampling import MOST_TERMS
from pipeline.models.fitting.search import Search
from pipeline.models.fitting.shapes import Shape
from pipeline.models.fitting.tariff import plan_column
from pipeline.models.fitting.terms import Catalogue, Term, joined
from pipeline.models.scorecard import Scorecard, Slope

_ROUNDS = ("sample", "sample", "widen", "sample", "widen", "climb", "climb")
_HUBER_LIMIT = 1.5


def fit_prices(frame: pl.DataFrame, inputs: Sequence[str], bill: str) -> Scorecard:
    """Every row must have a bill. Neither odd bills nor absurd inputs move the prices."""
    frame = frame.filter(_are_believable(frame, inputs))
    bills, weights = frame[bill].to_numpy(), frame[WEIGHT].to_numpy()
    catalogue = Catalogue(frame, inputs, tariff=True, plan=plan_column(frame, inputs, bill))
    if not catalogue.shapes:
        return assemble(frame, float(np.median(bills)))
    weights = weights * weights.sum() / (weights @ weights)
    spread = float(np.ptp(np.quantile(bills, [0.05, 0.95])) / 3 or np.abs(bills).mean() or 1)
    search, expected = Search(catalogue, spread**2), np.full(frame.height, np.median(bills))
    trust = weights * _huber_weights(bills, expected, spread)
    for move in _ROUNDS:
        if move == "widen":
            search.chosen = list(dict.fromkeys([*search.chosen, *_rates_by_level(search)]))[:MOST_TERMS]
        search.improve(expected, trust * (bills - expected), trust, sweeps=4, greedy=move == "climb")
        columns = catalogue.columns(search.chosen or [()]).T
        for _ in range(3):
            model = Ridge(alpha=1 / search.variance).fit(columns, bills, trust)
            expected = model.predict(columns)
            trust = weights * _huber_weights(bills, expected, spread)
    amounts = dict(zip(search.chosen, model.coef_.tolist(), strict=False))
    return checked(_card(catalogue, float(model.intercept_), amounts), frame, expected[:CHECKED_ROWS])


def _are_believable(frame: pl.DataFrame, inputs: Sequence[str]) -> Flags:
    """False where an input lies so far out that it would set a slope by itself."""
    believable = np.ones(frame.height, dtype=np.bool_)
    for name in inputs:
        if frame[name].dtype != pl.Enum and frame[name].count():
            values = frame[name].to_numpy()
            low, high = np.nanquantile(values, [0.02, 0.98], method="nearest")
            believable &= ~(np.abs(values - low) > 20 * (high - low)) | (low == high)
    return believable if believable.mean() > 0.5 else np.ones_like(believable)


def _huber_weights(bills: Floats, expected: Floats, spread: float) -> Floats:
    """One over the variance of bills of that size, and less for a bill that is far from expected."""
    miss = np.abs(bills - expected)
    bands = np.array_split(expected.argsort(kind="stable"), np.clip(len(bills) // 200, 1, 5))
    usual = np.interp(expected, [np.median(expected[b]) for b in bands], [np.median(miss[b]) for b in bands])
    deviation = 1.48 * np.maximum(usual, max(np.median(miss) / 2, spread / 300))
    weights: Floats = 1 / (deviation * np.maximum(deviation, miss / _HUBER_LIMIT))
    return weights


def _rates_by_level(search: Search) -> Iterator[Term]:
    """Rates for every level, for each number and category that share a term.

    Changing one term at a time can get stuck in a patchwork that mimics such rates.
    """
    catalogue, used = search.catalogue, {index for term in search.chosen for index in term}
    for pair in sorted({catalogue.inputs_of(term) for term in search.chosen if len(term) == 2}):
        own = [(index, catalogue.shapes[index]) for at in pair for index in catalogue.of_input[at]]
        slopes = [index for index, shape in own if shape.kind == "line" or (shape.is_sloped and index in used)]
        levels = [index for index, shape in own if shape.kind == "is" and shape.landmark]
        yield from (joined((slope,), level) for slope in slopes for level in levels)


def _card(catalogue: Catalogue, intercept: float, amounts: dict[Term, float]) -> Scorecard:
    fixed: list[Product] = []
    rates: dict[Shape, list[Product]] = defaultdict(list)
    for term, amount in amounts.items():
        flags = catalogue.factors(tuple(index for index in term if not catalogue.sloped[index]))
        for shape in (catalogue.shapes[index] for index in term if catalogue.sloped[index]):
            rates[shape].append((amount / shape.span, flags))
            amount *= -shape.knot / shape.span
        if not flags:
            intercept += amount
        elif amount:
            fixed.append((amount, flags))
    slopes = [slope for shape, products in rates.items() for slope in _slopes(catalogue, shape, products)]
    return assemble(catalogue.frame, intercept, slopes=slopes, lookups=to_lookups(catalogue.inputs, fixed))


def _slopes(catalogue: Catalogue, shape: Shape, products: Sequence[Product]) -> Iterator[Slope]:
    """A rate common to everybody is added to the rates by level, so that each level's rate reads whole."""
    ones = next(({at: np.ones_like(flag)} for _, flags in products for at, flag in flags.items()), {})
    low = float(shape.knot) if shape.kind == "rise" else None
    for rates in to_lookups(catalogue.inputs, [(rate, flags or ones) for rate, flags in products]):
        yield Slope(
            input=catalogue.inputs[shape.at].axis.input,
            per_unit=rates.values,
            by=rates.axes[0] if rates.axes else None,
            fill=shape.fill if low is None else max(shape.fill, low),
            low=low,
        )
