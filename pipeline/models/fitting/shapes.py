"""Basis functions of one input (indicators, steps, bands, lines and hinges), which searched terms are products of.

Each kind has a prior weight as a whole term and another as a factor, and its shapes share those weights.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from pipeline.core.arrays import Codes, Floats
from pipeline.models.fitting.binning import Binned
from pipeline.models.scorecard import NumberAxis

Kind = Literal["is", "is not", "blank", "over", "up to", "within", "line", "rise", "fall"]

_ALONE = {"blank": 0.1, "over": 1.0, "within": 0.3, "line": 1.0, "rise": 0.5, "fall": 0.5}
_COMBINED = {
    "blank": 0.05,
    "is": 0.8,
    "is not": 0.3,
    "over": 0.5,
    "up to": 0.5,
    "line": 0.3,
    "rise": 0.05,
    "fall": 0.05,
}
_MOST_LEVELS_EXPECTED = 3
_LANDMARK_SHARE, _NEGATED_SHARE, _NEGATED_LANDMARK_SHARE = 0.04, 0.1, 0.2
"""The share of rows that a level needs to be a landmark, to have an "is not", and for that to be a landmark."""
_HIGH_QUANTILES, _LOW_QUANTILES, _BEND_QUANTILES = (0.5, 0.75, 0.9), (0.1, 0.25, 0.5), (0.15, 0.4, 0.6, 0.85)
"""Where the landmarks are among "over" steps, "up to" steps and hinges."""
_BINS_IN_BAND = (1, 2, 4, 8)
_FAR_FROM_ZERO, _LINE_SPAN = 30, 3
"""In standard deviations. A line far from zero is centred, or it would be hard to tell from the intercept."""


class Shape(NamedTuple):
    at: int
    """The input's position."""
    kind: Kind
    knot: float
    """A level's slot, a threshold, or the origin of a slope."""
    alone: float
    """How plausible it is as a whole term, before any outcome is seen."""
    combined: float
    """The same, as one of a term's factors."""
    landmark: bool = False
    """One of the few that the search sets out from."""
    plain: bool = False
    """A term of a linear model: a level, a flag or a straight line."""
    fill: float = 0.0
    span: float = 1.0
    """A band's width; or what a slope is divided by, so that it covers about one unit as a flag does."""

    @property
    def is_sloped(self) -> bool:
        return self.kind in ("line", "rise", "fall")


def profiles_of(shapes: Sequence[Shape], values: Floats) -> Floats:
    """A row for each shape, with what it makes of each value."""
    return np.vstack([_of_one_kind(kind, list(alike), values) for kind, alike in groupby(shapes, attrgetter("kind"))])


def _of_one_kind(kind: Kind, shapes: Sequence[Shape], values: Floats) -> Floats:
    fill, knot, span = np.array([(one.fill, one.knot, one.span) for one in shapes]).T[:, :, None]
    beyond = np.where(np.isnan(values), fill, values) - knot
    match kind:
        case "line":
            profiles = beyond / span
        case "rise" | "fall":
            profiles = np.maximum(beyond if kind == "rise" else -beyond, 0) / span
        case "is" | "is not":
            profiles = (beyond == 0) == (kind == "is")
        case "over" | "up to":
            profiles = (beyond > 0) == (kind == "over")
        case "within":
            profiles = (beyond > 0) & (beyond <= span)
        case "blank":
            profiles = np.broadcast_to(np.isnan(values), beyond.shape)
    return np.asarray(profiles, np.float64)


def slot_values(one: Binned, column: pl.Series) -> Floats:
    """What stands for each slot: the middle one of its numbers, or a level's own position."""
    if not isinstance(one.axis, NumberAxis):
        return np.arange(one.axis.size, dtype=np.float64)
    counts = np.bincount(one.slots, minlength=one.axis.size)[:-1]
    return np.append(np.sort(column.drop_nulls().to_numpy())[counts.cumsum() - 1 - counts // 2], np.nan)


def shapes_of(at: int, one: Binned, values: Floats, *, centred: bool) -> Iterator[Shape]:
    """Shapes of one kind come together, by rising knot. `values` are the `slot_values`."""
    shares = np.bincount(one.slots, minlength=one.axis.size) / len(one.slots)
    if not isinstance(one.axis, NumberAxis):
        yield from _level_shapes(at, shares)
        return
    if shares[-1]:
        yield Shape(at, "blank", 0, *_priors("blank", 1), landmark=True)
    if one.axis.cuts:
        yield from _number_shapes(at, np.array(one.axis.cuts), values[:-1], shares[:-1] / shares[:-1].sum(), centred)


def _priors(kind: Kind, shapes: int) -> tuple[float, float]:
    return _ALONE.get(kind, 0) / shapes, _COMBINED.get(kind, 0) / shapes


def _level_shapes(at: int, shares: Floats) -> Iterator[Shape]:
    levels = np.flatnonzero(shares).tolist()
    for level in levels:
        weight = (1 / len(levels) + shares[level]) / 2
        alone = weight * min(_MOST_LEVELS_EXPECTED, len(levels) - 1)
        yield Shape(at, "is", level, alone, _COMBINED["is"] * weight, shares[level] > _LANDMARK_SHARE, plain=True)
    for level in levels:
        if len(levels) > 2 and shares[level] > _NEGATED_SHARE:
            yield Shape(at, "is not", level, *_priors("is not", len(levels)), shares[level] > _NEGATED_LANDMARK_SHARE)


def _number_shapes(at: int, cuts: Floats, values: Floats, shares: Floats, centred: bool) -> Iterator[Shape]:
    below, count = shares.cumsum()[:-1], len(cuts)
    fill = float(values[np.searchsorted(below, 0.5)])

    def nearest(among: Codes, quantiles: tuple[float, ...]) -> set[float]:
        return {cuts[among[np.abs(below[among] - quantile).argmin()]] for quantile in quantiles}

    high, low = nearest(np.arange(count), _HIGH_QUANTILES), nearest(np.arange(count), _LOW_QUANTILES)
    yield from (Shape(at, "over", cut, *_priors("over", count), cut in high, count == 1, fill) for cut in cuts)
    yield from (Shape(at, "up to", cut, *_priors("up to", count), cut in low, fill=fill) for cut in cuts)
    bands = [(i, i + size) for i in range(count) for size in _BINS_IN_BAND if i + size < count and 2 * i % size == 0]
    for start, end in bands:
        yield Shape(at, "within", cuts[start], *_priors("within", len(bands)), fill=fill, span=cuts[end] - cuts[start])

    inner = np.flatnonzero((values[0] < cuts) & (cuts < values[-1]))
    if not len(inner):
        return
    spread = float(np.sqrt(shares @ (values - shares @ values) ** 2))
    origin = fill if centred or abs(fill) > _FAR_FROM_ZERO * spread else 0
    yield Shape(at, "line", origin, *_priors("line", 1), landmark=True, plain=True, fill=fill, span=_LINE_SPAN * spread)
    bends = nearest(inner, _BEND_QUANTILES)
    sides: dict[Kind, int] = {"rise": 1, "fall": -1}
    for kind, sign in sides.items():
        beyond = np.maximum(sign * (values - cuts[inner, None]), 0)
        spans = 2 * (beyond @ shares) / ((beyond > 0) @ shares)
        for cut, span in zip(cuts[inner].tolist(), spans.tolist(), strict=True):
            yield Shape(at, kind, cut, *_priors(kind, len(inner)), cut in bends, fill=fill, span=span)
