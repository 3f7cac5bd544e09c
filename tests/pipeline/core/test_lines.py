import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from pipeline.core.columns import LINE
from pipeline.core.kernels.lines import in_line_order, is_not_among

LINES = st.lists(st.integers(90, 110), unique=True).map(lambda lines: pl.Series(LINE, lines, pl.UInt32))


@given(LINES, LINES)
def test_lines_are_ordered_and_dropped_as_polars_does_it(lines, unwanted):
    rows = lines.to_frame().with_row_index()
    assert in_line_order(rows).equals(rows.sort(LINE))
    assert is_not_among(lines.sort(), unwanted).tolist() == (~lines.sort().is_in(unwanted.implode())).to_list()
