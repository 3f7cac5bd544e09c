"""Runs a query on MySQL or MariaDB in a read-only session, and streams its rows."""

import os
import re
import ssl
from contextlib import closing, suppress
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl, unquote, urlsplit

import polars as pl

from config.errors import InputError, NotReadyError, SettingsError
from pipeline.sources.partitions import Contents, Request
from pipeline.sources.readers.header import column_names
from pipeline.sources.readers.parquet import open_frames
from pipeline.sources.readers.sql.queries import failed, fetched_frames, from_text, needs_extra, query_of, timed_out

if TYPE_CHECKING:
    from pymysql import Connection
    from pymysql.cursors import SSCursor

_SELECT = re.compile(r"(?:[\s(]|(?:--|#).*|/\*(?!M?!)[\s\S]*?\*/)*+(?:select|with|table)\b", re.IGNORECASE)
_INTO_FILE = re.compile(r"\binto\s+(?:out|dump)file\b", re.IGNORECASE)
_LOGIN_REFUSED = {1044, 1045, 1049, 1130, 1698}
_CONNECTION_LOST = {2006, 2013}


def connect(url: str, name: str, timeout: float, read_timeout: float | None = None) -> Connection:
    """A plain connection. `name` is the address without its secrets."""
    try:
        import pymysql
    except ImportError:
        raise needs_extra(name, "mysql") from None
    try:
        address = urlsplit(url)
        return pymysql.connect(
            host=address.hostname,
            port=address.port or 3306,
            user=unquote(address.username or "") or None,
            password=(unquote(address.password or "") or os.environ.get("MYSQL_PWD", "")).encode(),
            database=unquote(address.path.lstrip("/")) or None,
            ssl=_tls(dict(parse_qsl(address.query)), name),
            charset="utf8mb4",
            connect_timeout=timeout,
            read_timeout=read_timeout,
        )
    except ValueError:
        raise SettingsError(f"{name} is not a valid address, as mysql://user@host:3306/database is.") from None
    except pymysql.Error as fault:
        if fault.args[0] in _LOGIN_REFUSED:
            raise InputError(f"{name} refused the login. Check the address, the user and MYSQL_PWD.") from None
        if tls := re.search(r"SSL[^(]*", str(fault.args[-1])):
            raise InputError(f"{name} gave no secure connection: {tls[0].strip()}. Check ssl-ca.") from None
        raise NotReadyError(f"{name} cannot be reached.") from None


def open_mysql(request: Request) -> Contents:
    query = query_of(request)
    # A read-only session still lets a statement write files, or lift the restriction.
    if not _SELECT.match(query) or _INTO_FILE.search(query):
        raise failed(request)
    with closing(connect(request.source.path, request.name, request.timeout, request.timeout)) as database:
        import pymysql

        session = database.thread_id()  # type: ignore[no-untyped-call]
        # polars converts whole columns far faster than the driver converts cells.
        database.decoders = {}
        try:
            cursor = database.cursor(pymysql.cursors.SSCursor)
            cursor.execute("SET SESSION TRANSACTION READ ONLY")
            cursor.execute(query)
            return _read(cursor, request)
        except pymysql.Error as fault:
            if "timed out" not in str(fault):
                raise failed(request, fault.args[-1], may_pass=fault.args[0] in _CONNECTION_LOST) from None
    # The server would go on working for a client that has left.
    with suppress(pymysql.Error, InputError), closing(connect(request.source.path, request.name, 5, 5)) as database:
        database.query(f"KILL QUERY {session:d}")
    raise timed_out(request)


def _read(cursor: SSCursor, request: Request) -> Contents:
    from pymysql.constants import FIELD_TYPE as TYPES

    header = [each[0] for each in cursor.description or ()]
    kinds = dict(zip(column_names(header), (each[1] for each in cursor.description or ()), strict=True))

    def of_type(*codes: int) -> list[str]:
        return [name for name, code in kinds.items() if code in codes]

    floats, decimals, documents = of_type(TYPES.FLOAT, TYPES.DOUBLE), of_type(TYPES.NEWDECIMAL), of_type(TYPES.JSON)
    # A date of all zeros, which stands for none, becomes blank.
    times = pl.col(of_type(TYPES.DATE, TYPES.DATETIME, TYPES.TIMESTAMP)).cast(pl.String)
    times = times.str.replace(r" 00:00:00(\.0*)?$", "").str.replace("^0000-.*", "")
    frames = (
        frame.with_columns(times, pl.col(floats).cast(pl.Float64)) for frame in fetched_frames(header, cursor.fetchmany)
    )
    return open_frames((from_text(frame, decimals, documents, request.name) for frame in frames), request)


def _tls(options: dict[str, str], name: str) -> ssl.SSLContext | None:
    """An option that is not understood is refused, since it may ask for protection."""
    options = {key.replace("_", "-"): value for key, value in options.items() if key != "charset"}
    authority, mode = options.pop("ssl-ca", None), options.pop("ssl-mode", "").upper()
    if options or mode not in ("", "PREFERRED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY"):
        raise SettingsError(f"The address of {name} takes only the options ssl-mode=VERIFY_IDENTITY and ssl-ca=FILE.")
    return ssl.create_default_context(cafile=authority) if authority or mode not in ("", "PREFERRED") else None
