"""What the dates in a table of customers mean."""

from dataclasses import dataclass
from datetime import date

import polars as pl

from config.columns import Columns
from pipeline.features.labels import says_left
from pipeline.features.schema import AS_OF, DateInput
from pipeline.features.tenure import DAYS_IN
from pipeline.sources.names import find_column
from pipeline.sources.spelling import TRUE, fold_flag
from pipeline.sources.table import Table

UNREADABLE_END = "the end date cannot be read"

_REAL_DATES = date(1901, 1, 2), date(2089, 12, 31)
_UNIX_ZERO = date(1970, 1, 1)


def real_dates(days: pl.Expr) -> pl.Expr:
    """Null in place of what systems write for "no date", such as 1900-01-01, 1970-01-01 and 9999-12-31."""
    return pl.when(days.is_between(*_REAL_DATES) & (days != _UNIX_ZERO)).then(days)


@dataclass(frozen=True)
class DateColumns:
    """`columns.started`, `ended` and `as_of` as a table spells them. A snapshot may lack those of the history."""

    started: str | None
    ended: str | None
    row_date: str | None

    @classmethod
    def of(cls, table: Table, columns: Columns) -> DateColumns:
        started, ended, row_date = (
            find_column(table.columns, name) if name else None
            for name in (columns.started, columns.ended, columns.as_of)
        )
        return cls(started, ended, AS_OF if AS_OF in table.columns else row_date)

    @property
    def names(self) -> list[str]:
        return [name for name in (self.started, self.ended, self.row_date) if name]

    @property
    def day(self) -> pl.Expr:
        return _dates(self.row_date)

    @property
    def start(self) -> pl.Expr:
        return _dates(self.started)

    @property
    def typed_end(self) -> pl.Expr:
        return _dates(self.ended)

    @property
    def end(self) -> pl.Expr:
        """Whoever started after their end date has come back, and has none."""
        return pl.when((self.start <= self.typed_end).fill_null(True)).then(self.typed_end)


def date_input(one: DateInput, day: date | pl.Expr) -> pl.Expr:
    if one.column is None:
        return pl.lit(0.0).alias(one.name)
    days_until = (_dates(one.column) - day).dt.total_days()
    days = days_until if one.measure == "until" else (-days_until).clip(lower_bound=0)
    return (days / DAYS_IN[one.unit]).floor().alias(one.name)


def unreadable_ends(faults: pl.DataFrame, named: DateColumns) -> pl.DataFrame:
    """Rows to set aside whole, since their customer may have left. A word such as `No` or `active` means open."""
    cells = faults.filter(pl.col("column") == (named.ended or ""))
    doubtful = [cell for cell in cells["value"].drop_nulls().unique() if _may_have_ended(cell)]
    return cells.filter(pl.col("value").is_in(doubtful)).with_columns(
        column=pl.lit(None, pl.String), cause=pl.lit(UNREADABLE_END)
    )


def _may_have_ended(cell: str) -> bool:
    return bool(set(cell) & set("123456789") or says_left(cell) or fold_flag(cell) == TRUE)


def _dates(name: str | None) -> pl.Expr:
    return real_dates(pl.selectors.by_name(name).as_expr()) if name else pl.lit(None, pl.Date)
