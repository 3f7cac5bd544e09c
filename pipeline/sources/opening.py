"""Opens any source: its newest export, each of its dated exports, or all its files as one table.

Paths are relative to `folder`. Copies go into `scratch`, which must last as long as the table is read.
`wanted` names columns that help to find the header row and the sheet.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from pathlib import Path

from config.data import Data, Source
from config.errors import InputError, SettingsError
from pipeline.sources.exports import Exports
from pipeline.sources.newest import date_in
from pipeline.sources.partitions import Request
from pipeline.sources.readers.sql.mysql import open_mysql
from pipeline.sources.readers.sql.postgres import open_postgres
from pipeline.sources.stacking import stack_parts
from pipeline.sources.table import Table
from pipeline.sources.typed import typed_table


def open_table(
    source: Source,
    settings: Data,
    folder: Path,
    scratch: Path,
    *,
    as_of: date | None = None,
    wanted: Collection[str] = (),
) -> Table:
    """The newest export up to `as_of`."""
    with _opening(source, settings, scratch, wanted) as request:
        return _from_server(request, settings) or Exports(request, settings, folder).newest(as_of)


def open_dated(
    source: Source,
    settings: Data,
    folder: Path,
    scratch: Path,
    *,
    as_of: date | None = None,
    wanted: Collection[str] = (),
) -> list[Table]:
    """One table for each date in the names up to `as_of`, oldest first. With no dates, the one table."""
    with _opening(source, settings, scratch, wanted) as request:
        table = _from_server(request, settings)
        return [table] if table else Exports(request, settings, folder).each_date(as_of)


def open_all(source: Source, settings: Data, folder: Path, scratch: Path, *, wanted: Collection[str] = ()) -> Table:
    """Every file that a glob or a folder holds, whatever the dates in their names."""
    with _opening(source, settings, scratch, wanted) as request:
        return _from_server(request, settings) or Exports(replace(request, in_bulk=True), settings, folder).everything()


def open_each(
    source: Source, settings: Data, folder: Path, scratch: Path, *, wanted: Collection[str] = ()
) -> list[Table]:
    """Like `open_all`, with a table for each file, for files that need not have the same columns."""
    with _opening(source, settings, scratch, wanted) as request:
        table = _from_server(request, settings)
        return [table] if table else Exports(request, settings, folder).each_file()


@contextmanager
def _opening(source: Source, settings: Data, scratch: Path, wanted: Collection[str]) -> Iterator[Request]:
    try:
        yield Request(source, source.public_path, wanted, scratch.absolute(), settings.timeout_seconds)
    except OSError as fault:
        raise InputError(f"{source.public_path} cannot be read: {fault.strerror or fault}.") from None


def _from_server(request: Request, settings: Data) -> Table | None:
    """None if the source is made of files."""
    match request.source.scheme:
        case "http" | "https":
            from pipeline.sources.readers.http.reader import open_url

            dated = date_in(request.name.rpartition("/")[2], settings.date_order)
            pages = [typed_table(request.name, page, settings) for page in open_url(request)]
            return replace(stack_parts(request.name, pages), dated=dated)
        case "postgres" | "postgresql":
            return typed_table(request.name, open_postgres(request), settings)
        case "mysql" | "mariadb":
            return typed_table(request.name, open_mysql(request), settings)
        case None | "file" | "sqlite" | "s3":
            return None
        case other:
            raise SettingsError(
                f"{other}:// cannot be read. Use a file, https://, s3://, sqlite://, postgresql:// or mysql://."
            )
