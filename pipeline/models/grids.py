"""Lookup tables as arrays, and their sum over many rows in few memory accesses."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pipeline.arrays import Codes, Floats
from pipeline.models.bins import MANY_ROWS, Bins, code_shares, slot_of_code
from pipeline.models.scorecard import Axis, Spread

MERGED_CELLS = 1 << 16
"""A merged table stays within the processor's cache."""
_MOST_STEPS = 14


@dataclass(frozen=True)
class Grid:
    slots: dict[str, Codes]
    """For each axis in order: its input, and the slot of each of that input's codes."""
    values: Floats

    @cached_property
    def _readers(self) -> list["_SlotReader"]:
        kind = np.uint16 if self.values.size <= 1 << 16 else np.uint32
        return [_SlotReader(slots.astype(kind)) for slots in self.slots.values()]

    def at(self, codes: Mapping[str, Bins]) -> Floats:
        cells = np.zeros(len(codes[next(iter(self.slots))]), dtype=self._readers[0].slots.dtype)
        for name, size, reader in zip(self.slots, self.values.shape, self._readers, strict=True):
            cells *= size
            cells += reader.slots_of(codes[name])
        return self.values.take(cells, mode="wrap")

    def averaged(self, name: str, spread: Spread) -> Floats:
        """The values averaged over one input as it was spread at training; that axis keeps a length of 1."""
        at = list(self.slots).index(name)
        weights = np.bincount(self.slots[name], code_shares(spread), minlength=self.values.shape[at])
        shape = [-1 if axis == at else 1 for axis in range(self.values.ndim)]
        mean: Floats = (self.values * weights.reshape(shape)).sum(axis=at, keepdims=True)
        return mean


class _SlotReader:
    """Narrow integers are compared and added dozens at a time, but looked up one by one."""

    def __init__(self, slots: Bins) -> None:
        self.slots = slots
        rises = np.diff(slots.astype(np.intp), prepend=0)
        self._steps: list[int] | None = np.flatnonzero(rises).tolist() if 0 <= rises.min() <= rises.max() <= 1 else None

    def slots_of(self, codes: Bins) -> Bins:
        if self._steps == list(range(1, len(self.slots))):
            return codes
        if self._steps is None or len(self._steps) > min(_MOST_STEPS, len(codes) // 3000):
            return self.slots.take(codes, mode="wrap")
        passed = np.zeros(len(codes), dtype=np.uint8)
        for step in self._steps:
            passed += (codes >= step).view(np.uint8)
        return passed


def grid_of(axes: Sequence[Axis], values: Sequence[float], spreads: Mapping[str, Spread]) -> Grid:
    """Each axis gains a slot with its average, for the levels and blanks that training never saw."""
    slots = {axis.input: slot_of_code(axis, spreads[axis.input].cuts) for axis in axes}
    grid = Grid(slots, np.reshape(values, [axis.size for axis in axes]).astype(np.float64))
    for at, axis in enumerate(axes):
        spread = spreads[axis.input]
        unknown = code_shares(spread) == 0
        if spread.cuts is not None:
            unknown[:-1] = False
        widened = np.concatenate([grid.values, grid.averaged(axis.input, spread)], axis=at)
        grid = Grid(grid.slots | {axis.input: np.where(unknown, axis.size, slots[axis.input])}, widened)
    return grid


class GridSum:
    """Adds grids up. The result is the same to the last bit whether or not they are merged first."""

    def __init__(self, grids: Sequence[Grid]) -> None:
        # On multiples of one power of two, addition is exact, so its order cannot matter.
        step = 2.0 ** (math.frexp(sum(np.abs(grid.values).max() for grid in grids))[1] - 52)
        self._grids = [Grid(grid.slots, np.round(grid.values / step) * step) for grid in grids]

    @cached_property
    def _merged(self) -> list[Grid]:
        return [_merge(group) for group in _pack(self._grids)]

    def at(self, codes: Mapping[str, Bins], rows: int) -> Floats:
        total = np.zeros(rows)
        for grid in self._merged if rows >= MANY_ROWS else self._grids:
            total += grid.at(codes)
        return total


def _pack(grids: Sequence[Grid]) -> list[list[Grid]]:
    """Groups grids so that each group's inputs span few cells."""
    groups: list[tuple[dict[str, int], list[Grid]]] = []
    for grid in sorted(grids, key=lambda grid: (-len(grid.slots), -grid.values.size)):
        # Bit i is set where codes i and i + 1 fall in different slots.
        edges = {name: int.from_bytes(np.packbits(np.diff(slots) != 0)) for name, slots in grid.slots.items()}
        best, fewest = None, (len(edges), 0)
        for group in groups:
            if (new_axes := len(edges.keys() - group[0].keys())) <= fewest[0]:
                joined = group[0] | {name: bits | group[0].get(name, 0) for name, bits in edges.items()}
                cells = math.prod(bits.bit_count() + 1 for bits in joined.values())
                if cells <= MERGED_CELLS and (best is None or (new_axes, cells) < fewest):
                    best, fewest = (group, joined), (new_axes, cells)
        if best is None:
            groups.append((edges, [grid]))
        else:
            best[0][0].update(best[1])
            best[0][1].append(grid)
    return [members for _, members in groups]


def _merge(group: Sequence[Grid]) -> Grid:
    if len(group) == 1:
        return group[0]
    starts = {
        name: np.any([np.diff(grid.slots[name], prepend=-1) != 0 for grid in group if name in grid.slots], axis=0)
        for name in dict.fromkeys(name for grid in group for name in grid.slots)
    }
    mesh = dict(zip(starts, np.ix_(*(np.flatnonzero(start) for start in starts.values())), strict=True))
    values = np.zeros([start.sum() for start in starts.values()])
    for grid in group:
        values += grid.values[tuple(slots[mesh[name]] for name, slots in grid.slots.items())]
    return Grid({name: np.cumsum(start) - 1 for name, start in starts.items()}, values)
