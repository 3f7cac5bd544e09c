"""Which rows are not independent: those of one customer on several dates, and those of one account's lines."""

import numpy as np
import polars as pl

from pipeline.core.arrays import Codes, Keys
from pipeline.core.columns import ACCOUNT, KEY, LEFT, ROW

_FEWEST_CUSTOMERS = 50
_LARGEST_SHARE, _FEW_LINES = 0.02, 10
"""An account with more of the customers, and more lines, is a reseller or a placeholder. Its lines stand alone."""


def cluster_numbers(frame: pl.DataFrame) -> tuple[Keys, Codes]:
    """The distinct accounts, or else customers, and each row's place among them."""
    if frame[KEY].n_unique() < _FEWEST_CUSTOMERS:
        # Without ids a key stands for the inputs, and so few of them are kinds of customer, not customers.
        return np.arange(frame.height, dtype=np.uint64), np.arange(frame.height)
    return np.unique(_cluster_keys(frame).to_numpy(), return_inverse=True)


def clusters(frame: pl.DataFrame) -> Keys | None:
    """Each row's cluster for a cluster-robust interval, unless all rows are independent."""
    return _cluster_keys(frame).to_numpy() if ACCOUNT in frame else repeated_customers(frame)


def repeated_customers(frame: pl.DataFrame) -> Keys | None:
    """Each row's key, if some customer has several rows. Without ids, rows that share a key are only alike."""
    if KEY not in frame or (ROW in frame and frame[ROW].equals(frame[KEY])):
        return None
    return frame[KEY].to_numpy() if frame[KEY].n_unique() < frame.height else None


def independent_share(frame: pl.DataFrame) -> float:
    """The share of the evidence that is not repeated.

    One departure labels a customer's rows on several dates, and may take an account's other lines with it.
    """
    if not frame[LEFT].any():
        return 1.0
    share = 1.0
    if repeated_customers(frame) is not None:
        leavers = frame[KEY].filter(frame[LEFT])
        share = leavers.n_unique() / leavers.len()
    return share / _design_effect(frame) if ACCOUNT in frame else share


def _cluster_keys(frame: pl.DataFrame) -> pl.Series:
    """A customer who moved between accounts counts with the last one."""
    if ACCOUNT not in frame:
        return frame[KEY]
    rows = frame.select(KEY, pl.col(ACCOUNT).last().over(KEY))
    most_lines = max(_FEW_LINES, _LARGEST_SHARE * frame[KEY].n_unique())
    is_usual = pl.col(KEY).is_first_distinct().sum().over(ACCOUNT) <= most_lines
    return rows.select(pl.when(is_usual).then(ACCOUNT).otherwise(KEY)).to_series()


def _design_effect(frame: pl.DataFrame) -> float:
    """Kish's design effect of accounts: 1 where lines leave one by one, and their number where they go at once."""
    customers = frame.select(KEY, LEFT, _cluster_keys(frame).alias(ACCOUNT))
    customers = customers.group_by(KEY, maintain_order=True).agg(pl.col(LEFT).any(), pl.col(ACCOUNT).first())
    left = customers[LEFT].to_numpy()
    residuals = left - left.mean()
    by_account = np.bincount(np.unique(customers[ACCOUNT].to_numpy(), return_inverse=True)[1], residuals)
    return max(1.0, float(by_account @ by_account / (residuals @ residuals))) if residuals.any() else 1.0
