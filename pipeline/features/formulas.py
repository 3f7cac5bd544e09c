"""Users' formulas: polars SQL expressions over one customer's row."""

import re
from functools import lru_cache
from itertools import accumulate

import polars as pl

from config.errors import SettingsError
from pipeline.sources.names import find_column, quoted
from pipeline.sources.numbers import finite

MOST_CHARACTERS, MOST_OPERATORS, MOST_BRACKETS = 20_000, 300, 12
"""Compiling a chain takes the cube of its length, and the work may double with each function around a value."""
_OPERATOR = re.compile(r"[-+*/%]|\|\||\b(?:and|or)\b", re.I)
_QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")
_ACROSS_ROWS = re.compile(r"\b(over|select|random|lag|lead|row_number|rank|dense_rank)\s*\(|\(\s*select\b", re.I)


def formula_columns(formula: str, setting: str) -> list[str]:
    """The columns that a formula reads, as it spells them. `setting` is its key, for messages."""
    return sorted(set(_compile(formula, setting).meta.root_names()))


def evaluate_formula(formula: str, frame: pl.DataFrame, setting: str) -> pl.Series:
    """One value a row: Float64 (null unless finite, true being 1), or String where the formula gives text."""
    expression = _compile(formula, setting)
    columns = {name: _column(frame, name, setting) for name in expression.meta.root_names()}
    inputs = pl.DataFrame(columns or {"": pl.zeros(frame.height, eager=True)})
    try:
        if _ACROSS_ROWS.search(_QUOTED.sub("", formula)) or not expression.meta.is_row_separable(schema=inputs.schema):
            raise SettingsError(f"{setting} looks across customers. A formula may read only one customer's own row.")
        values = inputs.with_columns(expression.alias(setting))[setting]
    except pl.exceptions.PolarsError as fault:
        raise _refusal(setting, fault) from None
    if values.dtype == pl.String:
        return values
    if not values.dtype.is_numeric() and values.dtype not in (pl.Boolean, pl.Null):
        raise SettingsError(f"{setting} must give a number or text, not {values.dtype}.")
    return finite(values.cast(pl.Float64))


@lru_cache
def _compile(formula: str, setting: str) -> pl.Expr:
    _check_size(formula, setting)
    try:
        # The brackets keep a stray word from passing as an alias.
        return pl.sql_expr(f"({formula})")
    except pl.exceptions.PolarsError as fault:
        raise _refusal(setting, fault, " A column name with spaces goes in double quotes.") from None


def _check_size(formula: str, setting: str) -> None:
    bare = _QUOTED.sub("", formula)
    depths = accumulate(1 if mark == "(" else -1 for mark in re.findall("[()]", bare))
    for size, most, what in (
        (len(formula), MOST_CHARACTERS, "characters"),
        (len(_OPERATOR.findall(bare)), MOST_OPERATORS, "operators"),
        (max(depths, default=0), MOST_BRACKETS, "brackets within each other"),
    ):
        if size > most:
            raise SettingsError(
                f"{setting} has over {most:,} {what}, which is the limit. Split it into derived columns."
            )


def _column(frame: pl.DataFrame, name: str, setting: str) -> pl.Series:
    found = find_column(frame.columns, name)
    if found is None:
        usable = quoted(column for column in frame.columns if not column.startswith("__"))
        raise SettingsError(f"{setting} reads {name!r}, which is not a column that it can use. It can use {usable}.")
    values = frame[found]
    return values if values.dtype.is_numeric() else values.cast(pl.String)


def _refusal(setting: str, fault: Exception, hint: str = "") -> SettingsError:
    return SettingsError(f"{setting} cannot be worked out: {str(fault).strip().splitlines()[0].rstrip('.')}.{hint}")
