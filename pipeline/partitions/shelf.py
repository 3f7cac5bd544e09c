"""Where the steps of a run leave their working files: a folder or bucket that every worker can reach."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl


@dataclass
class Shelf:
    root: str
    room: int = 0
    """The bytes that may stay in memory, where all the steps run in one process."""
    _held: dict[tuple[str, int], pl.DataFrame] = field(default_factory=dict)

    def address(self, name: str) -> str:
        return f"{self.root}/{name}"

    def put(self, name: str, index: int, frame: pl.DataFrame) -> None:
        if self.room > 0:
            self.room -= int(frame.estimated_size())
            self._held[name, index] = frame
        else:
            frame.write_ipc(self.address(f"{name}-{index}.arrow"))

    def get(self, name: str, index: int, columns: Sequence[str] | None = None) -> pl.DataFrame:
        scan = self.scan(name, [index])
        return (scan if columns is None else scan.select(columns)).collect()

    def take(self, name: str, index: int) -> pl.DataFrame:
        """Like `get`, for the last time."""
        frame = self.get(name, index)
        if self._held.pop((name, index), None) is not None:
            self.room += int(frame.estimated_size())
        return frame

    def scan(self, name: str, indexes: Sequence[int]) -> pl.LazyFrame:
        return pl.concat(
            self._held[name, index].lazy()
            if (name, index) in self._held
            else pl.scan_ipc(self.address(f"{name}-{index}.arrow"), glob=False)
            for index in indexes
        )

    def hand_over(self, name: str, target: Path) -> None:
        """Moves a finished file into the week's folder."""
        if "://" in self.root:
            import fsspec

            fsspec.url_to_fs(self.root)[0].get_file(self.address(name), str(target))
        else:
            shutil.move(self.address(name), target)
