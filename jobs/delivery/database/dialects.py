"""What differs between SQLite, PostgreSQL and MySQL or MariaDB. Values are always sent apart from the statements."""

import sqlite3
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from config.data import Source
from config.settings import Settings
from jobs.delivery.errors import DeliveryError
from pipeline.sources.readers.sql import mysql, postgres


class Database:
    """A DB-API connection that commits only when told to."""

    placeholder = "%s"
    columns_query: str
    """Lists the columns of the table that is its parameter, and nothing if there is no such table."""
    table_options = ""
    indexed_id = "customer_id"
    exact_id = "customer_id"
    """The id where a comparison must tell `aB` from `Ab`."""

    def __init__(self, connection: Any) -> None:
        self.connection = connection
        self.error: type[Exception] = connection.Error

    def configure(self, timeout: float) -> None:
        """Sets up the session, and limits its wait for a lock."""

    def quote(self, name: str) -> str:
        return f'"{name}"'

    def execute(self, statement: str, *values: object) -> Any:
        cursor = self.connection.cursor()
        cursor.execute(statement, values)
        return cursor

    def begin(self) -> None:
        """The drivers for servers begin a transaction by themselves."""

    def rehearse(self, statement: str) -> None:
        """Tries a change to the schema, which a rollback then undoes."""
        self.execute(statement)

    def insert(self, table: str, rows: pl.DataFrame) -> None:
        places = ", ".join([self.placeholder] * rows.width)
        statement = f"INSERT INTO {self.quote(table)} ({self.listed(rows.columns)}) VALUES ({places})"
        self.connection.cursor().executemany(statement, self._values(rows))

    def listed(self, names: Iterable[str]) -> str:
        return ", ".join(map(self.quote, names))

    def _values(self, rows: pl.DataFrame) -> Sequence[tuple[object, ...]]:
        return rows.cast({pl.Date: pl.String}).rows()


class Sqlite(Database):
    placeholder = "?"
    columns_query = "SELECT name FROM pragma_table_info(?)"

    def configure(self, timeout: float) -> None:
        """Deleted rows would otherwise stay readable in the file."""
        self.execute("PRAGMA secure_delete = ON")

    def begin(self) -> None:
        self.execute("BEGIN IMMEDIATE")


class Postgres(Database):
    columns_query = "SELECT attname FROM pg_attribute WHERE attrelid = to_regclass(%s) AND NOT attisdropped"

    def configure(self, timeout: float) -> None:
        self.execute("SELECT set_config('lock_timeout', %s, false)", f"{timeout * 1000:.0f}")

    def insert(self, table: str, rows: pl.DataFrame) -> None:
        statement = f"COPY {self.quote(table)} ({self.listed(rows.columns)}) FROM STDIN (FORMAT csv)"
        with self.connection.cursor().copy(statement) as copy:
            copy.write(rows.write_csv(include_header=False))


class Mysql(Database):
    columns_query = (
        "SELECT column_name FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = %s"
    )
    table_options = "ENGINE=InnoDB CHARACTER SET utf8mb4"
    indexed_id = "customer_id(64)"
    exact_id = "CAST(customer_id AS BINARY)"

    def configure(self, timeout: float) -> None:
        self.connection.autocommit(False)
        seconds = max(1, round(timeout))
        self.execute("SET lock_wait_timeout = %s, innodb_lock_wait_timeout = %s", seconds, seconds)
        # A server that is not strict would cut a value short without a word.
        self.execute("SET sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'")

    def quote(self, name: str) -> str:
        return f"`{name}`"

    def rehearse(self, statement: str) -> None:
        """No change to the schema can be rolled back here, but preparing one checks the right to make it."""
        self.execute("PREPARE rehearsal FROM %s", statement)


def open_database(settings: Settings) -> Database:
    output = settings.output
    url, name, timeout = output.database or "", output.public_database, output.timeout_seconds
    if file := sqlite_file(settings):
        try:
            return Sqlite(sqlite3.connect(file, timeout=timeout, isolation_level=None))
        except sqlite3.Error as fault:
            raise DeliveryError(f"{name} cannot be opened: {fault}.") from None
    if url.startswith("postgres"):
        return Postgres(postgres.connect(url, name, timeout))
    return Mysql(mysql.connect(url, name, timeout))


def sqlite_file(settings: Settings) -> Path | None:
    address = settings.output.database or ""
    is_server = "://" in address and not address.startswith("sqlite")
    return None if is_server else settings.folder / Path(Source(path=address).local_path).expanduser()
