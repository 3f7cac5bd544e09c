import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.core.kernels.product_sums import product_sums

PRODUCTS = [("a",), ("a", "b"), ("b", "c"), ("a", "b", "c")]
FACTOR = st.sampled_from([0.0, 0.3, -2.0])


@given(st.lists(st.tuples(FACTOR, FACTOR, FACTOR, st.integers(0, 2)), max_size=5))
def test_the_kernel_gives_the_sums_that_polars_gives(rows):
    frame = pl.DataFrame(rows, {"a": float, "b": float, "c": float, "bin": int}, orient="row")
    products = [pl.reduce(pl.Series.__mul__, names) for names in PRODUCTS]
    plain = np.array([[frame.filter(bin=at).select(one.sum()).item() for at in range(3)] for one in products])
    assert product_sums(frame, PRODUCTS, frame["bin"].to_numpy(), 3) == pytest.approx(plain)
    assert product_sums(frame, PRODUCTS).ravel() == pytest.approx(plain.sum(axis=1))
