import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from pipeline.core.kernels.letters import letters_beyond


@given(st.lists(st.none() | st.text("ab1 ñ", max_size=3)))
def test_letters_beyond_the_usual_are_found_as_a_regular_expression_finds_them(cells):
    column = pl.Series(cells, dtype=pl.String)
    assert letters_beyond(column, "ab1") == column.str.contains("[^ab1]").any()
