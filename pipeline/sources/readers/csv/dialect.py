"""Works out from a text file's first and last lines how its table is written."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

from config.errors import InputError, NotReadyError
from pipeline.sources.limits import MAX_ROW_BYTES, check_columns, check_length
from pipeline.sources.readers.csv.layout import PADDED_QUOTES, STRAY_QUOTE, lay_out
from pipeline.sources.readers.header import HEAD_ROWS, Row, column_names, filled, find_header, footer_length, hits

_SEPARATORS = ",;\t|"
_DOS_END = b"\x1a"


@dataclass(frozen=True)
class Dialect:
    separator: str
    header: bytes
    header_end: int
    """The line break after the header."""
    width: int
    """The cells in a sound row."""
    fewest: int
    """Less than `width` where the export leaves out the blank cells that end a row."""
    positions: dict[str, int]


def read_dialect(head: bytes, name: str, wanted: Collection[str]) -> Dialect:
    """`head` is the first whole lines of the file."""
    # Blanks of the same length keep every place in `head` a place in the file.
    stated = re.match(rb'(?:\xef\xbb\xbf)?(?:"?sep=([\t!#-/:-@^|~])"?[,;\t]*(?=\r?\n))?', head, re.IGNORECASE)
    skipped = stated.end() if stated else 0
    block = b"\n" + head[skipped:]
    separators = stated[1].decode() if stated and stated[1] else _SEPARATORS
    splits = {separator: _split(block, separator, slice(HEAD_ROWS + 1)) for separator in separators}
    separator = max(splits, key=lambda each: _fit(splits[each][0], each, wanted))
    rows, ends = splits[separator]
    if not any(map(filled, rows)):
        raise NotReadyError(f"{name} is empty.")
    index = find_header(rows, wanted)
    header, body = list(rows[index]), [row for row in rows[index + 1 :] if filled(row)]
    check_length(name, ends[index + 1] - ends[index], "the header")
    named = max(position for position, cell in enumerate(header, 1) if cell.strip())
    check_columns(name, named)
    width = _usual_width(body)
    if width < named or any(filled(row[len(header) :]) for row in body if len(row) == width):
        width = named if width < named else len(header)
    check_columns(name, width - 1)
    positions = {
        column: position
        for position, column in enumerate(column_names(header[:width]))
        if header[position].strip() or any(filled(row[position : position + 1]) for row in body if len(row) == width)
    }
    if len(positions) == 1 and any(mark in header[0] for mark in _SEPARATORS) and len(body) > 1:
        raise InputError(f"{name} has each whole row in one cell. Split it into columns, and save it again.")
    line = block[ends[index] + 1 : ends[index + 1]].rstrip(b"\r")
    return Dialect(separator, line, ends[index + 1] + skipped - 1, width, _fewest(body, width), positions)


def footer_bytes(tail: bytes, dialect: Dialect, name: str) -> int:
    """The length of what follows the last customer. `tail` starts at the line break before some row."""
    size, tail = len(tail), tail.removesuffix(_DOS_END)
    finished = tail.endswith(b"\n")
    rows, ends = _split(tail if finished else tail + b"\n", dialect.separator, slice(-HEAD_ROWS - 1, None))
    footer = footer_length(rows, dialect.width)
    if rows and not footer and not finished:
        in_quotes = rows[-1][-1].startswith('"') and rows[-1][-1].count('"') == 1
        in_letter = tail[-4:].decode(errors="replace").endswith("\ufffd")
        if len(rows[-1]) < dialect.fewest or in_quotes or in_letter:
            raise NotReadyError(f"{name} is cut off in the middle of its last row. Export it again.")
    return size - min(len(tail), ends[-footer - 1] + 1)


def _split(block: bytes, separator: str, which: slice) -> tuple[list[Row], list[int]]:
    layout = lay_out(block, separator)
    ends: list[int] = layout.ends[which].tolist()
    csv.field_size_limit(8 * MAX_ROW_BYTES)
    rows: list[Row] = []
    for start, end in pairwise(ends):
        line = layout.block[start + 1 : end].decode(errors="replace").replace("\r", "")
        cells = next(csv.reader(io.StringIO(line), delimiter=separator), [])
        if STRAY_QUOTE in line:
            cells = [re.sub(PADDED_QUOTES, r"\1", cell).replace(STRAY_QUOTE, '"') for cell in cells]
        rows.append(cells)
    return rows, ends


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(len(row) for row in rows if filled(row))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _fit(rows: list[Row], separator: str, wanted: Collection[str]) -> tuple[int, bool, float, bool, int]:
    """The right separator shows the wanted names, and gives the rows as many cells as the header.

    A comma loses a tie, since it may be a decimal mark.
    """
    if not any(map(filled, rows)):
        return 0, False, 0, False, 0
    index = find_header(rows, wanted)
    header = rows[index]
    alike = sum(abs(len(row) - len(header)) <= (len(header) > 2) for row in rows[index:])
    return (
        hits(header, wanted),
        len(header) > 1 and alike * 4 > len(rows) - index,
        round(alike / len(rows), 1),
        separator != ",",
        len(header),
    )


def _fewest(body: list[Row], width: int) -> int:
    """Short rows are sound only where many are short and none ends in a blank, so blanks were left out."""
    short = [len(row) for row in body[:-1] if len(row) < width]
    if len(short) < max(2, len(body) / 20) or not all(row[-1].strip() for row in body):
        return width
    return max(min(short), (width + 1) // 2)
