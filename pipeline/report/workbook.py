"""The calling list as a workbook that an agent can work through and hand back."""

import math
from datetime import date, datetime, time
from io import BytesIO
from pathlib import Path
from typing import Any

import polars as pl

from pipeline.core.kernels.sheet_rows import fill_sheets
from pipeline.core.weeks import week_name
from pipeline.policy.results import RESULT, WEEK
from pipeline.report.translation import ENGLISH, Translator
from pipeline.report.workbook_columns import TO_FILL, arrange
from pipeline.report.workbook_words import CALL_BACK_ON, headings, result_words

NUMBER_FORMATS = {"rank": "0", "lines": "0", "risk": "0%", "save_rate": "0%"}
AMOUNT, TEXT, DAY = "#,##0.00", "@", "yyyy-mm-dd"
WIDEST, MOST_LINES, LINE_POINTS = 34, 5, 15
"""Longer text wraps, so that the phone and the result stay on the screen."""
MARGIN = 4
"""Room for the filter's button, thousands separators, and the gaps where words wrap."""
_GRID = {"valign": "top", "border": 1, "border_color": "#e1e5e9"}


def write_workbook(
    calls: pl.DataFrame,
    path: Path,
    as_of: date,
    on_notice: pl.DataFrame | None = None,
    words: Translator = ENGLISH,
) -> None:
    """A sheet of calls, and one of those who have given notice. No text ever becomes a formula or a link."""
    from xlsxwriter import Workbook

    content, week = BytesIO(), week_name(as_of)
    with Workbook(content, {"in_memory": True}) as book:
        title = words.gettext("Calls {week}", week=week)
        book.set_properties({"title": title, "created": datetime.combine(as_of, time())})
        blanks = (pl.repeat(None, calls.height, dtype=pl.String, eager=True).alias(name) for name in TO_FILL)
        rows, frozen = arrange(calls, headings(words), [*blanks, pl.repeat(week, calls.height, eager=True).alias(WEEK)])
        _add_choices(_lay_out(book, title, rows, frozen, words), rows, as_of, words)
        tables = [rows]
        if on_notice is not None and on_notice.height:
            rows, frozen = arrange(on_notice, headings(words))
            _lay_out(book, words.pgettext("sheet", "On notice"), rows, frozen, words)
            tables.append(rows)
    path.write_bytes(fill_sheets(content.getvalue(), tables))


def _lay_out(book: Any, title: str, rows: pl.DataFrame, frozen: int, words: Translator) -> Any:
    """A sheet with its header, and one blank row that gives each column's look."""
    sheet, names, lines = book.add_worksheet(title), headings(words), 1
    heading = book.add_format({"bold": True, "font_color": "#ffffff", "bg_color": "#3d4650"})
    for place, column in enumerate(rows):
        name = names.get(column.name) or words.labels.get(column.name, column.name)
        _write_heading(sheet, place, name, heading)
        width = max(len(name), TO_FILL.get(column.name) or _longest(column)) + MARGIN
        lines = max(lines, min(math.ceil(width / (WIDEST - MARGIN)), MOST_LINES) if width > WIDEST else 1)
        sheet.set_column(place, place, min(width, WIDEST))
        look: dict[str, object] = {"num_format": _number_format(column), "text_wrap": width > WIDEST}
        look |= {"bg_color": "#fdf5e2"} if column.name in TO_FILL else {}
        look |= {"align": "center"} if column.name == WEEK else {}
        sheet.write_blank(1, place, None, book.add_format(_GRID | look))
    # Only Excel makes a row taller by itself when its text wraps.
    sheet.set_row(1, lines * LINE_POINTS)
    sheet.freeze_panes(1, frozen)
    sheet.autofilter(0, 0, rows.height, rows.width - 1)
    sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    sheet.repeat_rows(0)
    return sheet


def _add_choices(sheet: Any, rows: pl.DataFrame, as_of: date, words: Translator) -> None:
    """A drop-down for the result, and a check that the call-back is a day to come."""
    result = {"validate": "list", "source": list(result_words(words).values())}
    result["error_message"] = words.gettext("Choose a result from the list, and put anything else in the notes.")
    day = {"validate": "date", "criteria": ">=", "value": as_of}
    day["error_message"] = words.gettext("Enter the date on which the customer wants to be called again.")
    for name, rule in ((RESULT, result), (CALL_BACK_ON, day)):
        place = rows.get_column_index(name)
        sheet.data_validation(1, place, max(rows.height, 1), place, rule)


def _number_format(column: pl.Series) -> str:
    if column.dtype == pl.Date or column.name == CALL_BACK_ON:
        return DAY
    return NUMBER_FORMATS.get(column.name, AMOUNT) if column.dtype.is_numeric() else TEXT


def _longest(column: pl.Series) -> int:
    shown = column.cast(pl.Float64).round(2) if column.dtype.is_numeric() else column
    return max([0, *shown.cast(pl.String).str.len_chars().drop_nulls().top_k(1)])


def _write_heading(sheet: Any, place: int, text: str, style: Any) -> None:
    if text.startswith("<r>"):
        # XlsxWriter takes such a string for its own markup and would copy it into the file unescaped.
        sheet.write_rich_string(0, place, "<", "r", text[2:], style)
    else:
        sheet.write_string(0, place, text, style)
