"""Makes a frame smaller on its way to disk: a column with one value is stored once, and small counts in two bytes.

A constant comes back as a polars scalar, on which most steps cost nothing.
"""

from collections.abc import Callable
from functools import lru_cache

import polars as pl


def pack(frame: pl.DataFrame) -> tuple[pl.DataFrame, bytes]:
    """The columns that vary, and the first row as it was. The first column always stays, to keep the height."""
    first_row = frame.head(1).write_ipc_stream(None).getvalue()
    if frame.is_empty():
        return frame, first_row
    # Three rows rule most columns out.
    rows = frame.row(0), frame.row(frame.height // 2), frame.row(-1)
    samples = {name: set(values) for name, *values in zip(frame.columns, *rows, strict=True)}
    alike = [name for name in frame.columns[1:] if len(samples[name]) == 1]
    frame = frame.drop(_where_all(frame, alike, lambda cells: cells.eq_missing(cells.first())))
    floats = [name for name, kind in frame.schema.items() if kind == pl.Float64]
    whole = [name for name in floats if all(value is None or value.is_integer() for value in samples[name])]
    counts = _where_all(frame, whole, lambda cells: cells == _in_two_bytes(cells).cast(pl.Float64))
    return frame.with_columns(_in_two_bytes(pl.selectors.by_name(counts))), first_row


def unpack(packed: pl.DataFrame, first_row: bytes) -> pl.DataFrame:
    return packed.select(_unpacking(tuple(packed.columns), first_row))


def bytes_held(frame: pl.DataFrame) -> int:
    """polars counts only the letters of text. A cell takes 16 bytes, which hold up to 12 letters."""
    texts = [int(column.estimated_size()) for column in frame.select(pl.selectors.string())]
    inside_cells = sum(letters for letters in texts if letters <= 12 * frame.height)
    return int(frame.estimated_size()) + 16 * frame.height * len(texts) - inside_cells


def _in_two_bytes(cells: pl.Expr) -> pl.Expr:
    """Wrong where a value does not fit. The cast that checks takes three times as long as comparing afterwards."""
    return cells.cast(pl.Int16, wrap_numerical=True)


def _where_all(frame: pl.DataFrame, names: list[str], holds: Callable[[pl.Expr], pl.Expr]) -> list[str]:
    answers = frame.select(holds(pl.selectors.by_name(names).as_expr()).all()) if names else pl.DataFrame()
    return [answer.name for answer in answers if answer.item()]


@lru_cache(maxsize=256)
def _unpacking(stored: tuple[str, ...], first_row: bytes) -> list[pl.Expr]:
    def restored(column: pl.Series) -> pl.Expr:
        if column.name not in stored:
            return pl.lit(column.item(), column.dtype).alias(column.name)
        return pl.nth(stored.index(column.name)).cast(column.dtype)

    return [restored(column) for column in pl.read_ipc_stream(first_row)]
