"""Where the steps of a run leave their working files: a folder or bucket that every worker can reach."""

import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

import polars as pl

from pipeline.core.kernels.packing import pack, unpack
from pipeline.engine.frames import Frame

_FIRST_ROW = ".first"
Slot = int | tuple[int, int]
"""A partition, a bucket, or the part of a partition that lies in a bucket."""


@dataclass(frozen=True)
class SpillStore:
    root: str
    steps_may_repeat: bool = False
    """On a cluster a step is done again if its worker dies, so nothing that it reads may be deleted."""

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
        if not kind.is_packed:
            return self.scan(kind, [slot]).collect()
        with self.open(_name(kind, slot), "rb") as rows, self.open(_name(kind, slot) + _FIRST_ROW, "rb") as first:
            return unpack(pl.read_ipc_stream(rows), first.read())

    def take(self, kind: Frame, slot: Slot) -> pl.DataFrame:
        """Gets a frame for the last time."""
        frame = self.get(kind, slot)
        if not self.steps_may_repeat:
            Path(self.address(_name(kind, slot))).unlink()
        return frame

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
