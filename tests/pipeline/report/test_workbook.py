from datetime import date

import polars as pl
import pytest
from openpyxl import load_workbook

from pipeline.policy.results import RESULTS
from pipeline.report.workbook import write_workbook


@pytest.fixture
def written(tmp_path):
    def write(columns):
        write_workbook(pl.DataFrame(columns), tmp_path / "list.xlsx", date(2027, 1, 4))
        return load_workbook(tmp_path / "list.xlsx").worksheets[0]

    return write


def test_the_sheet_has_whom_to_ring_then_what_to_say_and_then_what_to_fill_in(written):
    calls = {"rank": [1], "customer_id": ["007"], "risk": [0.615], "expected_gain": [4.5e9], "reason_1": ["New"]}
    shown = {"plan_name": ["Max"], "Notes": ["VIP"], "Teléfono": ["+56 9 1234"], "FullName": ["Ana"], "offer": ["free"]}
    sheet = written(calls | shown)
    assert list(zip(*sheet.values, strict=True)) == [
        *(("FullName", "Ana"), ("Teléfono", "+56 9 1234"), ("offer", "free"), ("reason_1", "New")),
        *(("result", None), ("call_back", None), ("notes", None), ("agent", None)),
        *(("customer_id", "007"), ("plan_name", "Max"), ("Notes (shown)", "VIP")),
        *(("rank", 1), ("risk", 0.615), ("expected_gain", 4.5e9), ("week", "2027-W01")),
    ]
    assert [sheet[cell].number_format for cell in ("B2", "F2", "I2", "M2")] == ["@", "yyyy-mm-dd", "@", "0%"]
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("C2", "A1:O2")
    assert sheet.column_dimensions["N"].width > len("4,500,000,000.00")
    choice, day = sheet.data_validations.dataValidation
    assert (str(choice.sqref), choice.formula1, day.type) == ("E2", f'"{",".join(RESULTS)}"', "date")


def test_no_text_becomes_a_formula_a_link_or_markup(written, hostile):
    texts = ["=1+1", "{=SUM(A1)}", "@A1", "https://example.com", "<r><t>&</r>", "<r>", "$x^2$", "Ñandú", hostile[:50]]
    sheet = written({"customer_id": texts, "=A1": texts})
    assert [cell.value for cell in sheet["F"]] == ["=A1", *texts]
    assert {(cell.data_type, cell.hyperlink) for cell in sheet["F"]} == {("s", None)}


def test_an_empty_list_keeps_its_header(written):
    assert list(written({"customer_id": pl.Series([], dtype=pl.String)}).values) == [
        ("customer_id", "result", "call_back", "notes", "agent", "week")
    ]
