"""Fits the bill scorecard, with its 90% interval and its tariff. The churn label plays no part."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from pipeline.arrays import Floats
from pipeline.models.design import fit_least_squares
from pipeline.models.folds import deal_folds, held_out_scores, training_parts
from pipeline.models.model import BillModel
from pipeline.models.tariff import read_tariff
from pipeline.snapshot.schema import WEIGHT, Cleaning

_ROWS_PER_KNOT = 400
_MOST_KNOTS = 8


@dataclass(frozen=True)
class BillFit:
    model: BillModel
    actual: Floats
    """The known bills, in the frame's order."""
    held_out: Floats
    linear_held_out: Floats


def fit_bills(frame: pl.DataFrame, cleaning: Cleaning, kind: str) -> BillFit:
    bill, inputs = cleaning.bill, cleaning.bill_inputs
    assert bill
    frame = frame.filter(frame[bill].is_not_null())
    actual, folds = frame[bill].to_numpy(), deal_folds(frame)
    cards = [fit_least_squares(part, inputs, bill) for part in training_parts(frame, folds)]
    held_out = held_out_scores(cards, frame, folds)
    card = fit_least_squares(frame, inputs, bill)
    mae = float(np.average(np.abs(actual - held_out), weights=frame[WEIGHT].to_numpy()))
    knots, below, above = _interval(held_out, actual).T.tolist()
    model = BillModel(
        kind="linear", card=card, knots=knots, below=below, above=above, tariff=read_tariff(card, frame, mae)
    )
    return BillFit(model, actual, held_out, held_out)


def _interval(expected: Floats, actual: Floats) -> Floats:
    """A row for each band of expected bills: its middle, and how far 5% of bills fall below and above."""
    bands = np.array_split(expected.argsort(), np.clip(len(actual) // _ROWS_PER_KNOT, 1, _MOST_KNOTS))
    reach = [np.quantile((actual - expected)[band], [0.05, 0.95]) * [-1, 1] for band in bands]
    return np.column_stack([[np.median(expected[band]) for band in bands], np.maximum(reach, 0.005)])
