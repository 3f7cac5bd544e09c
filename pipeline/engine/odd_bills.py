"""Finds the bills that somebody should look at."""

import polars as pl

from pipeline.core.columns import EXPECTED_BILL, ID, LINE
from pipeline.models.model import BillModel


def odd_bills(bills: BillModel, predicted: pl.DataFrame, column: str) -> pl.DataFrame:
    """Bills twice as far off as the 90% interval reaches, and by more than 1%: about one honest bill in 1,000."""
    bill, expected, low, high, difference = map(
        pl.col, ("bill", "expected_bill", "bill_low", "bill_high", "difference")
    )
    rows = predicted.select(LINE, customer_id=ID, bill=pl.selectors.by_name(column), expected_bill=EXPECTED_BILL)
    is_priced = (predicted[name].is_not_null() for name in bills.card.needs if predicted[name].has_nulls())
    # A bill within even the interval's narrowest reach needs no interval worked out.
    may_be_far = difference.abs() > 2 * min(*bills.above, *bills.below)
    rows = rows.with_columns(difference=bill - expected)
    rows = rows[rows.select(pl.all_horizontal(may_be_far, *is_priced).arg_true()).to_series()]
    lows, highs = bills.interval(rows["expected_bill"].to_numpy())
    is_far = (difference > 2 * (high - expected)) | (difference < 2 * (low - expected))
    return rows.with_columns(bill_low=lows, bill_high=highs).filter(is_far, difference.abs() > expected.abs() / 100)
