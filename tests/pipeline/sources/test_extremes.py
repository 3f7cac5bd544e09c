"""Cells, files and formulas of absurd sizes, on which a careless parser takes minutes or fills memory."""

import json

import polars as pl
import pytest

from config.errors import InputError, SettingsError
from pipeline.features.formulas import evaluate_formula

LONG = 200_000
pytestmark = pytest.mark.usefixtures("deadline")


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        (f"id,a{' ' * LONG}b\n1,2\n", ["1"]),
        (f"id,a\n{' ' * LONG}\n1,2\n", ["1"]),
        (f"id,a\n1,{'-' * LONG}x\n{'-' * LONG}x,4\n", ["1", f"{'-' * LONG}x"]),
    ],
    ids=["spaces in a name", "a row of spaces", "dashes"],
)
def test_a_long_run_of_one_character_is_read(read, text, ids):
    assert [row[0] for row in read(text).rows] == ids


def test_nested_fields_count_towards_the_limit_as_they_are_found(read):
    row = {f"a{outer}": dict.fromkeys(map(str, range(100)), 1) for outer in range(100)}
    with pytest.raises(InputError, match="2,001 columns"):
        read(json.dumps([row]))


@pytest.mark.parametrize("formula", ["n+" * 3000 + "n", "nullif(" * 22 + "n" + ",1)" * 22, "n" * LONG], ids=len)
def test_a_formula_past_a_limit_is_refused(formula):
    with pytest.raises(SettingsError, match="the limit"):
        evaluate_formula(formula, pl.DataFrame({"n": [1.0]}), "costs.offer")


def test_a_long_price_list_is_a_formula_like_any_other():
    prices = " ".join(f"WHEN n = {number} THEN {2 * number}" for number in range(200))
    assert evaluate_formula(f"CASE {prices} END", pl.DataFrame({"n": [7.0]}), "costs.offer").to_list() == [14]


@pytest.mark.parametrize("value", [1, [1], {}, [{"price": 1}]], ids=str)
@pytest.mark.parametrize("as_lines", [False, True])
def test_sparse_nested_keys_are_counted_before_any_column_is_built(read, value, as_lines):
    rows = [json.dumps({"id": row, f"a{row % 100}": {f"b{row // 100}": value}}) for row in range(60_000)]
    with pytest.raises(InputError, match="2,001 columns"):
        read("\n".join(rows) if as_lines else f"[{','.join(rows)}]")


def test_a_glob_that_repeats_any_folder_searches_once(read, tmp_path):
    (folder := tmp_path / "a/b/c/d/e").mkdir(parents=True)
    (folder / "export.csv").write_text("id,n\n1,2\n")
    assert read(path="**/" * 300 + "*.csv").rows == [("1", "2")]
