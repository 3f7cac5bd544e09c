"""The quick way through JSON objects that hold only single values. It gives None wherever it is not sure."""

import re
from contextlib import suppress

import polars as pl

from pipeline.snapshot.formats.layout import count
from pipeline.snapshot.limits import MAX_COLUMNS

RUN_BYTES = 8 << 20
_LIST_START = re.compile(rb"\[\s*\{")
_LIST_END = re.compile(rb"\s*\]")
_COMMA = re.compile(rb"\s*,")
_VALUE = r'\s*(?:"(?:[^"\\]|\\.)*"\s*|[^",}]+)'


def flat_lines(block: bytes, objects: int) -> pl.DataFrame | None:
    """`block` is UTF-8 with one object a line."""
    if count(block, "{") != objects or b"[" in block:
        return None
    with suppress(pl.exceptions.PolarsError):
        # Finding the columns in all rows takes twice as long as reading them, and mostly the first rows have all.
        scan = pl.scan_ndjson(block, infer_schema_length=100)
        if (names := scan.collect_schema().names()) and len(names) <= MAX_COLUMNS and _all_have_just(names, block):
            return _with_height(scan, objects)
    with suppress(pl.exceptions.PolarsError):
        scan = pl.scan_ndjson(block, infer_schema_length=None)
        if len(scan.collect_schema()) <= MAX_COLUMNS:
            return _with_height(scan, objects)
    return None


def _all_have_just(names: list[str], block: bytes) -> bool:
    fields = ",".join(rf'\s*"{pl.escape_regex(name)}"\s*:{_VALUE}' for name in names)
    return bool(pl.Series([block]).cast(pl.String).str.contains(rf"\A(?:\s*\{{{fields}\}})*\s*\z").item())


def _with_height(scan: pl.LazyFrame, rows: int) -> pl.DataFrame | None:
    return frame if (frame := scan.collect()).height == rows else None


def flat_list(text: bytes) -> tuple[slice, list[pl.DataFrame]] | None:
    """Where the objects of a document's first list of objects lie, and their rows, if that list is long."""
    if not (opening := _LIST_START.search(text)):
        return None
    start = at = opening.start() + 1
    end = text.rfind(b"}", start, max(start, text.find(b"]", start))) + 1
    frames = []
    while end - start > RUN_BYTES // 256:
        stop = text.find(b"}", min(at + RUN_BYTES, end - 1)) + 1
        lines = _as_lines(text[at:stop])
        if (frame := flat_lines(lines, count(lines, "\n") + 1)) is None:
            return None
        frames.append(frame)
        if stop == end:
            return (slice(start, end), frames) if _LIST_END.match(text, end) else None
        if not (comma := _COMMA.match(text, stop)):
            return None
        at = comma.end()
    return None


def _as_lines(objects: bytes) -> bytes:
    """A break that this puts inside a text, or takes out of one, leaves no valid JSON."""
    lines = pl.Series([objects.replace(b"\n", b"\t")]).cast(pl.String).str.replace_all(r"\}\s*,\s*", "}\n")
    return bytes(lines.cast(pl.Binary).item())
