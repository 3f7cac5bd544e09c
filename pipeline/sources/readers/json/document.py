"""Finds the rows in a JSON document, and keeps what surrounds them."""

from codecs import BOM_UTF8
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from config.errors import InputError
from pipeline.sources.limits import check_fits_memory
from pipeline.sources.names import fold_name
from pipeline.sources.partitions import Request
from pipeline.sources.readers.decoding import check_utf8
from pipeline.sources.readers.header import hits
from pipeline.sources.readers.json.parsing import parse
from pipeline.sources.readers.values import Record, record_frame

_ROW_KEYS = ("data", "rows", "records", "results", "items", "value", "customers", "list")
_DEEPEST_KEY = 3


@dataclass(frozen=True)
class Page:
    frame: pl.DataFrame
    envelope: Record
    """The values around the rows, by their keys joined with dots."""
    key: str = ""
    """Where the rows were."""


def read_text(path: Path, request: Request) -> bytes:
    check_fits_memory(request.name, path.stat().st_size)
    text = path.read_bytes().removeprefix(BOM_UTF8)
    check_utf8(text, request.name)
    return text


def read_page(text: bytes, request: Request, key: str | None = None) -> Page:
    """`key` says where the page before had its rows."""
    named, document = request.source.paging.rows, parse(text, request.name)
    if key is None and not named and (records := _labelled_rows(document, request.wanted)) is not None:
        return Page(record_frame(records, request.name), {})
    fields = dict(_fields(document))
    if any(fold_name(name) in ("error", "errors", "error.message") and value for name, value in fields.items()):
        raise InputError(f"{request.name} holds an error report in place of rows.")
    tables = {
        name: rows for name, value in fields.items() if (rows := _records(value, fields.get("columns"))) is not None
    }
    if named or key is None or key not in tables:
        key = named or _best(tables, request.wanted)
    if key not in tables:
        where = f"under {key!r}" if key else 'alone or under a key such as "data"'
        raise InputError(f"{request.name} holds no rows. Give a list of objects, {where}.")
    envelope = {name: value for name, value in fields.items() if name not in tables}
    return Page(record_frame(tables[key], request.name), envelope, key)


def or_no_rows(frames: Iterator[pl.DataFrame], wanted: Collection[str]) -> Iterator[pl.DataFrame]:
    """An empty list names no columns, but is a sound answer to "who has left?"."""
    has_rows = False
    for frame in frames:
        has_rows |= not frame.is_empty()
        yield frame
    if not has_rows:
        yield pl.DataFrame(schema=dict.fromkeys(wanted, pl.String))


def _best(tables: dict[str, list[Record]], wanted: Collection[str]) -> str:
    def fit(key: str) -> tuple[int, bool, int]:
        return hits(list(tables[key][0]), wanted) if tables[key] else 0, _is_for_rows(key), len(tables[key])

    candidates = [key for key, rows in tables.items() if rows or _is_for_rows(key) or len(tables) == 1]
    return max(candidates, key=fit, default="")


def _is_for_rows(key: str) -> bool:
    return not key or key.rpartition(".")[2].lower() in _ROW_KEYS


def _fields(value: object, key: str = "") -> Iterator[tuple[str, object]]:
    if (
        isinstance(value, list)
        and value
        and all(isinstance(each, dict) and {"rel", "href"} <= each.keys() for each in value)
    ):
        value = {str(link["rel"]): link["href"] for link in value}
    if not isinstance(value, dict) or key.count(".") > _DEEPEST_KEY:
        yield key, value
        return
    for inner, field in value.items():
        yield from _fields(field, f"{key}.{inner}" if key else inner)


def _records(value: object, header: object) -> list[Record] | None:
    """Rows are objects, or lists beside a list of `columns`."""
    if not isinstance(value, list):
        return None
    if all(isinstance(row, dict) for row in value):
        return value
    if isinstance(header, list) and all(isinstance(row, list) and len(row) == len(header) for row in value):
        return [dict(zip(map(str, header), row, strict=True)) for row in value]
    return None


def _labelled_rows(document: object, wanted: Collection[str]) -> list[Record] | None:
    """The forms of a data frame: an object of columns, as pandas writes by default, or an object of numbered rows."""
    if not isinstance(document, dict) or not document:
        return None
    first = next(iter(document.values()))
    if all(isinstance(each, dict) and each.keys() == first.keys() for each in document.values()):
        if all(map(str.isdecimal, document)):
            return list(document.values())
        if all(map(str.isdecimal, first)) and (first or hits(list(document), wanted)):
            return [{name: cells[label] for name, cells in document.items()} for label in first]
        if hits(list(document), wanted):
            return [{"index": label} | {name: cells[label] for name, cells in document.items()} for label in first]
    is_column = (
        isinstance(each, list) and len(each) == len(first) > 0 and not isinstance(each[0], dict | list)
        for each in document.values()
    )
    if all(is_column) and hits(list(document), wanted):
        return [dict(zip(document, row, strict=True)) for row in zip(*document.values(), strict=True)]
    return None
