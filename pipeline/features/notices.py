"""Finds the customers who have cancelled but are still served, by a second date, a flag or a status."""

import re
from collections.abc import Iterable, Sequence
from functools import partial

import polars as pl

from config.columns import Columns
from pipeline.features.cells import per_value
from pipeline.features.date_columns import real_dates
from pipeline.features.labels import says_left
from pipeline.sources.dates import ORDERS, parse_dates
from pipeline.sources.names import find_column, require_column
from pipeline.sources.spelling import FALSE, TRUE, fold_flag, made_of, word_set, words_in
from pipeline.sources.table import Table

_CANCELLING = word_set(
    "cancel cancels canceled cancelled canceling cancelling cancelation cancellation terminate termination notice "
    "nonrenewal nonrenewing baja cancelacion cancelado cancelar cancelamento preaviso resiliation resilie preavis "
    "kundigung kundigungs gekundigt disdetta opzegging opgezegd"
)
_AHEAD = word_set(
    "end pending scheduled requested request will notice nonrenewal nonrenewing preaviso preavis pendiente pendente "
    "programada programado solicitud solicitada solicitado pedido demande final fim fin vorgemerkt"
)
_BESIDE = word_set(
    "at on date datum am utc time is has flag of the period term cycle billing given gave received effective for to "
    "subscription fecha data de del do al periodo"
)
_STATUS = word_set("status state estado situacao statut")
_BESIDE_A_STATUS = word_set("subscription account customer contract membership billing renewal de del")
_NOT_RENEWING = re.compile(r"\b(?:non|not|no|wont) ?(?:to )?renew")
_NOT = word_set("no not non never sin sem nao nicht")


def notice_columns(table: Table, columns: Columns) -> list[str]:
    """Those of `columns.notice`, or else those that are named so."""
    if columns.notice is not None:
        return [require_column(table, name, "columns.notice") for name in columns.notice]
    return named_as_notices(table.columns, columns)


def named_as_notices(names: Sequence[str], columns: Columns) -> list[str]:
    """A bare `canceled_at` is the day of notice only where another column is the day of leaving."""
    ended, label = (find_column(names, name) if name else None for name in (columns.ended, columns.churned))

    def tells(name: str) -> bool:
        words = made_of(name.rpartition(".")[2], _CANCELLING | _AHEAD | _BESIDE | {"renew"})
        if name == label:
            return bool(ended) and is_status(name)
        # A `notice_period` or a `cancellation_term` is a clause of the contract.
        is_clause = words & {"period", "term", "cycle", "periodo"} and not words & {"end", "final", "fim", "fin"}
        if words & _CANCELLING and not is_clause:
            return name != ended and bool(ended or words & _AHEAD)
        # Without end dates, `State` is more likely a part of the address.
        return words == {"will", "renew"} or (is_status(name) and bool(ended or words_in(name) != ["state"]))

    return list(filter(tells, names))


def is_status(name: str) -> bool:
    """A column of words, of which only some mean notice."""
    words = made_of(name.rpartition(".")[2], _STATUS | _BESIDE_A_STATUS)
    return bool(words & _STATUS) or words_in(name)[-3:] == ["scheduled", "change", "action"]


def on_notice(columns: Iterable[pl.Series], started: pl.Series | None) -> pl.Expr:
    """`columns` are as typed, under their own names. A date before the customer's start is about an earlier stay."""
    signs = []
    for cells in columns:
        dated = per_value(cells, _latest_reading)
        days, worded = pl.lit(dated), cells.set(dated.is_not_null(), None)
        signs.append(pl.lit(per_value(worded, partial(_say_notice, column=cells.name))))
        signs.append(days.is_not_null() if started is None else days >= pl.lit(started).fill_null(days))
    return pl.any_horizontal(sign.fill_null(False) for sign in signs)


def _say_notice(distinct: pl.Series, column: str) -> pl.Series:
    name = " ".join(words_in(column))
    meaning_notice = FALSE if "renew" in name and not _NOT_RENEWING.search(name) else TRUE
    of_a_status = is_status(column)

    def says(cell: str) -> bool:
        if fold_flag(cell) in (TRUE, FALSE):
            return not of_a_status and fold_flag(cell) == meaning_notice
        words = set(words_in(cell))
        if _NOT_RENEWING.search(" ".join(words_in(cell))):
            return True
        if words & _NOT:
            return False
        is_ahead = words & (_AHEAD | {"cancel", "canceling", "cancelling"})
        return bool(words & _CANCELLING and is_ahead) if of_a_status else bool(says_left(cell) or words & _CANCELLING)

    return pl.Series(map(says, distinct), dtype=pl.Boolean)


def _latest_reading(distinct: pl.Series) -> pl.Series:
    """Whichever of day and month comes first, so that an unclear date withholds and stops nothing."""
    return pl.select(pl.max_horizontal(real_dates(pl.lit(parse_dates(distinct, one))) for one in ORDERS)).to_series()
