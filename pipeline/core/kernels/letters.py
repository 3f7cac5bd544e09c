"""Asks about all the text in a column at once, which is several times as fast as a regular expression on each row."""

import polars as pl


def letters_beyond(cells: pl.Series, usual: str) -> bool:
    """Whether any cell holds a letter that is not one of these, which must be ASCII."""
    return bool(cells.str.join("").cast(pl.Binary).item().translate(None, usual.encode()))
