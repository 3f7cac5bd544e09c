"""Where the steps of a run leave their frames: a folder or bucket that every worker can reach, or a worker's memory."""

import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, cast

import polars as pl

from pipeline.core.kernels.packing import bytes_held, pack, unpack
from pipeline.engine.frames import Frame

_FIRST_ROW = ".first"
Slot = int | tuple[int, int]
"""A partition, a bucket, or the part of a partition that lies in a bucket."""


@dataclass(frozen=True)
class _Held:
    frame: pl.DataFrame
    size: int


@dataclass(frozen=True)
class SpillStore:
    root: str
    steps_may_repeat: bool = False
    """On a cluster a step is done again if its worker dies, so nothing that it reads may be deleted."""
    room: int = 0
    """The bytes that each worker may hold in memory. It must be 0 unless every partition stays with one worker."""
    _held: dict[str, _Held] = field(default_factory=dict, compare=False)

    def address(self, name: str) -> str:
        return f"{self.root}/{name}"

    def open(self, name: str, mode: str) -> IO[bytes]:
        if "://" not in self.root:
            return Path(self.address(name)).open(mode)
        import fsspec

        return cast(IO[bytes], fsspec.url_to_fs(self.root)[0].open(self.address(name), mode))

    def put(self, kind: Frame, slot: Slot, frame: pl.DataFrame) -> None:
        if kind.is_packed:
            self.put_slices(kind, {slot: frame.height}, frame)
        else:
            with self.open(_name(kind, slot), "wb") as file:
                kind.conform(frame).write_ipc(file)

    def hold(self, kind: Frame, slot: Slot, frame: pl.DataFrame) -> None:
        """Like `put`, for a frame that only the same partition's later steps read."""
        frame = kind.conform(frame)
        size = bytes_held(frame)
        if size + sum(held.size for held in self._held.values()) < self.room:
            self._held[_name(kind, slot)] = _Held(frame, size)
        else:
            self.put(kind, slot, frame)

    def put_slices(
        self, kind: Frame, sizes: Mapping[Slot, int], frame: pl.DataFrame, order: pl.Series | None = None
    ) -> None:
        """Gives each slot so many of a packed frame's rows, from the top or in this order."""
        packed, first_row = pack(kind.conform(frame))
        packed, start = packed if order is None else packed[order], 0
        for slot, size in sizes.items():
            with self.open(_name(kind, slot), "wb") as rows, self.open(_name(kind, slot) + _FIRST_ROW, "wb") as first:
                packed.slice(start, size).write_ipc_stream(rows, compression=kind.compression)
                first.write(first_row)
            start += size

    def scan(self, kind: Frame, slots: Iterable[Slot]) -> pl.LazyFrame:
        """For frames that are not packed."""
        return pl.scan_ipc([self.address(_name(kind, slot)) for slot in slots], glob=False)

    def get(self, kind: Frame, slot: Slot) -> pl.DataFrame:
        if held := self._held.get(_name(kind, slot)):
            return held.frame
        if not kind.is_packed:
            with self.open(_name(kind, slot), "rb") as file:
                return pl.read_ipc(file)
        with self.open(_name(kind, slot), "rb") as rows, self.open(_name(kind, slot) + _FIRST_ROW, "rb") as first:
            return unpack(pl.read_ipc_stream(rows), first.read())

    def take(self, kind: Frame, slot: Slot) -> pl.DataFrame:
        """Gets a frame for the last time."""
        frame = self.get(kind, slot)
        self.discard(kind, slot)
        return frame

    def discard(self, kind: Frame, slot: Slot) -> None:
        if not self._held.pop(_name(kind, slot), None) and not self.steps_may_repeat:
            Path(self.address(_name(kind, slot))).unlink()

    def hand_over(self, name: str, target: Path) -> None:
        """Moves a finished file into the week's folder."""
        if "://" in self.root:
            import fsspec

            fsspec.url_to_fs(self.root)[0].get_file(self.address(name), str(target))
        else:
            shutil.move(self.address(name), target)


def _name(kind: Frame, slot: Slot) -> str:
    numbers = slot if isinstance(slot, tuple) else [slot]
    return f"{kind.name}-{'-'.join(map(str, numbers))}.arrow"
