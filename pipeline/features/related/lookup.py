"""Columns that were worked out once for all customers, and that any worker can add to a partition of them."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from pipeline.core.arrays import Codes
from pipeline.core.columns import KEY
from pipeline.core.ids import match_keys
from pipeline.core.keys import id_keys
from pipeline.features.related.matching import NOBODY, positions, tidy


@dataclass(frozen=True)
class Lookup:
    """Its files are mapped into memory, so a partition costs the same however many customers there are.

    A column is an array of floats: its numbers, or the place of each text in a list of the distinct ones.
    """

    names: tuple[str, ...]
    id: str
    """The customers' column whose keys the files hold."""
    folder: Path
    is_loose: bool
    """Whether those are the keys of the ids' canonical spellings."""

    @classmethod
    def store(cls, columns: pl.DataFrame, id_column: str, scratch: Path, *, is_loose: bool = False) -> Lookup:
        """`columns` has KEY, sorted and distinct."""
        folder = Path(tempfile.mkdtemp(prefix="related-", dir=scratch.absolute()))
        names = tuple(name for name in columns.columns if name != KEY)
        np.save(folder / "keys.npy", columns[KEY].to_numpy())
        for place, name in enumerate(names):
            cells = columns[name]
            if cells.dtype == pl.String:
                cells.drop_nulls().unique().sort().to_frame().write_ipc(folder / f"{place}.arrow")
                cells = cells.rank("dense") - 1
            np.save(folder / f"{place}.npy", cells.cast(pl.Float64).to_numpy())
        return cls(names, id_column, folder, is_loose)

    @property
    def reads(self) -> tuple[str]:
        return (self.id,)

    def compute(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Blank for an id that the files lack."""
        keys = (match_keys if self.is_loose else id_keys)(tidy(rows[self.id]))
        places = positions(np.load(self.folder / "keys.npy", mmap_mode="r"), keys)
        return pl.DataFrame([self._column(name, places) for name in self.names])

    def _column(self, name: str, places: Codes) -> pl.Series:
        file = self.folder / f"{self.names.index(name)}.npy"
        stored = np.load(file, mmap_mode="r")
        values = stored.take(places) if len(stored) else np.empty(len(places))
        values[places == NOBODY] = np.nan
        cells = pl.Series(name, values, nan_to_null=True)
        if (texts := file.with_suffix(".arrow")).exists():
            return pl.read_ipc(texts.read_bytes()).to_series().gather(cells.cast(pl.UInt32))
        return cells
