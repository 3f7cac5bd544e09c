"""Sums products of columns. A column with one value is taken out of the sum, so that products share their work."""

import math
from collections.abc import Sequence
from functools import cache, reduce

import numpy as np
import polars as pl

from pipeline.core.arrays import Codes, Floats


def product_sums(
    factors: pl.DataFrame, products: Sequence[Sequence[str]], bins: Codes | None = None, size: int = 1
) -> Floats:
    """A row for each product, and a column for each of `size` bins. There must be no nulls."""
    if factors.is_empty():
        return np.zeros((len(products), size))
    first, last = factors.row(0, named=True), factors.row(-1, named=True)
    alike = [name for name in first if first[name] == last[name]]
    varies = factors.select((pl.col(name) != first[name]).any() for name in alike)
    constants = {name: first[name] for name in alike if not varies[name].item()}

    @cache
    def sums(names: tuple[str, ...]) -> Floats:
        values = reduce(np.multiply, (factors[name].to_numpy() for name in names)) if names else None
        if bins is None:
            return np.array([factors.height if values is None else values.sum()], dtype=np.float64)
        return np.bincount(bins, values, size).astype(np.float64)

    def product_sum(names: Sequence[str]) -> Floats:
        scale: float = math.prod(constants.get(name, 1.0) for name in names)
        return scale * sums(tuple(name for name in names if name not in constants))

    return np.array([product_sum(names) for names in products])
