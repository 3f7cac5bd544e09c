"""Opens the sources that the settings name."""

from dataclasses import replace
from datetime import date
from pathlib import Path

from config.data import Source
from config.settings import Settings
from pipeline.features.as_of import customers_as_of
from pipeline.features.date_columns import DateColumns
from pipeline.features.monthly_bill import with_monthly_bill
from pipeline.features.past.stacking import stacked
from pipeline.features.schema import Cleaning
from pipeline.sources.names import find_column
from pipeline.sources.opening import open_dated, open_table
from pipeline.sources.table import Table


def open_source(source: Source, settings: Settings, scratch: Path, as_of: date | None = None) -> Table:
    table = open_table(source, settings.data, settings.folder, scratch, as_of=as_of, wanted=_wanted(settings))
    return with_monthly_bill(table, settings.columns)


def open_snapshots(source: Source, settings: Settings, scratch: Path, as_of: date) -> list[Table]:
    """One table for each date in the source's names up to `as_of`, oldest first; or else its one table."""
    tables = open_dated(source, settings.data, settings.folder, scratch, as_of=as_of, wanted=_wanted(settings))
    return [with_monthly_bill(table, settings.columns) for table in tables]


def open_past(settings: Settings, scratch: Path, as_of: date) -> tuple[Table, str] | None:
    """The rows of all the dated snapshots, or of a panel, and the column that dates them."""
    tables = open_snapshots(settings.data.snapshots, settings, scratch, as_of)
    table = stacked(tables, settings.data.snapshots.public_path) if len(tables) > 1 else tables[0]
    row_date = DateColumns.of(table, settings.columns).row_date
    return (table, row_date) if row_date else None


def _wanted(settings: Settings) -> list[str]:
    columns = settings.columns
    return [name for name in (columns.id, columns.churned, columns.ended, columns.bill, columns.tenure) if name]


def open_customers(
    settings: Settings, cleaning: Cleaning | None, scratch: Path, as_of: date, table: Table | None = None
) -> Table:
    """The customers as of a date, with every column that the model needs worked out.

    `table` is the snapshot, or a file to score, if it is already open. With no cleaning, only the rows are chosen.
    """
    table = table or open_source(settings.data.snapshots, settings, scratch, as_of)
    inputs, origin = (cleaning.dates, cleaning.origin) if cleaning else ((), None)
    true_on = origin.true_on if origin and origin.fingerprint == table.fingerprint else None
    customers = customers_as_of(table, settings.columns, as_of, inputs, true_on)
    if settings.columns.ended and (settings.today() - as_of).days > settings.data.max_age_days:
        # One export of subscriptions shows other customers for each past week, so it is not a repeated snapshot.
        customers = replace(customers, fingerprint=f"{customers.fingerprint}@{as_of}")
    return customers


def id_column(table: Table, settings: Settings) -> str | None:
    """In a list about customers, the id goes by its name in the snapshot or in the calling list."""
    return find_column(table.columns, settings.columns.id or "") or find_column(table.columns, "customer_id")
