"""Turns a price for any billing interval and quantity into a monthly bill, wherever it is read as a number."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import polars as pl

from config.columns import Columns
from pipeline.core.columns import LINE
from pipeline.features.cells import Faults, per_value
from pipeline.features.computed import beside, without
from pipeline.features.intervals import months_in
from pipeline.sources.names import find_column, require_column
from pipeline.sources.numbers import means_no_number, parse_numbers
from pipeline.sources.table import Partition, Rows, Span, Table

NO_MONTHLY_BILL = "the monthly bill cannot be worked out from it"


def bill_terms(columns: Columns) -> dict[str, str]:
    """The columns that say what the bill covers, by their setting."""
    terms = {key: getattr(columns, key) for key in ("bill_interval", "bill_interval_count", "bill_quantity")}
    return {key: name for key, name in terms.items() if name}


def factor(term: str, cells: pl.Series) -> pl.Series:
    """What a price is multiplied by on account of one term. A blank count or quantity is 1."""
    if term == "bill_interval":
        return 1 / months_in(cells)
    counts = per_value(cells, parse_numbers).set(per_value(cells, means_no_number).fill_null(True), 1.0)
    counts = counts.set((counts <= 0).fill_null(False), None)
    return counts if term == "bill_quantity" else 1 / counts


def with_monthly_bill(table: Table, columns: Columns) -> Table:
    terms, bill = bill_terms(columns), find_column(table.columns, columns.bill or "")
    if not terms or not bill:
        return table
    header = replace(table, partitions=())
    return replace(table, partitions=[_Monthly(one, header, bill, terms) for one in table.partitions])


@dataclass(frozen=True)
class _Monthly:
    partition: Partition
    header: Table
    bill: str
    terms: dict[str, str]

    @property
    def file(self) -> str:
        return self.partition.file

    def read(
        self,
        text: Collection[str] = (),
        numbers: Collection[str] = (),
        dates: Collection[str] = (),
        within: Span | None = None,
        stored: Collection[str] = (),
    ) -> Rows:
        if self.bill not in numbers:
            return self.partition.read(text, numbers, dates, within, stored)
        # They are required only here, since a list of leavers may have the price without its terms.
        terms = {key: require_column(self.header, name, f"columns.{key}") for key, name in self.terms.items()}
        asked = [*text, *numbers, *dates, *stored]
        rows = self.partition.read([*text, *without(set(terms.values()), asked)], numbers, dates, within, stored)
        typed = rows.frame
        if again := [name for name in set(terms.values()) if name in asked and name not in text]:
            typed = beside(typed.drop(pl.selectors.by_name(again)), self.partition.read(again).frame)

        bills, faults = rows.frame[self.bill], Faults(rows.frame[LINE])
        for term, name in terms.items():
            times = factor(term, typed[name])
            faults.add(bills.is_not_null() & times.is_null(), typed[name], name, NO_MONTHLY_BILL)
            bills = bills * times
        frame = rows.frame.with_columns(bills.round(4))[[LINE, *asked]]
        return Rows(frame, pl.concat([rows.faults, *faults.found]))
