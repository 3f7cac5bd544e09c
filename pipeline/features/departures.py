"""Who left and when, by the start and end dates of a subscriptions table."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl

from config.columns import Columns
from pipeline.core.columns import DATE, ID, KEY, LINE, STARTED
from pipeline.core.keys import id_keys
from pipeline.features.cancellations import Cancellations
from pipeline.features.cells import Faults
from pipeline.features.cleaning import clean_ids
from pipeline.features.date_columns import DateColumns
from pipeline.sources.names import require_column
from pipeline.sources.table import Table

ENDED = "__ended"

_STRAY_SHARE = 0.01
"""So few departures before all the others do not show that the record reaches back that far."""
_LONGEST_GAP_DAYS = 31


def read_departures(table: Table, columns: Columns, as_of: date) -> pl.DataFrame:
    """ID, KEY, STARTED and ENDED of the rows with an end date, future ones too. `table` is as it was opened.

    STARTED is the customer's latest start up to `as_of`, on any of their rows: if it is after ENDED, they are back.
    """
    named = DateColumns.of(table, columns)
    ids = require_column(table, columns.id or "", "the customer's id, columns.id")
    spells = []
    for partition in table.partitions:
        rows = partition.read(text=[ids], dates=named.names).frame
        rows = rows.with_columns(clean_ids(rows[ids], Faults(rows[LINE])).alias(ID)).drop_nulls(ID)
        rows = rows.filter((pl.max_horizontal(named.start, named.day) <= as_of).fill_null(True))
        rows = rows.select(ID, pl.Series(KEY, id_keys(rows[ID])), named.start.alias(STARTED), named.end.alias(ENDED))
        if named.row_date:
            # In a panel, an open row is only an earlier view of the same subscription.
            rows = rows.drop_nulls(ENDED).unique(maintain_order=True)
        # The ids of those who stay are not needed, and would take most of the memory.
        spells.append(rows.with_columns(pl.when(pl.col(ENDED).is_not_null()).then(ID)))
    return departures_of(pl.concat(spells))


def departures_in(feed: Cancellations) -> pl.DataFrame:
    """KEY and ENDED of the cancellations that have a date."""
    return feed.left.select(KEY, pl.col(DATE).alias(ENDED)).drop_nulls()


def departures_of(spells: pl.DataFrame) -> pl.DataFrame:
    """Of rows with KEY, STARTED and ENDED, those after whose end no other subscription of the customer went on."""
    ended = spells.drop_nulls(ENDED)
    if (np.diff(np.sort(spells[KEY].to_numpy())) > 0).all():
        # Nobody has a second subscription.
        return ended
    theirs = spells.select(KEY, other_start=STARTED, other_end=ENDED).join(ended.select(KEY), on=KEY, how="semi")
    has_begun = (pl.col("other_start") <= pl.col(ENDED) + timedelta(1)).fill_null(True)
    goes_on = has_begun & (pl.col("other_end") > pl.col(ENDED)).fill_null(True)
    verdicts = (
        ended.select(KEY, ENDED)
        .unique()
        .join(theirs, on=KEY)
        .group_by(KEY, ENDED)
        .agg(goes_on=goes_on.any(), latest_start=pl.col("other_start").max())
    )
    gone = ended.join(verdicts, on=[KEY, ENDED], maintain_order="left").filter(~pl.col("goes_on"))
    gone = gone.with_columns(pl.col("latest_start").alias(STARTED)).select(spells.columns)
    return gone.unique([KEY, ENDED], maintain_order=True)


@dataclass(frozen=True)
class Coverage:
    """The days over which a record of departures is complete: after `begins`, and up to `ends`."""

    begins: date
    ends: date

    @classmethod
    def of(cls, ended: pl.Series, as_of: date) -> Coverage | None:
        """An export may hold only recent leavers, and may be older than the run. Only its dates tell."""
        days = ended.filter(ended <= as_of).sort()
        if days.is_empty():
            return None
        # Where everybody leaves on one day of the month, the quiet days around it are covered too.
        gaps = days.unique().sort().diff().dt.total_days().drop_nulls().sort()
        gap = timedelta(min(gaps[len(gaps) // 2], _LONGEST_GAP_DAYS) if len(gaps) else 1)
        return cls(days[int(_STRAY_SHARE * len(days))] - gap, min(days[-1] + gap - timedelta(1), as_of))

    @property
    def days(self) -> int:
        return (self.ends - self.begins).days
