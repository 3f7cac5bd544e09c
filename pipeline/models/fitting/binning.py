"""Quantile binning of training inputs, and the small lookups that hold what was learned over those bins."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from pipeline.core.arrays import Codes, Floats
from pipeline.models.bins import slots
from pipeline.models.conditions import round_cuts
from pipeline.models.scorecard import Axis, CategoryAxis, Lookup, NumberAxis

_WINDOWS = np.array([0.001, 0.005, *np.linspace(0.015, 0.985, 61), 0.995, 0.999])
"""A number has a cut between each pair of these quantiles, at a round figure, where tariffs and rules put theirs."""
_WIDEST, _MOST_PARTS = 1 / 16, 4
"""A window in a gap is divided if it is wider than this share of the usual range."""


@dataclass(frozen=True)
class Binned:
    axis: Axis
    slots: Codes
    """Of each training row."""


Product = tuple[float, Mapping[int, Floats]]
"""An amount, times a factor for the slot of each of up to three inputs, which are given by position."""


def bin_inputs(frame: pl.DataFrame, names: Iterable[str]) -> list[Binned]:
    """The inputs that vary, in order of name."""
    axes = [level_axis(frame[name]) if frame[name].dtype == pl.Enum else _cut(frame[name]) for name in sorted(names)]
    return [one for one in (Binned(axis, slots(axis, frame)) for axis in axes) if np.ptp(one.slots)]


def level_axis(column: pl.Series) -> CategoryAxis:
    """A slot for each level, and one for missing."""
    assert isinstance(column.dtype, pl.Enum)
    return CategoryAxis(input=column.name, slots=tuple(range(len(column.dtype.categories))))


def _cut(column: pl.Series) -> NumberAxis:
    distinct = np.unique(column.drop_nulls().to_numpy())
    cuts = distinct[:-1].tolist() if len(distinct) <= len(_WINDOWS) else round_cuts(column, _windows(column))
    return NumberAxis(input=column.name, cuts=cuts)


def _windows(column: pl.Series) -> Floats:
    """Finer in a gap between values, since the line between two kinds of customer often runs through one."""
    inner = _WINDOWS[2:-2]
    edges = np.quantile(column.drop_nulls().to_numpy(), inner)
    widths, widest = np.diff(edges), _WIDEST * (edges[-1] - edges[0]) or 1.0
    # A tail is sparse too, but a gap has denser values on both sides.
    around = np.maximum(np.minimum.accumulate(widths), np.minimum.accumulate(widths[::-1])[::-1])
    parts = np.where(widths > around, np.ceil(widths / widest), 1).clip(1, _MOST_PARTS).astype(int)
    divided = map(np.linspace, inner[:-1], inner[1:], parts + 1, strict=True)
    return np.unique(np.concatenate([_WINDOWS, *divided]))


def to_lookups(inputs: Sequence[Binned], products: Iterable[Product]) -> list[Lookup]:
    """One lookup for each set of inputs, with no more slots than its products tell apart."""
    groups = defaultdict(list)
    for amount, factors in products:
        groups[tuple(sorted(factors))].append((amount, factors))
    lookups = []
    for positions, group in groups.items():
        axes, table = [], np.array([amount for amount, _ in group])
        for at in positions:
            axis, by_slot = _coarsen(inputs[at].axis, np.array([factors[at] for _, factors in group]))
            table = np.einsum("p...,ps->p...s", table, by_slot)
            axes.append(axis)
        lookups.append(Lookup(axes=tuple(axes), values=table.sum(axis=0).ravel().tolist()))
    return lookups


def _coarsen(axis: Axis, factors: Floats) -> tuple[Axis, Floats]:
    if isinstance(axis, CategoryAxis):
        distinct: dict[tuple[float, ...], int] = {}
        slot = [distinct.setdefault(tuple(level), len(distinct)) for level in factors.T.tolist()]
        return CategoryAxis(input=axis.input, slots=slot), np.array(list(distinct)).T
    changes = np.flatnonzero(np.diff(factors[:, :-1]).any(axis=0))
    return NumberAxis(input=axis.input, cuts=np.take(axis.cuts, changes).tolist()), factors[:, [*changes, -2, -1]]
