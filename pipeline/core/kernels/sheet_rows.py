"""Fills a workbook's rows a column at a time. XlsxWriter, which goes cell by cell, takes ten times as long."""

import re
from collections.abc import Sequence
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import polars as pl

_STRINGS = "xl/sharedStrings.xml"
_LONGEST_TEXT = 32_767
_DAYS_BEFORE_1970 = 25_569
_NOT_IN_XML = [*range(0x09), *range(0x0B, 0x20), 0xFFFE, 0xFFFF]
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"} | {chr(code): f"_x{code:04X}_" for code in _NOT_IN_XML}


def fill_sheets(workbook: bytes, tables: Sequence[pl.DataFrame]) -> bytes:
    """Each sheet has a header and, below it, a row of blank cells, whose looks every row of its table takes.

    Numbers and dates keep their type, and all else is text. No text ever becomes a formula or a link.
    """
    with ZipFile(BytesIO(workbook)) as source:
        parts = {name: source.read(name) for name in source.namelist()}
    tables = [table.with_columns((~(pl.selectors.numeric() | pl.selectors.date())).cast(pl.String)) for table in tables]
    cells = (column for table in tables for column in table if column.dtype == pl.String)
    texts = pl.concat([pl.Series(dtype=pl.String), *cells]).drop_nulls().unique(maintain_order=True)
    known, first = pl.Enum(texts), parts[_STRINGS].count(b"<si>")
    for number, table in enumerate(tables, 1):
        name = f"xl/worksheets/sheet{number}.xml"
        parts[name] = _filled(parts[name].decode(), table, known, first)
    uncounted = re.sub(rb' count="\d+" uniqueCount="\d+"', b"", parts[_STRINGS], count=1)
    parts[_STRINGS] = uncounted.replace(b"</sst>", _shared(texts) + b"</sst>")
    filled = BytesIO()
    with ZipFile(filled, "w") as target:
        for part in source.infolist():
            target.writestr(part, parts[part.filename], ZIP_DEFLATED, compresslevel=1)
    return filled.getvalue()


def _filled(sheet: str, table: pl.DataFrame, known: pl.Enum, first: int) -> bytes:
    before, pattern, after = re.split(r'(<row r="2".*?</row>)', sheet)
    before = re.sub(r'(<dimension ref="A1:[A-Z]+)2"', rf'\g<1>{table.height + 1}"', before)
    height = "".join(re.findall(r' ht="[^"]*" customHeight="1"', pattern))
    looks = re.findall(r'<c r="[A-Z]+2" s="(\d+)"', pattern)
    cells = [_cells(column, look, known, first) for column, look in zip(table, looks, strict=True)]
    opening = pl.format(f'<row r="{{}}"{height}>', pl.int_range(2, table.height + 2))
    rows = pl.select(pl.concat_str(opening, *cells, pl.lit("</row>")).str.join("").cast(pl.Binary)).item()
    return b"".join([before.encode(), rows, after.encode()])


def _cells(column: pl.Series, look: str, known: pl.Enum, first: int) -> pl.Expr:
    kind = ""
    if column.dtype == pl.String:
        kind, column = ' t="s"', column.cast(known).to_physical().cast(pl.UInt32) + first
    elif column.dtype == pl.Date:
        column = column.to_physical() + _DAYS_BEFORE_1970
    elif column.dtype.is_float():
        column = column.set(~column.is_finite().fill_null(True), None)
    return pl.format(f'<c s="{look}"{kind}><v>{{}}</v></c>', pl.lit(column)).fill_null(f'<c s="{look}"/>')


def _shared(texts: pl.Series) -> bytes:
    # Text that looks like an escape has its first mark escaped.
    literal = texts.str.head(_LONGEST_TEXT).str.replace_all(r"_x[0-9a-fA-F]{4}_", "_x005F${0}")
    entries = '<si><t xml:space="preserve">' + literal.str.replace_many(_ESCAPES) + "</t></si>"
    return bytes(entries.str.join("").cast(pl.Binary).item())
