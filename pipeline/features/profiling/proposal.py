"""Proposes the `[columns]` settings for a file that nobody has described."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date

import polars as pl

from config.columns import Columns
from config.errors import SettingsError
from pipeline.features.computed import only
from pipeline.features.labels import read_labels, says_left
from pipeline.features.profiling.bill_choice import check_comparable, choose_bill, choose_terms
from pipeline.features.profiling.date_roles import choose_ended, choose_row_date, choose_started, date_columns
from pipeline.features.profiling.kinds import kind_of
from pipeline.features.profiling.label_choice import choose_label, choose_left
from pipeline.features.profiling.role_choice import (
    choose_account,
    choose_id,
    choose_tenure,
    is_code,
    repeated_ids,
)
from pipeline.features.profiling.sample import MOST_ROWS, take_sample
from pipeline.features.schema import AS_OF
from pipeline.sources.names import require_column
from pipeline.sources.table import Table

_NAMING_A_COLUMN = ("id", "churned", "bill", "started", "ended", "account", "team")


@dataclass(frozen=True)
class _Outcome:
    ended: str | None = None
    churned: str | None = None
    left: tuple[str, ...] = ()


def propose(table: Table, given: Columns, today: date, *, has_cancellations: bool = False) -> Columns:
    """What is given is kept; the rest is chosen from the file."""
    spelled = {
        key: require_column(table, name, f"--{key}") for key in _NAMING_A_COLUMN if (name := getattr(given, key))
    }
    given = given.model_copy(update=spelled)
    text = _sample(table, given.id)
    dates = date_columns(text.drop(AS_OF, strict=False))
    id_column, row_date = _id_and_row_date(text, dates, given)
    if id_column and not given.id and text.height == MOST_ROWS:
        # Only a sample of whole customers shows whether they come on several dates.
        return propose(table, given.model_copy(update={"id": id_column}), today, has_cancellations=has_cancellations)

    dates = _apart_from(dates, row_date, given.started)
    outcome = _outcome(text, dates, given, today, is_needed=not has_cancellations)
    started = given.started or choose_started(_apart_from(dates, outcome.ended))
    rows = text.filter(text[id_column].is_last_distinct()) if id_column else text.unique()
    account = given.account or (choose_account(rows, id_column) if id_column else None)
    taken = {AS_OF, id_column, row_date, account, started, outcome.ended, outcome.churned}
    kinds = {cells.name: kind_of(cells) for cells in rows if cells.name not in taken}
    amounts = [name for name, kind in kinds.items() if kind == "number" and rows[name].n_unique() > 2]
    bill = given.bill or choose_bill(amounts)
    terms = choose_terms(_apart_from(rows, *taken - {bill}), bill) if bill else {}
    if bill and not given.bill:
        check_comparable(rows, bill, terms)
    amounts = [name for name in amounts if name not in (bill, *terms.values())]
    tenure = choose_tenure(amounts)
    return Columns(
        id=id_column,
        account=account,
        team=given.team,
        started=started,
        ended=outcome.ended,
        as_of=row_date,
        churned=outcome.churned,
        left=outcome.left,
        bill=bill,
        bill_interval=terms.get("bill_interval"),
        bill_interval_count=terms.get("bill_interval_count"),
        bill_quantity=terms.get("bill_quantity"),
        tenure=tenure,
        categorical=tuple(name for name in amounts if name != tenure and is_code(rows[name])),
        show=tuple(name for name, kind in kinds.items() if kind == "personal"),
    )


def _apart_from(frame: pl.DataFrame, *names: str | None) -> pl.DataFrame:
    return only(frame, (name for name in frame.columns if name not in names))


def _sample(table: Table, id_column: str | None) -> pl.DataFrame:
    text = take_sample(table, table.columns, id_column).text[list(table.columns)]
    if text.is_empty():
        raise SettingsError(f"{table.name} has a header but no customers.")
    return text


def _id_and_row_date(text: pl.DataFrame, dates: pl.DataFrame, given: Columns) -> tuple[str | None, str | None]:
    if AS_OF in text:
        text, dates = text.filter(pl.col(AS_OF) == pl.col(AS_OF).max()).drop(AS_OF), pl.DataFrame()
    # In a panel the customer's id repeats, and a column that does not is only the row's.
    for name in [given.id] if given.id else repeated_ids(text):
        if row_date := choose_row_date(dates, text[name]):
            return name, row_date
    if given.id:
        return given.id, None
    rows = text.unique()
    return choose_id(rows, {cells.name: kind_of(cells) for cells in rows}), None


def _outcome(text: pl.DataFrame, dates: pl.DataFrame, given: Columns, today: date, *, is_needed: bool) -> _Outcome:
    ended = given.ended or choose_ended(dates, None, today)
    undated = _apart_from(text, *dates.columns, AS_OF, given.ended)
    if given.churned or given.left or (is_needed and not ended):
        label = given.churned or choose_label(undated, given.left)
        values = choose_left(text[label], given.left)
        return _Outcome(given.ended or _agreeing(dates, text[label], values, today) or ended, label, values)
    # Beside dates, a status is only a safeguard, for a leaver whose date is missing.
    with suppress(SettingsError):
        label = choose_label(undated, ())
        values = _usual_left(text[label])
        agreeing = _agreeing(dates, text[label], values, today)
        if agreeing or not ended:
            return _Outcome(given.ended or agreeing, label, values)
    return _Outcome(ended)


def _usual_left(cells: pl.Series) -> tuple[str, ...]:
    """A status may have many values, such as `trialing` and `past_due`, of which only some need be understood."""
    named = tuple(sorted({cell.strip() for cell in cells.drop_nulls().unique() if says_left(cell)}))
    return choose_left(cells, named)


def _agreeing(dates: pl.DataFrame, cells: pl.Series, values: tuple[str, ...], today: date) -> str | None:
    return choose_ended(dates, read_labels(cells, values).fill_null(False), today)
