"""Reads the cancellations feed: who left, and when."""

from dataclasses import dataclass, replace
from datetime import date

import polars as pl

from config.errors import InputError
from pipeline.core.columns import DATE, ID, KEY
from pipeline.core.ids import refuse_rounded, respell
from pipeline.core.keys import id_keys
from pipeline.features.cells import per_value
from pipeline.features.date_columns import real_dates
from pipeline.features.labels import says_left
from pipeline.sources.dates import Order, parse_dates
from pipeline.sources.names import quoted
from pipeline.sources.numbers import means_no_number
from pipeline.sources.spelling import word_set, words_in
from pipeline.sources.table import Table

_END_WORDS = {"end", "fin", "termino", "effective", "closing", "close"}
_START_WORDS = word_set(
    "start started begin signup signed join joined since opened open activation activated registered registration "
    "enrolled subscribed birth alta inicio ingreso registro inscripcion nacimiento adesao cadastro debut inscription "
    "beginn eintritt"
)
_NO_DAY = r"(?i)^\s*(no|false|infinity|[0:./ -]+)\s*$"
_REMARK_WORDS = word_set("reason note notes comment comments type code fee by motivo causa tipo motif raison grund")


@dataclass(frozen=True)
class Cancellations:
    table: Table
    rows: pl.DataFrame
    """ID, KEY and DATE of every cancellation in the table, future ones too. DATE is null where it cannot be read."""
    left: pl.DataFrame
    """KEY and DATE, with nothing after the run's date."""
    staying: pl.Series
    """The ids that the table gives with no day of leaving, as in an export of every account."""
    unusable: int
    """Rows that are malformed, have no id, or hold something other than a date."""

    @classmethod
    def of(cls, table: Table, rows: pl.DataFrame, as_of: date) -> Cancellations:
        """`rows` has ID and DATE."""
        rows = rows.select(ID, pl.Series(KEY, id_keys(rows[ID])), DATE)
        left = rows.filter(pl.col(DATE).fill_null(as_of) <= as_of).drop(ID)
        return cls(table, rows, left, rows[ID].clear(), rows[DATE].null_count())

    def spelled_as(self, known: pl.Series) -> Cancellations:
        """With each KEY that of the id as `known` spells it."""
        ids = respell(self.rows[ID], known)
        keys = pl.Series(KEY, id_keys(ids))
        if not (changed := keys != self.rows[KEY]).any():
            return self
        swaps = pl.DataFrame({"old": self.rows[KEY], "new": keys}).filter(changed).unique("old")
        left = self.left.with_columns(pl.col(KEY).replace(swaps["old"], swaps["new"]))
        return replace(self, rows=self.rows.with_columns(ids, keys), left=left)


def read_cancellations(table: Table, ids: str, date_order: Order | None, as_of: date) -> Cancellations:
    """A row whose date is blank, or stands for none like 9999-12-31, is a customer who has not left."""
    dates = _date_column(table, ids)
    parts, unusable = [], 0
    for partition in table.partitions:
        rows = partition.read(text=[ids, dates])
        cells = rows.frame.select(pl.col(ids).str.strip_chars().replace("", None).alias(ID), pl.col(dates).alias(DATE))
        unusable += rows.faults.height + cells.filter(pl.col(ID).is_null())[DATE].count()
        parts.append(cells.drop_nulls(ID))
    typed = pl.concat(parts)
    days = per_value(typed[DATE], lambda cells: parse_dates(cells.alias(dates), date_order)).alias(DATE)
    is_open = per_value(typed[DATE], _means_open).fill_null(True)
    is_open |= days.is_not_null() & pl.select(real_dates(pl.lit(days))).to_series().is_null()
    found = Cancellations.of(table, typed.with_columns(days).filter(~is_open), as_of)
    refuse_rounded(found.rows[ID], table.name)
    return replace(found, staying=typed[ID].filter(is_open), unusable=found.unusable + unusable)


def _means_open(cells: pl.Series) -> pl.Series:
    return means_no_number(cells) | cells.str.contains(_NO_DAY)


def _date_column(table: Table, ids: str) -> str:
    others = [name for name in table.columns if name != ids]
    first = table.partitions[0].read(text=others).frame if others else pl.DataFrame()
    if others and not first.height:
        return others[0]
    filled = {name: first[name].filter(~per_value(first[name], _means_open)).drop_nulls() for name in others}
    samples = {name: cells.head(500) for name, cells in filled.items()}
    every = [name for name, cells in samples.items() if parse_dates(cells, "day-first").count() > len(cells) / 2]
    dated = [name for name in every if _is_ending(name) or not _START_WORDS & set(words_in(name))]
    blank = [name for name, cells in samples.items() if cells.is_empty() and not _REMARK_WORDS & set(words_in(name))]
    if not every:
        dated = blank
    elif not any(map(says_left, dated)):
        # In an export of every account the right column is blank until somebody leaves.
        dated += filter(_is_ending, blank)
    plain = [name for name in dated if name.strip().lower() == DATE]
    for candidates in (dated, list(filter(_is_ending, dated)), plain):
        if len(candidates) == 1:
            return candidates[0]
    if every and not dated:
        raise InputError(
            f"{table.name} has no date of leaving: {quoted(every)} reads as the day on which a customer began. "
            "Add the day on which they left, in a column called `cancelled_on`."
        )
    if dated:
        raise InputError(
            f"{table.name} has several date columns: {quoted(dated)}. "
            "Call the one on which the customer left `cancelled_on`, and no other after a cancellation."
        )
    raise InputError(f"{table.name} needs a column with the date of each cancellation. It has {quoted(table.columns)}.")


def _is_ending(name: str) -> bool:
    return bool(says_left(name) or _END_WORDS & set(words_in(name)))
