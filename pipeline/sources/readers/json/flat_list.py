"""A long list of flat objects is JSON Lines with commas, and is read as such, without a Python object for each row."""

import re
from dataclasses import dataclass

from pipeline.sources.partitions import Contents, Request
from pipeline.sources.readers.json.lines import open_flat

LEAST_BYTES = 1 << 20
_LIST_START = re.compile(rb"\[\s*\{")
_BETWEEN_OBJECTS = re.compile(rb"\}\s*,\s*\{")
_ON_ONE_LINE = bytes.maketrans(b"\r\n", b"  ")


@dataclass(frozen=True)
class FlatList:
    contents: Contents
    rows: int
    rest: bytes
    """The document, with only the first object left in the list."""


def open_flat_list(text: bytes, request: Request) -> FlatList | None:
    """None unless the document has just one list of objects, and they hold only single values."""
    if not (opening := _LIST_START.search(text)):
        return None
    start, end = opening.end() - 1, text.find(b"]", opening.end())
    first_end = text.find(b"}", start) + 1
    if end - start < LEAST_BYTES or text.count(b"{", start, first_end) > 1 or _LIST_START.search(text, end):
        return None
    lines, commas = _BETWEEN_OBJECTS.subn(b"}\n{", text[start:end].translate(_ON_ONE_LINE).rstrip())
    (path := request.new_path()).write_bytes(lines)
    contents = open_flat(path, request.name) if lines.endswith(b"}") else None
    return FlatList(contents, commas + 1, text[:first_end] + text[end:]) if contents else None
