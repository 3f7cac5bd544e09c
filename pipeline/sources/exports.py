"""Opens the files that a path, a glob or a folder names, here or on S3, as tables."""

import os
from collections.abc import Callable
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path

from config.data import Data
from pipeline.sources.file_names import folder_columns
from pipeline.sources.locate import Listing, Located
from pipeline.sources.partitions import Request
from pipeline.sources.readers.files import open_file
from pipeline.sources.readers.lake import ICEBERG_VERSION, Lake, open_lake
from pipeline.sources.readers.parquet import ParquetPart, open_parquet
from pipeline.sources.readers.wide_decimals import narrowed, wide_columns
from pipeline.sources.stacking import stack, stack_parts
from pipeline.sources.stores import S3, ChangedError, Disk, Watch
from pipeline.sources.table import Table
from pipeline.sources.typed import typed_table


class Exports:
    def __init__(self, request: Request, settings: Data, folder: Path) -> None:
        self._request, self._settings = request, settings
        self._store = S3(request.name, request.timeout) if request.source.scheme == "s3" else Disk(folder)
        path = os.path.expanduser(request.source.local_path)  # noqa: PTH111
        self._list = partial(Listing, path, self._store, settings.date_order)

    def newest(self, as_of: date | None) -> Table:
        listing = self._list()
        found = listing.newest(as_of)
        is_fixed = listing.is_one_file or found.lake
        return self._export(found, None if is_fixed else partial(_check_same_files, self._list, found, as_of))

    def each_date(self, as_of: date | None) -> list[Table]:
        return [self._export(found) for found in self._list().each_date(as_of)]

    def everything(self) -> Table:
        found = self._list().everything()
        if found.lake or len(found.files) == 1:
            return self._export(found)
        return stack(found.name, self._each_file(found), self._request.wanted)

    def each_file(self) -> list[Table]:
        found = self._list().everything()
        return [self._export(found)] if found.lake or len(found.files) == 1 else self._each_file(found)

    def _export(self, found: Located, check: Callable[[], None] | None = None) -> Table:
        """The files are parts of one table."""
        request, addresses = replace(self._request, name=found.name), list(found.files.values())
        if found.lake:
            contents = open_lake(found.lake, addresses, self._store, request)
        elif ICEBERG_VERSION.search(addresses[0]):
            contents = open_lake(Lake("", (addresses[0],)), (), self._store, request)
        elif all(map(self._is_parquet, addresses)):
            parts = [
                ParquetPart(Watch(address, name, self._store), folder_columns(name))
                for name, address in found.files.items()
            ]
            if wide := wide_columns(parts[0]):
                parts = [narrowed(part, wide, self._store, request) for part in parts]
            contents = open_parquet(parts, self._store.fingerprint(addresses), in_bulk=request.in_bulk)
        elif len(addresses) == 1:
            contents = open_file(Path(addresses[0]), request)
        else:
            return replace(stack_parts(found.name, self._each_file(found, check)), dated=found.dated)
        return replace(typed_table(found.name, contents, self._settings, check), dated=found.dated)

    def _each_file(self, found: Located, check: Callable[[], None] | None = None) -> list[Table]:
        *first, last = (Located(name, {name: address}) for name, address in found.files.items())
        return [*map(self._export, first), self._export(last, check)]

    def _is_parquet(self, address: str) -> bool:
        return isinstance(self._store, S3) or self._store.first_bytes(address, 4) == b"PAR1"


def _check_same_files(list_again: Callable[[], Listing], opened: Located, as_of: date | None) -> None:
    """A part that arrives late shows that the export was opened before it was whole."""
    if list_again().newest(opened.dated or as_of).files != opened.files:
        raise ChangedError.of(opened.name)
