"""Opens a file of JSON: one document, or JSON Lines."""

from codecs import BOM_UTF8
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from config.errors import InputError
from pipeline.sources.partitions import Contents, Request
from pipeline.sources.readers.http.completeness import Progress
from pipeline.sources.readers.json.document import or_no_rows, read_page, read_text
from pipeline.sources.readers.json.flat_list import open_flat_list
from pipeline.sources.readers.json.lines import open_lines
from pipeline.sources.readers.parquet import open_frames
from pipeline.sources.readers.values import Record
from pipeline.sources.stores import hash_files

_HEAD_BYTES = 1 << 21


def open_json(path: Path, request: Request) -> Contents:
    if is_json_lines(path, request):
        return open_lines(path, request)
    contents, envelope, rows = _open_document(read_text(path, request), request)
    progress = Progress(request.name, request.source.paging, is_saved=True)
    progress.add(envelope, rows)
    progress.check_whole()
    return replace(contents, fingerprint=hash_files([path]))


def _open_document(text: bytes, request: Request) -> tuple[Contents, Record, int]:
    """The rows, the values around them, and how many rows there are."""
    # A fault is left to the plain reading, which knows its line.
    with suppress(InputError):
        if (flat := open_flat_list(text, request)) and (page := read_page(flat.rest, request)).frame.height == 1:
            return flat.contents, page.envelope, flat.rows
    page = read_page(text, request)
    return open_frames(or_no_rows(iter([page.frame]), request.wanted), request), page.envelope, page.frame.height


def is_json_lines(path: Path, request: Request) -> bool:
    """Its first line is a whole object, and another follows or its name says so."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES).removeprefix(BOM_UTF8).strip()
    first, _, rest = head.replace(b"\r", b"\n").partition(b"\n")
    says_so = ".jsonl" in request.name or ".ndjson" in request.name
    return first.startswith(b"{") and first.rstrip().endswith(b"}") and (rest.lstrip().startswith(b"{") or says_so)
