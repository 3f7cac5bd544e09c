"""The ways in which a save rate may depend on an input: a level, either side of a cut, or a steady rise."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import polars as pl
from scipy.sparse import block_diag, csr_array

from pipeline.core.arrays import Codes, Floats
from pipeline.core.columns import RISK
from pipeline.models.fitting.binning import Product, bin_inputs
from pipeline.models.scorecard import NumberAxis

_CUT_QUANTILES = np.linspace(0.04, 0.96, 20)
_LEAST_SHARE = 0.02
_LEAST_BLANK_SHARE = 0.2
"""Fewer blanks are gaps in the export, which make a risk less exact and say nothing of the customer."""
_CHANCE_OF_RISE = 0.35
_CHANCE_OF_PAIR = 0.5
_FAVOUR_FOR_RISK = 3
"""The risk sums up all the other inputs, so it is likelier than any one of them to matter."""
_PARENT_INPUTS = 6
_CHANCE_OF_REUSE = 0.3
_SURE = 0.8
"""Less certain effects are not built on, or they would vouch for each other."""
_MOST_LEVELS_TO_PAIR = 6
_CHANCE_OF_TWO_LEVELS = 0.2
"""It is low because a level that is wrongly paired with a poor one is hardly called again, so the error lasts."""


class Terms:
    """A shape is a value for each slot of one input. A term is a shape, alone or times a parent shape."""

    def __init__(self, rows: pl.DataFrame, names: Sequence[str], weights: Floats) -> None:
        self.inputs = bin_inputs(rows, [*names, RISK])
        self.profiles: list[Floats] = []
        blocks, positions, chances = [], [], []
        for at, one in enumerate(self.inputs):
            shares = np.bincount(one.slots, weights, one.axis.size) / weights.sum()
            shapes = list(_number_shapes(shares) if isinstance(one.axis, NumberAxis) else _level_shapes(shares))
            self.profiles += [profile for profile, _ in shapes]
            blocks.append(csr_array(np.reshape([profile for profile, _ in shapes], (-1, one.axis.size))))
            positions += [at] * len(shapes)
            chances += [chance * (_FAVOUR_FOR_RISK if one.axis.input == RISK else 1) for _, chance in shapes]
        self.input_of, self._chances = np.array(positions, dtype=np.intp), np.array(chances)
        self._splits = np.flatnonzero([set(profile.tolist()) <= {0, 1} for profile in self.profiles]).reshape(-1, 2)
        if self.profiles:
            self.shapes = csr_array(block_diag(blocks))
            """Shapes × the slots of all inputs."""
            self.slots = _one_hot([one.slots for one in self.inputs], [one.axis.size for one in self.inputs])

    def likely_parents(self, evidence: Floats) -> list[int]:
        """Both sides of the best split of each of the most telling inputs. Shapes come as such pairs, or are rises."""
        best_first = self._splits[np.argsort(-evidence[self._splits].max(axis=1), kind="stable")]
        _, firsts = np.unique(self.input_of[best_first[:, 0]], return_index=True)
        return [int(shape) for shape in best_first[np.sort(firsts)[:_PARENT_INPUTS]].ravel()]

    def parent_values(self, parents: Sequence[int]) -> Floats:
        values = [self.profiles[shape][self.inputs[self.input_of[shape]].slots] for shape in parents]
        return np.column_stack([np.ones(self.slots.shape[0]), *values])

    def prior(self, parents: Sequence[int], inclusion: Floats) -> Floats:
        """Parents × shapes. A split that other effects use is likelier to be used again, as in a tree (heredity).

        Until then, a pair pays for its parent as though that had not been picked for its evidence.
        """
        used = sum(self._sure_uses(parents, effect) for effect in inclusion)
        alone = self._chances / self._chances.sum()
        if np.any(used):
            alone = (1 - _CHANCE_OF_REUSE) * alone + _CHANCE_OF_REUSE * used / np.sum(used)
        by_input = np.bincount(self.input_of, alone)
        paired = by_input[self.input_of[parents], None] / 2 * alone * (self.input_of != self.input_of[parents, None])
        return np.vstack([(1 - _CHANCE_OF_PAIR) * alone, _CHANCE_OF_PAIR * paired])

    def _sure_uses(self, parents: Sequence[int], inclusion: Floats) -> Floats:
        """The chance that an effect uses each shape or its other side, for the inputs that it surely uses."""
        used: Floats = inclusion.sum(axis=0)
        used[parents] += inclusion[1:].sum(axis=1)
        used[self._splits] = used[self._splits].mean(axis=1, keepdims=True)
        used[np.bincount(self.input_of, used)[self.input_of] < _SURE] = 0
        return used

    def products(self, parents: Sequence[int], coefficients: Floats) -> Iterator[Product]:
        """The fitted terms, summed over the shapes of each input."""
        for parent, by_shape in zip([None, *parents], coefficients, strict=True):
            within = {} if parent is None else {int(self.input_of[parent]): self.profiles[parent]}
            for at in set(self.input_of.tolist()) - set(within):
                own = np.flatnonzero(self.input_of == at)
                yield 1.0, within | {at: by_shape[own] @ np.array([self.profiles[shape] for shape in own])}


def _number_shapes(shares: Floats) -> Iterator[tuple[Floats, float]]:
    """Each with its prior chance. The last slot is that of missing values."""
    known, slots = shares[:-1].sum(), np.arange(len(shares))
    below = np.cumsum(shares[:-1])
    cuts = np.unique(np.abs(below - known * _CUT_QUANTILES[:, None]).argmin(axis=1))
    sides = [(slots <= cut, (slots > cut) & (slots < slots[-1])) for cut in cuts]
    sides += [(slots == slots[-1], slots < slots[-1])] if shares[-1] >= _LEAST_BLANK_SHARE else []
    sides = [pair for pair in sides if _are_large(pair, shares)]
    for pair in sides:
        yield from ((side.astype(np.float64), (1 - _CHANCE_OF_RISE) / 2 / len(sides)) for side in pair)
    if len(sides) > 1:
        yield np.append((below - shares[:-1] / 2) / known, 0.5), _CHANCE_OF_RISE


def _level_shapes(shares: Floats) -> Iterator[tuple[Floats, float]]:
    """One level against the rest, or two where the levels are few."""
    levels = np.eye(len(shares))[shares >= _LEAST_SHARE]
    twos = [one + other for one, other in combinations(levels, 2)] if 3 < len(levels) <= _MOST_LEVELS_TO_PAIR else []
    chance_of_two = _CHANCE_OF_TWO_LEVELS if twos else 0
    for sets, chance in ((list(levels), 1 - chance_of_two), (twos, chance_of_two)):
        sides = [pair for side in sets if _are_large(pair := (side, 1 - side), shares)]
        for pair in sides:
            yield from ((side, chance / 2 / len(sides)) for side in pair)


def _are_large(sides: Sequence[np.ndarray], shares: Floats) -> bool:
    return all(side @ shares >= _LEAST_SHARE for side in sides)


def _one_hot(slots: Sequence[Codes], sizes: Sequence[int]) -> csr_array:
    columns = (np.column_stack(slots) + np.cumsum([0, *sizes[:-1]])).ravel()
    starts = np.arange(0, len(columns) + 1, len(sizes))
    return csr_array((np.ones(len(columns)), columns, starts), shape=(len(starts) - 1, sum(sizes)))
