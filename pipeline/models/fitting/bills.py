"""Fits the bill scorecard, its tariff, and a 90% interval from out-of-fold residuals. The churn label plays no part."""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from pipeline.core.arrays import Floats
from pipeline.core.columns import WEIGHT
from pipeline.features.schema import Cleaning
from pipeline.models.fitting.design import fit_least_squares
from pipeline.models.fitting.executors import IN_PROCESS, on_one_thread
from pipeline.models.fitting.folds import FEWEST_FOLDS, deal_folds, score_held, split, thinned
from pipeline.models.fitting.needed_inputs import with_needed_inputs
from pipeline.models.fitting.pricing import fit_prices
from pipeline.models.fitting.tariff import read_tariff
from pipeline.models.model import BillModel
from pipeline.models.scorecard import Scorecard

SEARCHED = "searched"
_MOST_ROWS = 12_000
_ENOUGH_HELD_OUT = 1_500
"""Folds are fitted only until so many bills have been judged."""
_ROWS_PER_KNOT = 400
_MOST_KNOTS = 8
_PRICE_OF_CLUTTER = 1.01
"""The linear model lists every input, so it must be this much closer to win."""


@dataclass(frozen=True)
class BillFit:
    model: BillModel
    actual: Floats
    """The bills that were held out."""
    held_out: Floats
    linear_held_out: Floats


def fit_bills(frame: pl.DataFrame, cleaning: Cleaning, kind: str, executor: Executor = IN_PROCESS) -> BillFit:
    bill, inputs = cleaning.bill, cleaning.bill_inputs
    assert bill
    frame = frame.filter(frame[bill].is_not_null())
    folds = deal_folds(frame, most=FEWEST_FOLDS)
    splits = split(frame, folds, most=math.ceil(_ENOUGH_HELD_OUT / (folds == 0).sum()))
    actual, weights = (pl.concat(one.held[name] for one in splits).to_numpy() for name in (bill, WEIGHT))
    fits, full_search = {"linear": fit_least_squares}, None
    if kind == "auto":
        fits[SEARCHED] = _search_prices
        # A fold that has all the rows that a search can use leaves nothing to gain from the rest.
        if splits[0].learned.height < _MOST_ROWS:
            full_search = executor.submit(on_one_thread, _search_prices, frame, inputs, bill)
    with threadpool_limits(1):
        cards = {name: [fit(one.learned, inputs, bill) for one in splits] for name, fit in fits.items()}
        held_out = {name: score_held(cards[name], splits) for name in fits}
        maes = {name: np.average(np.abs(actual - held_out[name]), weights=weights) for name in fits}
        best = min(fits, key=lambda name: maes[name] * (_PRICE_OF_CLUTTER if name == "linear" else 1))
        if best == SEARCHED:
            card = full_search.result() if full_search else cards[SEARCHED][0]
        else:
            card = fit_least_squares(frame, inputs, bill)
    card = with_needed_inputs(card, frame, bill)
    knots, below, above = _interval(held_out[best], actual).T.tolist()
    tariff = read_tariff(card, frame, bill, float(maes[best]))
    model = BillModel(kind=best, card=card, knots=knots, below=below, above=above, tariff=tariff)
    return BillFit(model, actual, held_out[best], held_out["linear"])


def _search_prices(frame: pl.DataFrame, inputs: Sequence[str], target: str) -> Scorecard:
    return fit_prices(thinned(frame, _MOST_ROWS), inputs, target)


def _interval(expected: Floats, actual: Floats) -> Floats:
    """A row for each band of expected bills: its middle, and how far off are the lowest and highest 5% of bills."""
    bands = np.array_split(expected.argsort(kind="stable"), np.clip(len(actual) // _ROWS_PER_KNOT, 1, _MOST_KNOTS))
    # Weibull's quantiles are the ones that cover the stated share of new bills, even from few rows.
    reach = [np.quantile((actual - expected)[band], [0.05, 0.95], method="weibull") * [-1, 1] for band in bands]
    return np.column_stack([[np.median(expected[band]) for band in bands], np.maximum(reach, 0.005)])
