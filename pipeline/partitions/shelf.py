"""Where the steps of a run leave their working files: a folder or bucket that every worker can reach."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl


@dataclass(frozen=True)
class Shelf:
    root: str

    def address(self, name: str) -> str:
        return f"{self.root}/{name}"

    def put(self, name: str, index: int, frame: pl.DataFrame) -> None:
        frame.write_ipc(self.address(f"{name}-{index}.arrow"))

    def get(self, name: str, index: int, columns: Sequence[str] | None = None) -> pl.DataFrame:
        scan = self.scan(name, [index])
        return (scan if columns is None else scan.select(columns)).collect()

    def scan(self, name: str, indexes: Sequence[int]) -> pl.LazyFrame:
        return pl.scan_ipc([self.address(f"{name}-{index}.arrow") for index in indexes], glob=False)

    def hand_over(self, name: str, target: Path) -> None:
        """Moves a finished file into the week's folder."""
        if "://" in self.root:
            import fsspec

            fsspec.url_to_fs(self.root)[0].get_file(self.address(name), str(target))
        else:
            shutil.move(self.address(name), target)
