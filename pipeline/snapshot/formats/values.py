"""Turns the Python values of a JSON document or a database into columns."""

from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import chain

import polars as pl

from pipeline.snapshot.limits import check_columns

_LARGEST_EXACT = 2**53


def record_columns(records: Sequence[Mapping[str, object]], source: str, prefix: str = "") -> Iterator[pl.Series]:
    """Nested fields become columns such as `plan.name`, and lists are left out."""
    keys = dict.fromkeys(chain.from_iterable(records))
    check_columns(source, len(keys))
    for key in keys:
        values = [record.get(key) for record in records]
        kinds = set(map(type, values))
        if dict in kinds:
            nested = [value if isinstance(value, dict) else {} for value in values]
            yield from record_columns(nested, source, f"{prefix}{key}.")
        elif list not in kinds:
            yield column(prefix + key, values)


def column(name: str, values: Sequence[object]) -> pl.Series:
    """Typed if all its values are of one kind, and otherwise text."""
    kinds = set(map(type, values)) - {type(None)}
    name = _storable(name)
    if kinds == {bool}:
        return pl.Series(name, values, pl.Boolean)
    if kinds and kinds <= {int, float, Decimal}:
        numbers = pl.Series(name, values if kinds == {float} else [_text(value) for value in values])
        whole = numbers.cast(pl.Int64, strict=False)
        if float not in kinds and whole.null_count() == numbers.null_count():
            return whole
        numbers = numbers.cast(pl.Float64, strict=False)
        # A long id would lose its last digits.
        if float in kinds or not (numbers.is_finite() & (numbers.abs() > _LARGEST_EXACT)).any():
            return numbers
    try:
        return pl.Series(name, values if kinds == {str} else [_text(value) for value in values], pl.String)
    except (UnicodeError, TypeError):
        return pl.Series(name, [text and _storable(text) for text in map(_text, values)], pl.String)


def _text(value: object) -> str | None:
    if isinstance(value, float | Decimal):
        return str(value).removesuffix(".0")
    if isinstance(value, bytes):
        return value.hex()
    return None if value is None else str(value)


def _storable(text: str) -> str:
    """JSON can spell half of a character, which UTF-8 cannot."""
    return text.encode(errors="replace").decode()
