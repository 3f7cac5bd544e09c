import pickle
from dataclasses import dataclass

import polars as pl
import pytest

from config.data import Data, Source
from pipeline.snapshot.sources import open_table
from pipeline.snapshot.table import LINE, Table


@dataclass
class Read:
    table: Table
    rows: list
    lines: list
    faults: list


@pytest.fixture
def read(tmp_path):
    """Opens bytes, text or a source in tmp_path, and reads every column of every piece as a worker would."""

    def run(content=None, *, numbers=(), wanted=(), as_of=None, settings=None, path="export", **source):
        if content is not None:
            (tmp_path / path).write_bytes(content.encode() if isinstance(content, str) else content)
        data = Data(snapshots="unused", **settings or {})
        table = open_table(
            Source(path=path, **source), data, tmp_path, tmp_path / "scratch", as_of=as_of, wanted=wanted
        )
        text = [column for column in table.columns if column not in numbers]
        pieces = [pickle.loads(pickle.dumps(piece)).read(text, numbers) for piece in table.pieces]
        frame, faults = pl.concat(each.frame for each in pieces), pl.concat(each.faults for each in pieces)
        return Read(table, frame.select(table.columns).rows(), frame[LINE].to_list(), faults.rows())

    return run
