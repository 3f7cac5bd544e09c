"""Stores a column that has one value once. It comes back as a polars scalar, on which most steps cost nothing."""

from functools import lru_cache

import polars as pl


def pack(frame: pl.DataFrame) -> tuple[pl.DataFrame, bytes]:
    """The columns that vary, and the others as one row. The first column always stays, to keep the height."""
    names: list[str] = []
    if frame.height:
        samples = zip(frame.columns, frame.row(0), frame.row(frame.height // 2), frame.row(-1), strict=True)
        alike = [name for name, first, middle, last in list(samples)[1:] if first == middle == last]
        is_constant = frame.select(
            pl.selectors.by_name(alike).pipe(lambda cells: cells.eq_missing(cells.first()).all())
        )
        names = [column.name for column in is_constant if column.item()]
    return frame.drop(names), frame.head(1).select(names).write_ipc_stream(None).getvalue()


def unpack(varying: pl.DataFrame, constants: bytes) -> pl.DataFrame:
    """The constant columns come last."""
    return varying.with_columns(_scalars(constants))


@lru_cache(maxsize=16)
def _scalars(constants: bytes) -> list[pl.Expr]:
    return [pl.lit(column.item(), column.dtype).alias(column.name) for column in pl.read_ipc_stream(constants)]
