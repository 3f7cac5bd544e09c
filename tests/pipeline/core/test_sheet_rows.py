from datetime import date
from io import BytesIO

import fastexcel
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook
from xlsxwriter import Workbook

from pipeline.core.kernels.sheet_rows import fill_sheets

SCHEMA = {"text": pl.String, "amount": pl.Float64, "count": pl.Int64, "day": pl.Date}
AWKWARD = st.lists(st.sampled_from(["=1", "<b>", "&amp;", " ", "\r\n", "\x01", "_x0041_", "ñ", "😀", "{}"]), min_size=1)
CELLS = AWKWARD.map("".join), st.sampled_from([0.1, -2.5e-7, 4.5e19]), st.integers(-9, 9), st.dates(date(1950, 1, 1))
ROWS = st.lists(st.tuples(*(st.none() | cell for cell in CELLS)), min_size=1, max_size=4)


def by_xlsxwriter(rows):
    content = BytesIO()
    with Workbook(content, {"in_memory": True, "strings_to_formulas": False}) as book:
        sheet, looks = book.add_worksheet(), [book.add_format({"num_format": code}) for code in ("@", "0.0", "0", "d")]
        sheet.write_row(0, 0, list(SCHEMA))
        for number, row in enumerate(rows, 1):
            for place, (cell, look) in enumerate(zip(row, looks, strict=True)):
                sheet.write(number, place, cell, look)
    return content.getvalue()


def as_read(content):
    cells = [(cell.value, cell.number_format) for row in load_workbook(BytesIO(content)).active.rows for cell in row]
    return cells, fastexcel.read_excel(content).load_sheet(0, dtypes="string").to_polars().rows()


@settings(max_examples=25, deadline=None)
@given(ROWS)
def test_a_filled_sheet_reads_like_one_written_cell_by_cell(rows):
    filled = fill_sheets(by_xlsxwriter([[None] * len(SCHEMA)]), [pl.DataFrame(rows, SCHEMA, orient="row")])
    assert as_read(filled) == as_read(by_xlsxwriter(rows))


def test_a_number_that_is_not_finite_is_a_blank():
    rows = pl.DataFrame([("a", float("inf"), 1, None), ("b", float("nan"), 2, None)], SCHEMA, orient="row")
    sheet = load_workbook(BytesIO(fill_sheets(by_xlsxwriter([[None] * len(SCHEMA)]), [rows]))).active
    assert [cell.value for cell in sheet["B"]] == ["amount", None, None]
