"""Finds two numbers that keep in step for everybody who stayed, and part only because a customer left.

Months billed and months since signing up are such a pair: each is honest alone, and their difference is the outcome.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl

from pipeline.core.arrays import Flags, Floats
from pipeline.core.metrics import auc
from pipeline.features.profiling.leakage import (
    LEAST_EXPOSED,
    LEAST_OF_EACH,
    PERFECT_AUC,
    TIMES_FOR_UNUSUAL,
    Leak,
    logarithms,
    only_leavers,
    sure_auc,
)
from pipeline.features.profiling.roles import Roles

MOST_OF_EACH = 1_500
MOST_PAIRS = 150
LEAST_CORRELATION = 0.3
"""Among stayers. Numbers that are less alike than this do not keep in step."""
ROUNDING = 1e-9


def pair_leaks(numbers: pl.DataFrame, left: Flags, roles: Roles) -> dict[str, Leak]:
    """One column of each such pair, which is enough to break it up."""
    if numbers.width < 2 or min(left.sum(), (~left).sum()) < LEAST_OF_EACH:
        return {}
    rows = np.concatenate([np.flatnonzero(kind)[:MOST_OF_EACH] for kind in (left, ~left)])
    numbers, left = numbers[rows], left[rows]
    values = {column.name: column.to_numpy() for column in numbers}

    def worth_keeping(name: str) -> tuple[bool, bool, float]:
        known = ~np.isnan(values[name])
        return (
            name in roles.allowed,
            name in (roles.bill, roles.tenure),
            -abs(auc(values[name][known], left[known]) - 0.5),
        )

    leaks: dict[str, Leak] = {}
    for pair in _alike_pairs(numbers.filter(~left)):
        if leaks.keys() & pair or roles.allowed.issuperset(pair):
            continue
        bills = None if roles.bill in pair else values.get(roles.bill or "")
        if any(_parts_for_leavers(one, left) for one in _combinations(values[pair[0]], values[pair[1]], bills)):
            dropped, kept = sorted(pair, key=worth_keeping)
            leaks[dropped] = Leak("pair", other=kept)
    return leaks


def _alike_pairs(stayers: pl.DataFrame) -> list[tuple[str, str]]:
    """The most alike first, by Spearman's correlation."""
    ranks = stayers.select(pl.all().rank().fill_null(strategy="mean")).to_numpy()
    with np.errstate(invalid="ignore", divide="ignore"):
        likeness = np.triu(np.nan_to_num(np.corrcoef(ranks, rowvar=False)), k=1)
    best = np.argsort(-likeness, axis=None, kind="stable")[:MOST_PAIRS]
    pairs = zip(*np.unravel_index(best, likeness.shape), strict=True)
    return [(stayers.columns[a], stayers.columns[b]) for a, b in pairs if likeness[a, b] >= LEAST_CORRELATION]


def _combinations(first: Floats, second: Floats, bills: Floats | None) -> Iterator[Floats]:
    """The difference, the ratio, and a total against months times the bill."""
    yield first - second
    ratio = logarithms(first) - logarithms(second)
    yield ratio
    if bills is not None:
        yield from (ratio - logarithms(bills), ratio + logarithms(bills))


def _parts_for_leavers(combined: Floats, left: Flags) -> bool:
    known = ~np.isnan(combined)
    combined, left = combined[known], left[known]
    if known.mean() < 0.5 or min(left.sum(), (~left).sum()) < LEAST_OF_EACH:
        return False
    distance = np.abs(combined - np.median(combined[~left]))
    out_of_step = distance > ROUNDING
    if out_of_step[left].mean() >= LEAST_EXPOSED and only_leavers(out_of_step, left, TIMES_FOR_UNUSUAL):
        return True
    return sure_auc(distance, left) >= PERFECT_AUC
