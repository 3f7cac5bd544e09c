"""Writes a week's scores and list into the tables of `output.database`, and deletes what is pruned or erased."""

import csv
import os
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

import polars as pl

from config.settings import Settings
from jobs.delivery.database.dialects import Database, open_database, sqlite_file
from jobs.delivery.database.tables import Table, week_tables
from jobs.delivery.errors import DeliveryError, one_line
from jobs.store.pruning import oldest_week_kept
from jobs.store.week import WeekFolder
from jobs.store.workspace import Workspace

_CUSTOMER_TABLES = ("scores", "calls")


def write_week(week: WeekFolder, settings: Settings) -> None:
    """Replaces the week's rows, so that writing it twice is the same as writing it once."""
    with _connected(settings) as database:
        tables = week_tables(week, settings)
        # The schema is committed first: MySQL commits at each change to it, and PostgreSQL would lock readers out.
        database.begin()
        for table in tables:
            for change in _schema_changes(database, table):
                database.execute(change)
        database.connection.commit()

        database.begin()
        for table in tables:
            deletion = f"DELETE FROM {database.quote(table.name)} WHERE week = {database.placeholder}"
            database.execute(deletion, week.path.name)
            for rows in table.batches:
                database.insert(table.name, rows)
        if oldest_kept := oldest_week_kept(Workspace(settings), week.state.as_of):
            _delete_customers(database, settings, "week <", oldest_kept)
        database.connection.commit()


def erase_rows(ids: Iterable[str], settings: Settings) -> int:
    """Deletes these customers from every week, and returns the number of rows."""
    if (file := sqlite_file(settings)) and not file.exists():
        return 0
    with _connected(settings) as database:
        database.begin()
        deleted = sum(_delete_customers(database, settings, f"{database.exact_id} =", one) for one in ids)
        database.connection.commit()
    return deleted


def try_database(settings: Settings) -> str:
    """Logs in and tries the rights that a run needs. Nothing is changed."""
    output = settings.output
    file = sqlite_file(settings)
    if file and not os.access(file.parent, os.W_OK):
        raise DeliveryError(f"The folder of {output.public_database} is missing, or this user cannot write to it.")
    if file and not file.exists():
        return f"the next run creates {output.public_database}"
    with _connected(settings) as database:
        database.begin()
        for name in (output.table_prefix + name for name in (*_CUSTOMER_TABLES, "weeks")):
            table = database.quote(name)
            if _existing_columns(database, name):
                database.execute(f"INSERT INTO {table} (week) SELECT week FROM {table} WHERE 1 = 0")
                database.execute(f"DELETE FROM {table} WHERE 1 = 0")
            else:
                database.rehearse(f"CREATE TABLE {table} (week VARCHAR(8))")
    return f"{output.public_database} lets this user write the tables"


@contextmanager
def _connected(settings: Settings) -> Iterator[Database]:
    """Whatever has not been committed at the end is rolled back."""
    name, database = settings.output.public_database, open_database(settings)
    try:
        with closing(database.connection):
            database.configure(settings.output.timeout_seconds)
            yield database
    except database.error as fault:
        # Later lines may quote a row.
        words = one_line(str(fault.args[-1] if fault.args else fault).partition("\n")[0])
        raise DeliveryError(f"{name} refused the write: {words}.") from None
    except (pl.exceptions.PolarsError, csv.Error, UnicodeError) as fault:
        raise DeliveryError(f"The week's scores or list cannot be read ({type(fault).__name__}).") from None


def _delete_customers(database: Database, settings: Settings, comparison: str, value: str) -> int:
    tables = (settings.output.table_prefix + name for name in _CUSTOMER_TABLES)
    deletions = [
        f"DELETE FROM {database.quote(table)} WHERE {comparison} {database.placeholder}"
        for table in tables
        if _existing_columns(database, table)
    ]
    return sum(database.execute(deletion, value).rowcount for deletion in deletions)


def _schema_changes(database: Database, table: Table) -> Iterator[str]:
    """Creates the table, or adds the columns that it lacks. None is ever dropped, as earlier weeks fill it."""
    name, existing = database.quote(table.name), _existing_columns(database, table.name)
    missing = [
        f"{database.quote(column)} {_sql_type(column, kind)}"
        for column, kind in table.schema.items()
        if column not in existing
    ]
    if existing:
        yield from (f"ALTER TABLE {name} ADD COLUMN {column}" for column in missing)
        return
    yield f"CREATE TABLE {name} ({', '.join(missing)}) {database.table_options}"
    if "customer_id" in table.schema:
        yield f"CREATE INDEX {database.quote(f'{table.name}_week')} ON {name} (week, {database.indexed_id})"


def _existing_columns(database: Database, table: str) -> set[str]:
    return {name.lower() for (name,) in database.execute(database.columns_query, table).fetchall()}


def _sql_type(column: str, kind: pl.DataType) -> str:
    if column == "week":
        return "VARCHAR(8) NOT NULL"
    if kind.is_numeric():
        return "BIGINT" if kind.is_integer() else "DOUBLE PRECISION"
    return {"Boolean": "BOOLEAN", "Date": "DATE"}.get(str(kind), "TEXT")
