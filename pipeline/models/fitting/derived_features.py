"""Derived features, which the churn search may take up or leave: bill residuals, and counts per unit of tenure."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from pipeline.features.related.definitions import features_by_name
from pipeline.features.schema import Cleaning
from pipeline.features.tenure import MONTHS_IN, tenure_unit
from pipeline.models.bins import slots
from pipeline.models.fitting.assembly import assemble
from pipeline.models.fitting.binning import level_axis
from pipeline.models.fitting.folds import thinned
from pipeline.models.fitting.needed_inputs import with_needed_inputs
from pipeline.models.fitting.pricing import fit_prices
from pipeline.models.fitting.tariff import plan_column
from pipeline.models.scorecard import Derived, Lookup, Ratio, Residual, Scorecard
from pipeline.models.scorer import Scorer

_FEWEST_BILLS = 50
_MOST_BILLS = 5000
_USUAL_COUNT_AT_MOST = 10


def derived_features(frame: pl.DataFrame, cleaning: Cleaning, prices: Scorecard | None = None) -> list[Derived]:
    derived: list[Derived] = []
    if (bill := cleaning.bill) and bill in cleaning.churn_inputs and frame[bill].count() >= _FEWEST_BILLS:
        billed = thinned(frame.filter(frame[bill].is_not_null()), _MOST_BILLS)
        prices = prices or with_needed_inputs(fit_prices(billed, cleaning.bill_inputs, bill), billed, bill)
        derived += _bill_residuals(billed, prices, bill)
    if (tenure := cleaning.tenure) and tenure in cleaning.churn_inputs:
        unit = tenure_unit(frame[tenure])
        derived += [
            Ratio(name=f"__ratio_{name}", column=name, per=tenure, offset=max(1, 1 / MONTHS_IN[unit]), unit=unit)
            for name in sorted(set(cleaning.churn_inputs) - {tenure, bill, *features_by_name(cleaning.related)})
            if _counts_events(frame[name])
        ]
    return derived


def _bill_residuals(frame: pl.DataFrame, prices: Scorecard, bill: str) -> Iterator[Residual]:
    """What a customer may compare their bill with: its fair price, their peers' bills, and the advertised fee."""
    if prices.spreads:
        yield Residual(name="__residual_expected", column=bill, usual=prices)
    if plan := plan_column(frame, list(prices.spreads), bill):
        axis = level_axis(frame[plan])
        level = slots(axis, frame)
        sizes = np.bincount(level, minlength=axis.size)
        numbers = [name for name, spread in prices.spreads.items() if spread.cuts is not None]
        idle = frame.with_columns(pl.lit(frame[name].min(), pl.Float64).alias(name) for name in numbers)
        for baseline, rows in {"average": frame, "base_price": idle}.items() if numbers else [("average", frame)]:
            amounts = Scorer(prices).score(rows)
            means = np.where(sizes, np.bincount(level, amounts, axis.size) / np.maximum(sizes, 1), amounts.mean())
            usual = assemble(frame, 0, lookups=[Lookup(axes=(axis,), values=means.tolist())])
            yield Residual(name=f"__residual_{baseline}", column=bill, usual=usual, baseline=baseline, plan=plan)


def _counts_events(column: pl.Series) -> bool:
    if column.dtype == pl.Enum or len(distinct := column.drop_nulls().unique().to_numpy()) < 3:
        return False
    return bool(distinct.min() == 0 and (distinct % 1 == 0).all() and np.nanmedian(column) <= _USUAL_COUNT_AT_MOST)
