"""Adds up many grids for many rows, in few memory accesses. The result is the plain sum of each grid's values.

Grids over the same inputs are merged into larger ones, and a bank of grids finds all its cells with one
lookup of each input.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pipeline.core.arrays import Codes, Floats
from pipeline.models.grids import Grid

MANY_ROWS = 100_000
"""Once it has had so many rows, a sum merges its grids."""
_LANES = 16
"""NumPy fetches up to 32 bytes as fast as one number."""


class GridSums:
    """Several sums of grids. Each is the same to the last bit whether or not its grids have been merged."""

    def __init__(self, sums: Sequence[Sequence[Grid]], merged_cells: int) -> None:
        self._sums, self._merged_cells, self._rows = list(map(_on_one_step, sums)), merged_cells, 0

    def at(self, codes: Mapping[str, Codes], rows: int) -> Floats:
        """One row of the result for each sum."""
        self._rows += rows
        totals = np.zeros((len(self._sums), rows))
        for bank in self._merged if self._rows >= MANY_ROWS else self._apart:
            bank.add_to(totals, codes)
        return totals

    @cached_property
    def _apart(self) -> list[_Bank]:
        return _banks(self._sums)

    @cached_property
    def _merged(self) -> list[_Bank]:
        return _banks([list(map(_merge, _pack(grids, self._merged_cells))) for grids in self._sums])


class _Bank:
    """Grids whose cells are found together: one lookup of an input gives its part of every grid's cell number."""

    def __init__(self, members: Sequence[tuple[int, Grid]]) -> None:
        self._tables = [(total, grid.values.ravel()) for total, grid in members]
        lanes = 1 << (len(members) - 1).bit_length()
        kind = np.uint16 if max(grid.values.size for _, grid in members) <= 1 << 16 else np.uint32
        self._parts: dict[str, NDArray[np.unsignedinteger]] = {}
        for lane, (_, grid) in enumerate(members):
            for axis, (name, slots) in enumerate(grid.slots.items()):
                parts = self._parts.setdefault(name, np.zeros((len(slots), lanes), kind))
                parts[:, lane] = slots * math.prod(grid.values.shape[axis + 1 :])

    def add_to(self, totals: Floats, codes: Mapping[str, Codes]) -> None:
        found = (parts.take(codes[name], axis=0, mode="wrap") for name, parts in self._parts.items())
        cells = next(found)
        for more in found:
            cells += more
        for lane, (total, values) in enumerate(self._tables):
            totals[total] += values.take(cells[:, lane], mode="wrap")


def _banks(sums: Sequence[Sequence[Grid]]) -> list[_Bank]:
    members = [(total, grid) for total, grids in enumerate(sums) for grid in grids]
    # Neighbours then share inputs, so a bank looks fewer of them up.
    members.sort(key=lambda member: sorted(member[1].slots))
    return [_Bank(members[start : start + _LANES]) for start in range(0, len(members), _LANES)]


def _on_one_step(grids: Sequence[Grid]) -> list[Grid]:
    """On multiples of one power of two, addition is exact, so its order cannot matter."""
    step = 2.0 ** (math.frexp(sum(np.abs(grid.values).max() for grid in grids))[1] - 52)
    return [Grid(grid.slots, np.round(grid.values / step) * step) for grid in grids]


def _pack(grids: Sequence[Grid], most_cells: int) -> list[list[Grid]]:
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
                if cells <= most_cells and (best is None or (new_axes, cells) < fewest):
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
