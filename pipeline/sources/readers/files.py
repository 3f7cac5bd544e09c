"""Opens one local file as what its first bytes say it is, unpacking or decoding it into scratch if need be."""

import bz2
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from compression import zstd
from contextlib import suppress
from io import BufferedIOBase
from pathlib import Path
from typing import IO

from config.errors import InputError, NotReadyError
from pipeline.sources.limits import check_unpacked
from pipeline.sources.names import quoted
from pipeline.sources.partitions import Contents, Request
from pipeline.sources.readers.csv.reader import open_csv
from pipeline.sources.readers.decoding import NotPlainTextError, as_utf8
from pipeline.sources.readers.excel.reader import open_workbook
from pipeline.sources.readers.json.reader import open_json
from pipeline.sources.readers.parquet import ParquetPart, open_parquet
from pipeline.sources.readers.sql.sqlite import open_sqlite
from pipeline.sources.stores import Watch, hash_files

_PACKINGS: dict[bytes, Callable[[Path], BufferedIOBase]] = {
    rb"\x1f\x8b": gzip.GzipFile,
    rb"BZh\d1AY": bz2.BZ2File,
    rb"\xfd7zXZ": lzma.LZMAFile,
    rb"\x28\xb5\x2f\xfd": zstd.ZstdFile,
}
_TABLE_FILE = re.compile(
    r"(?!__MACOSX)(.*/)?(?!\.|readme|licen[cs]e)[^/]*\.(csv|tsv|txt|dat|jsonl?|ndjson|xls[xmb]?|parquet)", re.I
)
_DEEPEST_PACKING = 2
# Comments are passed over, so that the JSON reader can name them as the fault.
_GAP = rb"(?:\s|(?://|#)[^\r\n]*|/\*.*?\*/)*+"
_JSON_START = re.compile(rb'(\xef\xbb\xbf)?%s(\{%s["}]|\[%s[\[\]{"])' % (_GAP, _GAP, _GAP), re.DOTALL)


def open_file(path: Path, request: Request, depth: int = 0) -> Contents:
    # A database may be in use, since its query sees one moment of it.
    if _head(path).startswith(b"SQLite format 3"):
        return open_sqlite(path, request)
    with Watch(path, request.name).reading():
        return _open(path, request, depth)


def _open(path: Path, request: Request, depth: int) -> Contents:
    head = _head(path)
    if not head:
        raise NotReadyError(f"{request.name} is empty.")
    if head.startswith(b"PAR1"):
        return open_parquet([ParquetPart(Watch(path, request.name))], hash_files([path]))
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        return open_workbook(path, request)
    if depth < _DEEPEST_PACKING:
        try:
            unpacked = _unpack(path, head, request)
        except EOFError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, lzma.LZMAError, zstd.ZstdError:
            raise NotReadyError(f"{request.name} is cut off or damaged. Export it again.") from None
        except RuntimeError, ValueError:
            raise InputError(f"{request.name} is encrypted, or packed in an unusual way. Unpack it first.") from None
        if unpacked == path:
            return open_workbook(path, request)
        if unpacked:
            return open_file(unpacked, request, depth + 1)
    if not request.source.encoding:
        with suppress(NotPlainTextError):
            return _open_plain(path, request)
    return _open_plain(as_utf8(path, request), request)


def is_json(path: Path) -> bool:
    return bool(_JSON_START.match(_head(path)))


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4096)


def _open_plain(path: Path, request: Request) -> Contents:
    if re.match(rb"\W*(<(!doctype|html|\?xml|table|head|body)|%PDF)", _head(path), re.IGNORECASE):
        raise InputError(f"{request.name} is a web page or a document, not a table. Export it as CSV or .xlsx.")
    if is_json(path):
        return open_json(path, request)
    return open_csv(path, request.name, request.wanted)


def _unpack(path: Path, head: bytes, request: Request) -> Path | None:
    """None if the file is not packed, and the file itself if it is a workbook."""
    for signature, opener in _PACKINGS.items():
        if re.match(signature, head):
            with opener(path) as stream:
                return _copy(stream, path, request)
    if not re.match(rb"PK(\x03\x04|\x05\x06)", head):
        return None
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        if {"[Content_Types].xml", "content.xml"} & set(names):
            return path
        tables = list(filter(_TABLE_FILE.fullmatch, names)) or names
        if len(tables) != 1:
            raise InputError(f"{request.name} must hold one table, but holds {quoted(tables) or 'nothing'}.")
        check_unpacked(request.name, archive.getinfo(tables[0]).file_size, path.stat().st_size)
        with archive.open(tables[0]) as member:
            return _copy(member, path, request)


def _copy(stream: BufferedIOBase | IO[bytes], packed: Path, request: Request) -> Path:
    target, packed_size = request.new_path(), packed.stat().st_size
    with target.open("wb") as copy:
        while block := stream.read(1 << 20):
            check_unpacked(request.name, copy.tell() + len(block), packed_size)
            copy.write(block)
    return target
