import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from pipeline.core.kernels.letters import is_ascii_without


@given(st.lists(st.none() | st.text("aZ1 +ñ", max_size=3)))
def test_letters_are_found_as_a_regular_expression_finds_them(cells):
    column = pl.Series(cells, dtype=pl.String)
    assert is_ascii_without(column, " +") != column.str.contains("[ +ñ]").any()
    assert is_ascii_without(column, "+", highest="Z") != column.str.contains("[+añ]").any()
