import json
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from config.errors import InputError, NotReadyError
from pipeline.sources.readers.json import flat_list, lines

RECORDS = [{"id": 1001, "bill": 1.234}, {"id": "A-17", "bill": None, "plan": "Más"}, {"id": 10**22, "bill": 7}]
ROWS = [("1001", 1.234, None), ("A-17", None, "Más"), (str(10**22), 7, None)]
LINES = "\n".join(json.dumps(record, ensure_ascii=False) for record in RECORDS)

SHAPES = {
    "list": json.dumps(RECORDS, indent=1),
    "under a key": json.dumps({"count": 3, "next": None, "warnings": [], "data": RECORDS}),
    "deeper": json.dumps({"result": {"customers": RECORDS, "fields": [{"name": "id"}] * 5}}),
    "columns and rows": json.dumps({"columns": ["id", "bill", "plan"], "data": ROWS}),
    "columns first": json.dumps(
        {name: dict(enumerate(cells)) for name, *cells in zip(["id", "bill", "plan"], *ROWS, strict=True)}
    ),
    "numbered rows": json.dumps(dict(enumerate(dict(zip(["id", "bill", "plan"], row, strict=True)) for row in ROWS))),
    "beside notes": json.dumps({"exported_by": "Ann", "shop": 17, "data": RECORDS}),
    "lines": LINES,
    "lines with NaN": LINES.replace("null", "NaN"),
    "lines ending in CR": LINES.replace("\n", "\r"),
    "lines ending in CRLF": LINES.replace("\n", "\r\n"),
    "lines in UTF-16": LINES.encode("utf-16"),
    "lines with BOM and blanks": "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_usual_shapes_of_json_give_the_same_rows(read, shape):
    assert read(SHAPES[shape], numbers=["bill"]).rows == ROWS


@pytest.mark.parametrize("rows", [2, 3000])
@pytest.mark.parametrize("shape", ["list", "lines"])
@pytest.mark.parametrize(
    ("usual", "last", "cells"),
    [
        ('{"a": 1}', '{"a": true}', ("1", "true")),
        ('{"a": 1}', '{"a": 2, "a": 9}', ("1", "9")),
        ('{"a": "x"}', '{"a": "Ann \\ud83d"}', ("x", "Ann ?")),
        ('{"a": "\\ud83d\\ude00"}', '{"a": "\\uDE00"}', ("😀", "?")),
        ('{"a": 12345678901234567}', '{"a": 1.5}', ("12345678901234567", "1.5")),
        ('{"a": 12345678901234567891}', '{"a": 1.5}', ("12345678901234567891", "1.5")),
    ],
)
def test_an_odd_value_is_read_the_same_in_a_file_of_any_length(read, rows, shape, usual, last, cells):
    objects = [*[usual] * rows, last]
    found = read(f"[{','.join(objects)}]" if shape == "list" else "\n".join(objects))
    assert (*found.rows[0], *found.rows[-1]) == cells


def test_a_field_that_first_comes_far_down_the_lines_is_kept(read):
    found = read('{"id": 1, "bill": 2}\n' * 500 + '{"id": 2, "plan": "Plus"}')
    assert (found.table.columns, found.rows[-1]) == (["id", "bill", "plan"], ("2", None, "Plus"))


def test_nested_fields_become_columns(read):
    found = read('{"id": 1, "plan": {"name": "Plus"}, "tags": [1]}\n\n{"id": 2, "plan": null}')
    assert (found.table.columns, found.rows, found.lines) == (["id", "plan.name"], [("1", "Plus"), ("2", None)], [1, 3])


def test_an_empty_list_is_a_table_with_no_rows(read):
    found = read('{"data": []}', wanted=["id"])
    assert (found.table.columns, found.rows) == (["id"], [])


@pytest.mark.parametrize(
    "envelope",
    [
        {"next": "https://crm.example/?page=2"},
        {"has_more": True},
        {"meta": {"total": 4}},
        {"page": 1, "total_pages": 2},
        {"nextPageToken": "abc"},
        {"done": False},
        {"cursor": "a"},
        {"bookmark": "MTU4MDc1Mzc5OC4w"},
    ],
)
def test_a_saved_page_of_a_longer_reply_is_refused(read, envelope):
    with pytest.raises(InputError, match="only a page"):
        read(json.dumps({"data": RECORDS} | envelope))


@pytest.mark.parametrize(
    ("content", "kind", "cause"),
    [
        (SHAPES["list"][:-20], NotReadyError, "cut off"),
        (LINES[:-3], NotReadyError, "cut off at line 3"),
        (LINES.replace("null", "nil"), InputError, "not valid JSON at line 2"),
        ("// Exported on Monday\n" + SHAPES["list"], InputError, "comment at line 1"),
        (SHAPES["list"].replace("[", "[\n/* all,\nof them */", 1), InputError, "comment at line 2"),
        (LINES + "\n# 3 rows", InputError, "comment at line 4"),
        ('{"error": "expired", "data": []}', InputError, "error report"),
        ('{"status": "ok"}', InputError, "holds no rows"),
    ],
)
def test_json_that_is_no_whole_table_is_refused(read, content, kind, cause):
    with pytest.raises(kind, match=cause):
        read(content)


VALUES = st.sampled_from([1, 2.5, 20.0, None, True, 10**22, "x", "", "é", "3.5", '": 1', "a\nb", float("nan")])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(st.lists(st.dictionaries(st.sampled_from(["a", "b", "n"]), VALUES), min_size=1, max_size=3))
def test_flat_lines_read_in_place_give_the_rows_that_python_parses(read, odd):
    usual = [{"id": number, "n": 7, "a": "x"} for number in range(20)]
    text = "".join(json.dumps(each) + "\n" for each in [*usual, *({"id": 0} | record for record in odd), *usual[:9]])
    with patch.multiple(lines, BLOCK_BYTES=200, BLOCKS_A_PARTITION=2):
        quick = read(text, numbers=["n"])
        with patch.object(lines, "read_flat", return_value=None):
            plain = read(text, numbers=["n"])
    assert (quick.rows, quick.lines, quick.faults) == (plain.rows, plain.lines, plain.faults)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.dictionaries(st.sampled_from(["a", "n"]), VALUES | st.sampled_from(["},{", "]", [], {}])), max_size=2),
    st.sampled_from([None, 1]),
)
def test_a_long_list_read_as_lines_gives_the_rows_that_python_parses(read, odd, indent):
    rows = [*({"id": number, "a": "x"} for number in range(9)), *({"id": 0} | record for record in odd), {"id": 1}]
    text = json.dumps({"total": len(rows), "data": rows, "warnings": []}, indent=indent)
    plain = read(text)
    with patch.object(flat_list, "LEAST_BYTES", 0):
        quick = read(text)
        with pytest.raises(InputError, match="only a page"):
            read(text.replace('"total": ', '"total": 1'))
    quick_rows, plain_rows = (
        [dict(zip(one.table.columns, row, strict=True)) for row in one.rows] for one in (quick, plain)
    )
    assert (quick_rows, quick.lines) == (plain_rows, plain.lines)


def test_flat_lines_are_not_copied(read, tmp_path):
    assert read(LINES + "\n\n", numbers=["bill"]).rows == ROWS
    assert not (tmp_path / "scratch").exists()
