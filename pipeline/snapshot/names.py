"""Finds columns by name, however an export happens to spell them."""

import difflib
import re
import unicodedata
from collections.abc import Iterable

from config.errors import InputError
from pipeline.snapshot.table import Table

_LISTED = 12


def fold_name(name: str) -> str:
    """What is left of a name without its case, spacing and underscores."""
    return re.sub(r"[\s_\u200b\ufeff]+", "", unicodedata.normalize("NFKC", name)).casefold()


def find_column(columns: Iterable[str], name: str) -> str | None:
    """The column that is `name` but for case, spacing and underscores. An exact match wins."""
    folded = fold_name(name)
    matches = [column for column in columns if fold_name(column) == folded]
    return name if name in matches else min(matches, default=None)


def require_column(table: Table, name: str, role: str) -> str:
    """`role` says what the column is for, such as "the customer's id"."""
    if (found := find_column(table.columns, name)) is not None:
        return found
    by_folded = {fold_name(column): column for column in table.columns}
    close = difflib.get_close_matches(fold_name(name), by_folded, n=1)
    hint = f"Did you mean {by_folded[close[0]]!r}?" if close else f"Its columns are {listed(table.columns)}."
    raise InputError(f"{table.name} has no column {name!r} ({role}). {hint}")


def listed(names: Iterable[str]) -> str:
    """The first few names, for a message."""
    quoted = [repr(name[:80]) for name in names]
    return ", ".join(quoted[:_LISTED]) + (f" and {len(quoted) - _LISTED} more" if len(quoted) > _LISTED else "")
