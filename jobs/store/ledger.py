"""The ledger on disk: the refusals, departures and call results that outlive any export or week.

Each file is replaced whole, and is valid by itself. Reading a source twice adds nothing, so a run that is killed
between two files loses nothing that the next does not read again.
"""

from dataclasses import dataclass, field
from datetime import date
from io import BytesIO
from pathlib import Path

import polars as pl
from pydantic import Field

from config.errors import CallsheetError
from jobs.store.files import write_atomically
from jobs.store.migrations.ledger import earlier_departures, earlier_refusals
from jobs.store.workspace import Workspace
from pipeline.core.record import Stored
from pipeline.policy.ledger import CALL_RESULTS

_BOOKMARK, _RESULT_FILES = "bookmark.json", "result_files.json"


class Bookmark(Stored):
    cancellations_until: date = date.min
    """The date in the name of the newest file of cancellations that has been read."""
    first_reading: date = date.max
    """The date of the earliest run that read any source of departures."""


class ResultFiles(Stored):
    """The files whose call results are all in the ledger."""

    fingerprints: dict[str, str] = Field(default_factory=dict)


@dataclass
class Ledger:
    """Changes stay in memory until `save`, which only the holder of the workspace's lock may call."""

    folder: Path
    refusals: pl.DataFrame
    departures: pl.DataFrame
    results: pl.DataFrame
    bookmark: Bookmark
    result_files: ResultFiles
    _on_disk: dict[str, pl.DataFrame] = field(default_factory=dict)

    @classmethod
    def open(cls, workspace: Workspace) -> Ledger:
        """A file that is not there yet is filled from what the weeks' folders hold."""
        folder = ledger_folder(workspace)
        files = {name: folder / f"{name}.parquet" for name in ("refusals", "departures", "results")}
        stored = {name: read_frame(file) for name, file in files.items() if file.exists()}
        return cls(
            folder,
            refusals=stored["refusals"] if "refusals" in stored else earlier_refusals(workspace),
            departures=stored["departures"] if "departures" in stored else earlier_departures(workspace),
            results=stored.get("results", pl.DataFrame(schema=CALL_RESULTS)),
            bookmark=_note(Bookmark, folder / _BOOKMARK, holds="departures" in stored),
            result_files=_note(ResultFiles, folder / _RESULT_FILES, holds="results" in stored),
            _on_disk=stored,
        )

    def save(self) -> None:
        for name, frame in {"refusals": self.refusals, "departures": self.departures, "results": self.results}.items():
            if frame is not self._on_disk.get(name):
                write_frame(self.folder / f"{name}.parquet", frame)
                self._on_disk[name] = frame
        write_atomically(self.folder / _BOOKMARK, self.bookmark.as_json())
        if self.result_files.fingerprints or (self.folder / _RESULT_FILES).exists():
            write_atomically(self.folder / _RESULT_FILES, self.result_files.as_json())


def _note[Note: Stored](kind: type[Note], file: Path, *, holds: bool) -> Note:
    """A note of what has been read holds only while the frame that took it in is there."""
    return kind.read(file) if holds and file.exists() else kind()


def ledger_folder(workspace: Workspace) -> Path:
    return workspace.settings.folder / "ledger"


def read_frame(file: Path) -> pl.DataFrame:
    try:
        return pl.read_parquet(file, glob=False)
    except pl.exceptions.PolarsError, FileNotFoundError:
        raise CallsheetError(
            f"{file} is damaged or gone. Restore it from a backup: it says who may be called."
        ) from None


def write_frame(file: Path, frame: pl.DataFrame) -> None:
    content = BytesIO()
    frame.write_parquet(content, compression="lz4", statistics=False)
    write_atomically(file, content.getvalue())
