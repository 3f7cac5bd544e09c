"""A history's sampled rows with their dates read, and the customers that they show on any past day."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date

import polars as pl

from config.columns import Columns
from config.errors import InputError
from pipeline.core.columns import KEY, LEFT, LINE, STARTED
from pipeline.features.as_of import customers_as_of
from pipeline.features.date_columns import real_dates, unreadable_ends
from pipeline.features.departures import ENDED
from pipeline.features.profiling.kinds import holds_dates, kind_of
from pipeline.features.profiling.roles import Roles
from pipeline.features.profiling.sample import Sample
from pipeline.features.schema import AS_OF, DateInput
from pipeline.sources.table import FAULTS, Rows, Span, Table


@dataclass(frozen=True)
class DatedSample:
    sample: Sample
    rows: pl.DataFrame
    """LINE (the place in the sample), KEY, LEFT (the label), STARTED, ENDED, AS_OF, and each column of dates."""
    date_columns: list[str]
    """Those that may become inputs."""

    @classmethod
    def read(cls, sample: Sample, labels: pl.Series, roles: Roles) -> DatedSample:
        named, read = roles.dates, sample.dates(roles.dates.names)
        rows = read.frame.with_columns(
            sample.text[KEY],
            labels.alias(LEFT),
            named.start.alias(STARTED),
            named.end.alias(ENDED),
            named.day.alias(AS_OF),
        )
        if not sample.has_ids:
            # The key then stands for a row's cells, and rows that are alike are still different customers.
            rows = rows.with_columns(pl.col(KEY) + pl.int_range(pl.len(), dtype=pl.UInt64).over(KEY))
        date_columns = []
        for name in sorted(set(roles.candidates) - {*named.names, *roles.categorical, *roles.numeric}):
            if name in sample.text and holds_dates(sample.text[name]) and kind_of(sample.text[name]) == "date":
                # A column that does not settle its order of day and month is left out, and stops nothing.
                with suppress(InputError):
                    rows = rows.with_columns(sample.dates([name]).frame.select(real_dates(pl.exclude(LINE))))
                    date_columns.append(name)
        doubtful = unreadable_ends(read.faults, named)[LINE]
        return cls(sample, rows.filter(~pl.col(LINE).is_in(doubtful.implode())), date_columns)

    def with_columns(self, *columns: pl.Series | pl.Expr) -> DatedSample:
        return replace(self, rows=self.rows.with_columns(columns))

    def filter(self, condition: pl.Expr) -> DatedSample:
        return replace(self, rows=self.rows.filter(condition))

    def with_cancellations(self, cancelled: pl.DataFrame) -> DatedSample:
        """A row with no end date of its own ends on its customer's first cancellation since it began."""
        since = self.rows.select(KEY, pl.col(STARTED).fill_null(date.min))
        return self.with_columns(pl.col(ENDED).fill_null(next_departure(since, cancelled, STARTED)))

    def customers_on(self, day: date, inputs: Sequence[DateInput], *, is_panel: bool) -> pl.DataFrame:
        """LINE, AS_OF and the inputs, by the same function that gives the weekly run its customers."""
        rows = self.rows if is_panel else self.rows.drop(AS_OF)
        table = Table("", rows.columns, [_InMemory(rows)], fingerprint="")
        customers = customers_as_of(table, Columns(started=STARTED, ended=ENDED), day, inputs)
        frame = customers.partitions[0].read(numbers=[one.name for one in inputs]).frame
        return frame.with_columns(pl.lit(day).alias(AS_OF))


def next_departure(rows: pl.DataFrame, departures: pl.DataFrame, since: str) -> pl.Series:
    """For each row, the first ENDED of its KEY on or after its date in `since`."""
    ordered = rows.select(KEY, since).with_row_index().sort(since)
    ends = departures.select(KEY, ENDED).drop_nulls().sort(ENDED)
    found = ordered.join_asof(ends, left_on=since, right_on=ENDED, by=KEY, strategy="forward", check_sortedness=False)
    return found.sort("index")[ENDED]


@dataclass(frozen=True)
class _InMemory:
    frame: pl.DataFrame
    file: str = ""

    def read(
        self,
        text: Collection[str] = (),
        numbers: Collection[str] = (),
        dates: Collection[str] = (),
        within: Span | None = None,
        stored: Collection[str] = (),
    ) -> Rows:
        return Rows(self.frame[[LINE, *text, *numbers, *dates, *stored]], pl.DataFrame(schema=FAULTS))
