"""Opens any source as a table."""

from collections.abc import Collection
from datetime import date
from pathlib import Path

from config.data import Data, Source
from config.errors import NotReadyError
from pipeline.snapshot.formats.parquet import ParquetPart, open_parquet
from pipeline.snapshot.formats.pieces import DecimalMarks, TypedPiece
from pipeline.snapshot.formats.text import open_text
from pipeline.snapshot.table import Table


def open_table(
    source: Source,
    settings: Data,
    folder: Path,
    scratch: Path,
    *,
    as_of: date | None = None,
    wanted: Collection[str] = (),
) -> Table:
    import xxhash

    path = max(folder.glob(source.path), default=None) if "*" in source.path else folder / source.path
    if path is None or not path.is_file():
        raise NotReadyError(f"{source.path} does not exist.")
    if path.suffix == ".parquet":
        contents = open_parquet([ParquetPart(str(path), path.name)], xxhash.xxh3_128_hexdigest(path.read_bytes()))
    else:
        contents = open_text(path, path.name, wanted)
    marks = DecimalMarks(contents, settings.decimal)
    return Table(
        path.name, contents.columns, [TypedPiece(part, marks) for part in contents.parts], contents.fingerprint
    )
