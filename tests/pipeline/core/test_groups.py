import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.core.kernels.groups import Groups

AMOUNTS = st.sampled_from([0.0, 0.1, 1 / 3]) | st.floats(-1e5, 1e5)
ROWS = st.lists(st.tuples(st.sampled_from([0, 1, 7, 2**64 - 1]), AMOUNTS, st.booleans()), max_size=12)


def table(rows):
    frame = pl.DataFrame(rows, {"key": pl.UInt64, "amount": pl.Float64, "flag": pl.Boolean}, orient="row")
    return frame.with_columns(breaker=pl.int_range(pl.len(), dtype=pl.UInt64).reverse())


@given(ROWS)
def test_groups_answer_as_window_functions_do(rows):
    frame = table(rows)
    groups, over = Groups(frame["key"]), lambda figure: frame.select(figure.over("key")).to_series().to_list()
    assert groups.sum(frame["amount"]).to_list() == pytest.approx(over(pl.col("amount").sum()), abs=1e-7)
    assert groups.any(frame["flag"]).to_list() == over(pl.col("flag").any())
    best = pl.col("breaker").sort_by(-pl.col("amount"), "breaker").first()
    assert frame["breaker"].gather(groups.arg_max(frame["amount"], frame["breaker"])).to_list() == over(best)


@given(ROWS)
def test_sums_are_the_same_to_the_last_bit_in_any_order(rows):
    forward, backward = table(rows), table(rows).reverse()
    sums = Groups(forward["key"]).sum(forward["amount"]), Groups(backward["key"]).sum(backward["amount"]).reverse()
    assert sums[0].to_list() == sums[1].to_list()
