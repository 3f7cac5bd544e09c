"""Finds where a table starts and ends among titles, notes and totals, in a text file or a sheet."""

import re
from collections.abc import Collection, Sequence
from statistics import median_low

import polars as pl

from pipeline.core.columns import LINE
from pipeline.sources.names import fold_name
from pipeline.sources.spelling import fold

Row = Sequence[str]

HEAD_ROWS = 100
"""How far from either end a header or a totals row is looked for."""
_DESCRIPTION_ROWS = 2
_FIGURE = re.compile(r"\W*+\d[\d\W]*+")
_TOTAL = re.compile(r"\W*(grand |sub-?)?(totale?s?|totaal|sum|suma|summe|gesamt\w*|average|mean|promedio|count)", re.I)
_CODE = re.compile(r"[A-Za-z]+[-_]?\d+")
_NOTE = re.compile(r"[^\W\d]{4}.* | .*[^\W\d]{4}")


def filled(row: Row) -> list[str]:
    return [cell.strip() for cell in row if cell.strip()]


def hits(row: Row, wanted: Collection[str]) -> int:
    """How many of the wanted names the row holds."""
    return len(set(map(fold_name, wanted)) & set(map(fold_name, row))) if wanted else 0


def find_header(rows: Sequence[Row], wanted: Collection[str]) -> int:
    """The row with most of the wanted names, or else the first full row above the first figures."""
    sizes = [len(filled(row)) for row in rows]
    wide = [index for index, size in enumerate(sizes) if size * 2 > max(sizes)]
    named = max(range(len(rows)), key=lambda index: (hits(rows[index], wanted), sizes[index]))
    # A lone word above a wide table is its title, even if a column is called the same.
    if hits(rows[named], wanted) and (sizes[named] > 1 or max(sizes) <= 2):
        return named
    # "Exported:" starts a note about the table.
    wide = [index for index in wide if not filled(rows[index])[0].endswith(":")] or wide
    first_figures = next((index for index in wide if any(map(_FIGURE.fullmatch, filled(rows[index])))), len(rows))
    above = [index for index in wide if index < first_figures] or wide[:1]
    usual = median_low([sizes[index] for index in wide[1:]] or [0])
    return max(above, key=lambda index: min(sizes[index], usual), default=0)


def column_names(header: Row) -> list[str]:
    """Stripped and distinct: a blank is named after its position, and a repeat gets a number."""
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = base = " ".join(filled(re.split(r"[\r\n]", cell))).strip("\ufeff") or f"column {position}"
        # polars would take these for patterns, and the pipeline's own columns start with two underscores.
        if name == "*" or name.startswith(("^", "__")):
            name = base = base.lstrip("*^_") or f"column {position}"
        copy = 1
        while name in names:
            copy += 1
            name = f"{base} ({copy})"
        names[name] = None
    return list(names)


def footer_length(rows: Sequence[Row], width: int) -> int:
    """How many of these last rows are blanks, totals or notes under the table."""
    spaced_ids = any(" " in cells[0] for row in rows if len(cells := filled(row)) > 1 and not _TOTAL.match(cells[0]))
    length = 0
    for row in reversed(rows):
        cells = filled(row)
        is_total = cells and _is_total(_label_first(row, rows), has_blanks=len(cells) < width or width == 1)
        is_note = width > 2 and len(cells) == 1 and _NOTE.search(cells[0][:200]) and (len(row) == 1 or not spaced_ids)
        if cells and not is_total and not is_note:
            break
        length += 1
    return length


def _label_first(row: Row, rows: Sequence[Row]) -> list[str]:
    """Past the first cell, "Total" is a label only where ids belong: elsewhere it may be the name of a plan."""
    for at, cell in enumerate(row):
        if _TOTAL.match(cell):
            others = [one for other in rows for one in filled(other[at : at + 1]) if not _TOTAL.match(one)]
            ids = {one for one in others if " " not in one and (len(others) > 20 or re.search(r"\d", one))}
            if len(ids) > 0.7 * len(others):
                return filled([cell, *row[:at], *row[at + 1 :]])
    codes = [cell for cell in filled(row) if _CODE.fullmatch(cell) and not row[0].strip()]
    return codes or filled(row)


def _is_total(cells: list[str], *, has_blanks: bool) -> bool:
    """A full row that starts "Total Gas" is a customer."""
    if not (label := _TOTAL.match(cells[0])) or not all(re.search(r"\d|^\W+$", cell) for cell in cells[1:]):
        return False
    rest = cells[0][label.end() :]
    return not re.search(r"\w", rest) or (has_blanks and rest[0] in " :(")


def description_lines(top: pl.DataFrame) -> list[int]:
    """The lines under the header that have words of their own wherever the rows below have figures, dates or codes."""
    cells = top.head(HEAD_ROWS).drop(LINE).cast(pl.String)
    below = cells[_DESCRIPTION_ROWS:] if cells.height > _DESCRIPTION_ROWS else cells[1:]
    lines = []
    for index in range(min(_DESCRIPTION_ROWS, cells.height - 1)):
        # Most tables end the search here, with no look at the rows below.
        worded = [name for name, cell in cells.row(index, named=True).items() if cell and _is_words(cell)]
        if len(worded) < 2:
            break
        of_values = [column.name for column in below if cells[index, column.name] and _holds_values(column)]
        recurs = any(cells[index, name] in cells[name][index + 1 :] for name in worded)
        if len(of_values) < 2 or not set(of_values) <= set(worded) or recurs:
            break
        lines.append(top[LINE][index])
    return lines


def _is_words(cell: str) -> bool:
    has_words = re.search(r"[^\W\d]{4}", cell[:200]) and (" " in cell or not re.search(r"\d", cell))
    return bool(has_words) and fold(cell) not in ("", "none")


def _holds_values(column: pl.Series) -> bool:
    cells = filled(column.drop_nulls().to_list())
    return sum(bool(re.search(r"\d", cell)) and not _is_words(cell) for cell in cells) > 0.9 * len(cells)
