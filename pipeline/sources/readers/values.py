"""Turns the Python values of a JSON document or a database into columns."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

import polars as pl

from pipeline.sources.limits import MAX_COLUMNS, check_columns

Record = dict[str, object]

EXACT_BELOW = 2**53
"""A float loses digits of a larger whole number."""
_TYPES: dict[frozenset[type], pl.DataType] = {
    frozenset({bool}): pl.Boolean(),
    frozenset({int}): pl.Int64(),
    frozenset({float}): pl.Float64(),
    frozenset({int, float}): pl.Float64(),
}


def record_frame(records: Sequence[Record], source: str) -> pl.DataFrame:
    """Nested fields become columns such as `plan.name`.

    A list of objects gives its length and its first object, as `items.count` and `items.0.price`. Other lists are
    left out.
    """
    # Counted first, since each column costs a pass over all the records, however few of them have it.
    check_columns(source, len(list(islice(_innermost_keys(records), MAX_COLUMNS + 1))))
    return pl.DataFrame({cells.name: cells for cells in _columns(records)})


def _innermost_keys(records: Sequence[Record]) -> Iterator[str]:
    nested = defaultdict[str, list[Record]](list)
    kinds = set(map(type, chain.from_iterable(map(dict.values, records))))
    for record in records if kinds & {dict, list} else ():
        for key, value in record.items():
            if type(value) is dict and value:
                nested[key].append(value)
            elif type(value) is list and value and type(value[0]) is dict:
                nested[key].append(_summary(value))
    for key in dict.fromkeys(chain.from_iterable(records)):
        yield from _innermost_keys(nested[key]) if key in nested else [key]


def _columns(records: Sequence[Record], prefix: str = "") -> Iterator[pl.Series]:
    for key in dict.fromkeys(chain.from_iterable(records)):
        values = [record.get(key) for record in records]
        kinds = set(map(type, values))
        if dict in kinds:
            nested = [value if isinstance(value, dict) else {} for value in values]
            yield from _columns(nested, f"{prefix}{key}.")
        elif list not in kinds:
            yield column(prefix + key, values, kinds)
        elif any(isinstance(value, list) and value and isinstance(value[0], dict) for value in values):
            yield from _columns(list(map(_summary, values)), f"{prefix}{key}.")


def _summary(value: object) -> Record:
    return {"count": len(value), "0": value[0] if value else None} if isinstance(value, list) else {}


def column(name: str, values: Sequence[object], kinds: set[type] | None = None) -> pl.Series:
    """Typed if all its values are of one kind, and otherwise text."""
    kinds = (kinds or set(map(type, values))) - {type(None)}
    name = _storable(name)
    # A whole number too long for the column's type is an id, which keeps its digits as text.
    is_too_long = kinds == {int, float} and any(isinstance(one, int) and abs(one) >= EXACT_BELOW for one in values)
    if not is_too_long and (kind := _TYPES.get(frozenset(kinds))):
        with suppress(OverflowError, TypeError):
            return pl.Series(name, values, kind)
    try:
        return pl.Series(name, values if kinds == {str} else [_text(value) for value in values], pl.String)
    except UnicodeError, TypeError:
        return pl.Series(name, [text and _storable(text) for text in map(_text, values)], pl.String)


def _text(value: object) -> str | None:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    if isinstance(value, bytes):
        return value.hex()
    return None if value is None else str(value)


def _storable(text: str) -> str:
    """JSON can spell half of a character, which UTF-8 cannot."""
    return text.encode(errors="replace").decode()
