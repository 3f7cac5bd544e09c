"""Finds columns that give the bill away, so that a wrong bill would look expected."""

import re

import numpy as np
import polars as pl

from pipeline.core.arrays import Floats
from pipeline.features.profiling.leakage import logarithms
from pipeline.features.schema import LeftOut
from pipeline.sources.spelling import word_set, words_in

MOST_ROWS = 2_000
MOST_SPANS = 30
FEW_COUNTS = 5
LEAST_ROWS, LEAST_SHARE = 20, 0.3
SCATTER_OF_A_COPY, SCATTER_OF_A_TOTAL, SCATTER_OF_A_NAMED_TOTAL = 0.2, 0.35, 0.75

_MONEY = re.compile(
    r"charges?|revenues?|bill.*|paid|spen[dt]|amount|invoice.*|factura.*|monto|importe|ingresos?|umsatz"
)
_USAGE = word_set("minutes mins minutos seconds hours gb mb kwh m3 usage consumo calls seats units lines users")


def bill_leaks(numbers: pl.DataFrame, bill: pl.Series, tenure: str | None) -> list[LeftOut]:
    """Totals over a customer's months, and the bill again: with tax, for a year, or for last month."""
    bills = logarithms(bill.head(MOST_ROWS).to_numpy())
    logs = {values.name: logarithms(values.head(MOST_ROWS).to_numpy()) for values in numbers}
    counts = [values.name for values in numbers if (values == values.round()).all() and values.n_unique() > FEW_COUNTS]
    spans = [tenure] if tenure in logs else counts[:MOST_SPANS]
    leaks = []
    for name, values in logs.items():
        words = words_in(name)
        # A bill may honestly be a price times what was used.
        if _USAGE.isdisjoint(words) and _scatter(values, bills) < SCATTER_OF_A_COPY:
            leaks.append(LeftOut(column=name, reason="bill_again", leak=True))
            continue
        limit = SCATTER_OF_A_NAMED_TOTAL if any(map(_MONEY.fullmatch, words)) else SCATTER_OF_A_TOTAL
        if span := next(
            (span for span in spans if span != name and _scatter(values - logs[span], bills) < limit), None
        ):
            leaks.append(LeftOut(column=name, reason="bill_total", other=span, leak=True))
    return leaks


def _scatter(guesses: Floats, bills: Floats) -> float:
    """How much the bill varies around the guess, as a share of how much it varies anyway. Both are logarithms."""
    known = ~np.isnan(guesses + bills)
    if known.sum() < max(LEAST_ROWS, LEAST_SHARE * np.isfinite(bills).sum()):
        return np.inf
    around_guess, anyway = (np.ptp(np.quantile(gaps[known], [0.1, 0.9])) for gaps in (bills - guesses, bills))
    return float(around_guess / anyway) if anyway > 0 else np.inf
