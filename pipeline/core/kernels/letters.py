"""Asks about all the text in a column at once, which is several times as fast as a regular expression on each row."""

import numpy as np
import polars as pl


def is_ascii_without(cells: pl.Series, marks: str, highest: str = "~") -> bool:
    """Whether no cell holds one of the marks, or a letter that comes after `highest`, which must be ASCII."""
    text = cells.str.join("").cast(pl.Binary).item()
    is_low = np.frombuffer(text, np.uint8).max(initial=0) <= ord(highest)
    return bool(is_low) and not any(mark in text for mark in marks.encode())
