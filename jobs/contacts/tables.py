"""Reads the small tables that may hold refusals."""

from collections.abc import Sequence

import polars as pl

from config.errors import InputError
from pipeline.snapshot.table import LINE, Table


def read_whole(table: Table, columns: Sequence[str]) -> pl.DataFrame:
    """A row that cannot be read may be a refusal, so it stops the run."""
    pieces = [piece.read(text=columns) for piece in table.pieces]
    for fault in pl.concat(rows.faults for rows in pieces).head(1).iter_rows(named=True):
        raise InputError(f"{table.name}, line {fault[LINE]}: {fault['cause']}. Mend it, so that no refusal is missed.")
    return pl.concat(rows.frame for rows in pieces).select(pl.col(name).str.strip_chars() for name in columns)
