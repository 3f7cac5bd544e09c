"""Runs a query on PostgreSQL in a read-only transaction: psycopg describes its columns, and ADBC streams its rows."""

import re
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from threading import Timer
from typing import TYPE_CHECKING

import polars as pl

from config.errors import InputError, NotReadyError
from pipeline.sources.partitions import Contents, Request
from pipeline.sources.readers.header import column_names
from pipeline.sources.readers.parquet import open_frames
from pipeline.sources.readers.sql.queries import failed, from_text, needs_extra, query_of, timed_out

if TYPE_CHECKING:
    from adbc_driver_manager import AdbcStatement
    from psycopg import Connection

_BATCH_BYTES = 4 << 20
_SELECTED_AS = {
    **dict.fromkeys(["bool", "int2", "int4", "int8", "float8", "text", "varchar", "bytea"], "{0}"),
    "float4": "{0}::text::float8",
    "money": "{0}::numeric::float8",
    "interval": "extract(epoch FROM {0})::float8",
    "date": "CASE WHEN isfinite({0}) THEN {0} END",
    **dict.fromkeys(["timestamp", "timestamptz"], "CASE WHEN isfinite({0}) THEN {0}::timestamp END"),
}
"""Every other type is selected as text."""


@dataclass(frozen=True)
class _Column:
    name: str
    position: int
    kind: str


def connect(url: str, name: str, timeout: float) -> Connection:
    """A plain connection. `name` is the address without its secrets."""
    try:
        import psycopg
    except ImportError:
        raise needs_extra(name, "postgres") from None
    try:
        return psycopg.connect(_for_libpq(url), connect_timeout=_whole_seconds(timeout), client_encoding="utf8")
    except (psycopg.Error, UnicodeError) as fault:
        # Most of its own words are left out, since they repeat parts of an address that could not be parsed.
        is_parsed, said = isinstance(fault, psycopg.OperationalError), str(fault)
        if is_parsed and (tls := re.search(r"(?:SSL error|server does not support SSL|\w+ certificate ).*", said)):
            raise InputError(f"{name} gave no secure connection: {tls[0]}. Check sslmode and sslrootcert.") from None
        if not is_parsed or re.search("password|does not exist|pg_hba", said):
            raise InputError(f"{name} refused the login. Check the address, the user and PGPASSWORD.") from None
        raise NotReadyError(f"{name} cannot be reached.") from None


def open_postgres(request: Request) -> Contents:
    query = query_of(request)
    with closing(connect(request.source.path, request.name, request.timeout)) as database:
        count, columns = _describe(database, query, request)
        address = _address(database, request)
    selected = ", ".join(
        _SELECTED_AS.get(each.kind, "{0}::text").format(f"c{each.position}") + f" AS c{each.position}"
        for each in columns
    )
    aliases = ", ".join(f"c{position}" for position in range(count))
    decimals = [each.name for each in columns if each.kind == "numeric"]
    documents = [each.name for each in columns if each.kind in ("json", "jsonb")]
    names = {f"c{each.position}": each.name for each in columns}
    with closing(_batches(f"SELECT {selected} FROM ({query}\n) AS source({aliases})", address, request)) as batches:
        frames = (from_text(batch.rename(names), decimals, documents, request.name) for batch in batches)
        return open_frames(frames, request)


def _describe(database: Connection, query: str, request: Request) -> tuple[int, list[_Column]]:
    """How many columns there are, and those that are no arrays. A cursor also proves that this is one SELECT."""
    import psycopg

    try:
        database.read_only = True
        database.execute("SELECT set_config('statement_timeout', %s, true)", [f"{request.timeout * 1000:.0f}"])
        with database.cursor("callsheet") as cursor:
            described = cursor.execute(query.encode()).description or []
        listing = "SELECT oid, typname FROM pg_type WHERE oid = ANY(%s) AND typcategory <> 'A'"
        kinds: dict[int, str] = dict(database.execute(listing, [[each.type_code for each in described]]).fetchall())
    except psycopg.errors.QueryCanceled:
        raise timed_out(request) from None
    except psycopg.Error as fault:
        may_pass = isinstance(fault, psycopg.OperationalError)
        raise failed(request, fault.diag.message_primary or fault, may_pass=may_pass) from None
    names = column_names([each.name for each in described])
    columns = [
        _Column(names[at], at, kinds[each.type_code]) for at, each in enumerate(described) if each.type_code in kinds
    ]
    return len(described), columns


def _address(database: Connection, request: Request) -> str:
    """The server that answered, since the two drivers may differ in their default host."""
    from psycopg.conninfo import make_conninfo

    return make_conninfo(
        _for_libpq(request.source.path),
        host=database.info.host,
        port=database.info.port,
        client_encoding="utf8",
        connect_timeout=_whole_seconds(request.timeout),
    )


def _batches(query: str, address: str, request: Request) -> Generator[pl.DataFrame]:
    try:
        import adbc_driver_manager as adbc
        import adbc_driver_postgresql  # type: ignore[import-untyped]
        from arro3.core import RecordBatchReader
    except ImportError:
        raise needs_extra(request.name, "postgres") from None
    try:
        with (
            adbc_driver_postgresql.connect(address) as database,
            adbc.AdbcConnection(database) as connection,
            adbc.AdbcStatement(connection) as statement,
        ):
            statement.set_sql_query("BEGIN READ ONLY")
            statement.execute_update()
            statement.set_options(**{"adbc.postgresql.batch_size_hint_bytes": str(_BATCH_BYTES)})
            statement.set_sql_query(query)
            with _in_time(statement, request):
                reader = RecordBatchReader.from_arrow(statement.execute_query()[0])
            yield pl.DataFrame(schema=dict.fromkeys(reader.schema.names, pl.Null))
            while True:
                with _in_time(statement, request):
                    batch = next(reader, None)
                if batch is None:
                    return
                yield pl.DataFrame(batch)
    except adbc.Error:
        raise NotReadyError(f"{request.name} cannot be reached.") from None


@contextmanager
def _in_time(statement: AdbcStatement, request: Request) -> Iterator[None]:
    """The server's own timeout would count for all the batches together."""
    timer = Timer(request.timeout, statement.cancel)
    timer.start()
    try:
        yield
    except Exception as fault:  # The Arrow stream has no kind of error of its own.
        if "canceling statement" in str(fault):
            raise timed_out(request) from None
        said = re.search(r"ERROR: +(.*)", str(fault))
        may_pass = not said or "conflict with recovery" in said[1]
        raise failed(request, said[1] if said else "the connection was lost", may_pass=may_pass) from None
    finally:
        timer.cancel()


def _for_libpq(url: str) -> str:
    return re.sub(r"^\w+(\+\w+)?", "postgresql", url)


def _whole_seconds(timeout: float) -> int:
    return max(2, round(timeout))
