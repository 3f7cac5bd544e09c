"""Opens the sheet of a workbook that holds the customers."""

import re
import zipfile
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from config.errors import InputError, NotReadyError
from pipeline.core.columns import LINE
from pipeline.sources.limits import check_columns
from pipeline.sources.names import find_column, quoted
from pipeline.sources.numbers import ambiguous
from pipeline.sources.partitions import Contents, Request
from pipeline.sources.readers.excel.size import check_size
from pipeline.sources.readers.header import (
    HEAD_ROWS,
    Row,
    column_names,
    description_lines,
    find_header,
    footer_length,
    hits,
)
from pipeline.sources.readers.parquet import open_frames
from pipeline.sources.stores import hash_files
from pipeline.sources.table import SeveralSheetsError

if TYPE_CHECKING:
    from fastexcel import ExcelReader

_DAMAGE = (pl.exceptions.PanicException, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)


@dataclass(frozen=True)
class _Sheet:
    name: str
    header_line: int
    stored_names: dict[str, str]
    frame: pl.DataFrame
    """LINE, and every cell as text, since an id column may turn from numbers to text at any row."""


def open_workbook(path: Path, request: Request) -> Contents:
    import fastexcel

    try:
        check_size(path, request.name)
        book = fastexcel.read_excel(path.read_bytes())
        sheet = _choose([each for name in _candidates(book, request) if (each := _load(book, name, request))], request)
        frame = _with_stored_numbers(book, sheet)
    except (fastexcel.FastExcelError, *_DAMAGE):
        raise InputError(f"{request.name} cannot be read as a workbook: it is damaged, or has a password.") from None
    contents = open_frames([frame], request)
    return replace(contents, fingerprint=hash_files([path]), writes_points=False, descriptions=description_lines(frame))


def _candidates(book: ExcelReader, request: Request) -> list[str]:
    if (named := request.source.sheet) is None:
        return book.sheet_names
    if (found := find_column(book.sheet_names, named)) is None:
        raise InputError(f"{request.name} has no sheet {named!r}. Its sheets are {quoted(book.sheet_names)}.")
    return [found]


def _load(book: ExcelReader, name: str, request: Request) -> _Sheet | None:
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
    if not sheet.width or (sheet.visible != "visible" and request.source.sheet is None):
        return None
    check_columns(request.name, sheet.width)
    cells = sheet.to_polars()
    stored = cells.columns
    cells = cells.with_columns(pl.int_range(1, pl.len() + 1).alias(LINE)).filter(_any_filled(stored))
    if cells.is_empty():
        return None
    index = find_header(_rows(cells.head(HEAD_ROWS)), request.wanted)
    header, body = _rows(cells[index])[0], cells[index + 1 :]
    body = body.head(body.height - footer_length(_rows(body.tail(HEAD_ROWS)), len(header)))
    is_header = pl.all_horizontal(pl.col(each).fill_null("") == cell for each, cell in zip(stored, header, strict=True))
    names = {
        column: each
        for column, each, cell in zip(column_names(header), stored, header, strict=True)
        if cell.strip() or body[each].count()
    }
    columns = (pl.col(each).str.strip_suffix(" 00:00:00").alias(column) for column, each in names.items())
    return _Sheet(name, cells[LINE][index], names, body.filter(~is_header).select(LINE, *columns))


def _any_filled(columns: list[str]) -> pl.Expr:
    return pl.any_horizontal(pl.col(columns).str.strip_chars() != "")


def _rows(cells: pl.DataFrame) -> list[Row]:
    return list(cells.drop(LINE).fill_null("").iter_rows())


def _choose(sheets: list[_Sheet], request: Request) -> _Sheet:
    """The sheet with most of the wanted columns, and then with most cells."""
    if not sheets:
        raise NotReadyError(f"{request.name} is empty.")
    best = max(
        sheets, key=lambda each: (hits(each.frame.columns, request.wanted), each.frame.height * each.frame.width)
    )
    rivals = tuple(each.name for each in sheets if each is best or _rivals(each.frame, best.frame, request))
    if len(rivals) > 1:
        several = SeveralSheetsError(
            f"{request.name} has the columns that are needed on each of the sheets {quoted(rivals)}. "
            'Put all the rows on one sheet, or name one, as in { path = "customers.xlsx", sheet = "January" }.'
        )
        several.sheets = rivals
        raise several
    return best


def _rivals(other: pl.DataFrame, best: pl.DataFrame, request: Request) -> bool:
    """Whether passing over the other sheet could lose rows that are meant."""
    names, best_names = other.drop(LINE).columns, best.drop(LINE).columns
    is_bare_list = len(names) == len(best_names) == 1 and re.fullmatch(r"\S*\d\S*", names[0])
    is_glossary = any(hits(row, best_names) for row in _rows(other.head(HEAD_ROWS)))
    has_wanted = 0 < hits(names, request.wanted) == hits(best_names, request.wanted) and not is_glossary
    return bool(is_bare_list or (other.height and (names == best_names or has_wanted)))


def _with_stored_numbers(book: ExcelReader, sheet: _Sheet) -> pl.DataFrame:
    """As text, the number 1.234 looks like a cell in which somebody typed a thousands mark."""
    doubtful = [column for column in sheet.stored_names if len(ambiguous(sheet.frame[column]))]
    if not doubtful:
        return sheet.frame
    rows = sheet.frame[LINE][-1] - sheet.header_line
    typed = book.load_sheet(
        sheet.name, header_row=None, skip_rows=sheet.header_line, n_rows=rows, schema_sample_rows=None
    )
    numeric = {column.name for column in typed.available_columns() if column.dtype in ("float", "int")}
    numbers = [column for column in doubtful if sheet.stored_names[column] in numeric]
    return sheet.frame.with_columns(pl.col(numbers).cast(pl.Float64, strict=False))
