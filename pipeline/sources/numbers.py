"""Turns text into numbers, in the spellings that billing systems and spreadsheets write."""

from typing import Literal

import polars as pl

Mark = Literal[".", ","]

NULL_SPELLINGS = frozenset({"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "(null)", "\\n", "-", "?"})
"""What exports write for a blank, stripped and in lower case. "None" is not here: it can be a real category."""
NO_NUMBER = sorted(NULL_SPELLINGS | {"none", "nil", "--", "–", "—", ".", "inf", "-inf", "infinity", "-infinity"})

_CODES = "USD|EUR|GBP|CLP|MXN|BRL|ARS|COP|PEN|CAD|AUD|NZD|CHF|JPY|CNY|INR|ZAR|SEK|NOK|DKK|PLN|CZK"
_UNIT = rf"(?:[A-Z]{{0,3}}\p{{Sc}}|{_CODES}|kr\.?|zł|Rs\.?|%)"


def _spelling(mark: str, thousands: str) -> str:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:(?:[{thousands}][0-9]{{2,3}})*[{thousands}][0-9]{{3}}))"
    return rf"^[-+]?(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?$"


_SPELLINGS: dict[Mark, str] = {".": _spelling(".", r",\s'’"), ",": _spelling(",", r".\s'’")}


def parse_numbers(values: pl.Series, decimal: Mark = ".") -> pl.Series:
    """Float64, null where a cell is blank or no finite number.

    `decimal` only decides cells such as 1.234 that could be read both ways, so whether a cell
    is a number never depends on it.
    """
    plain = values
    if decimal == ",":
        plain = values.str.replace(".", "x", literal=True).str.replace(",", ".", literal=True)
    numbers = plain.cast(pl.Float64, strict=False)
    if numbers.null_count() > values.null_count():
        rows = (numbers.is_null() & values.is_not_null()).arg_true()
        spelled = values.gather(rows)
        readings = _readings(spelled.unique())
        either = readings[decimal].fill_null(readings["." if decimal == "," else ","])
        numbers = numbers.scatter(rows, spelled.replace_strict(readings["text"], either, return_dtype=pl.Float64))
    return finite(numbers)


def finite(numbers: pl.Series) -> pl.Series:
    is_finite = numbers.is_finite()
    return numbers if is_finite.all() else numbers.set(~is_finite.fill_null(True), None)


def means_no_number(values: pl.Series) -> pl.Series:
    """Whether each cell says on purpose that there is no number."""
    return values.fill_null("").str.strip_chars().str.to_lowercase().is_in(NO_NUMBER)


def shown_mark(values: pl.Series) -> Mark | None:
    """The decimal mark that most of these cells leave no doubt about, if they are mostly numbers."""
    if (marked := values.filter(values.str.contains("[.,][0-9]"))).is_empty():
        return None
    readings = _readings(marked.unique())
    point, comma = readings["."].is_not_null(), readings[","].is_not_null()
    lead = int((point & ~comma).sum()) - int((comma & ~point).sum())
    if not lead or (point | comma).sum() * 2 < readings.height:
        return None
    return "." if lead > 0 else ","


def ambiguous(values: pl.Series) -> pl.Series:
    """The distinct cells whose value depends on the decimal mark."""
    if (grouped := values.filter(values.str.contains(r"[.,][0-9]{3}(?:[^0-9]|$)"))).is_empty():
        return grouped
    readings = _readings(grouped.unique())
    return readings.filter(pl.col(".") != pl.col(","))["text"].sort()


def _readings(texts: pl.Series) -> pl.DataFrame:
    """Each text, and its value under each decimal mark."""
    bare = (
        pl.col("text")
        .str.normalize("NFKC")
        .str.strip_chars()
        .str.strip_prefix("'")
        .str.replace("[−–]", "-")
        .str.replace(rf"^([-+(]?)\s*{_UNIT}\s*", "$1")
        .str.replace(rf"\s*{_UNIT}(\)?)$", "$1")
        .str.replace(r"^\((.*)\)$|^(.*[0-9])-$", "-$1$2")
    )
    return (
        texts.to_frame("text")
        .with_columns(bare=bare)
        .select("text", *(_reading(pl.col("bare"), mark).alias(mark) for mark in _SPELLINGS))
    )


def _reading(bare: pl.Expr, mark: Mark) -> pl.Expr:
    digits = bare.str.replace_all(rf"[^-+0-9eE{mark}]", "").str.replace(",", ".", literal=True)
    return pl.when(bare.str.contains(_SPELLINGS[mark])).then(digits.cast(pl.Float64, strict=False))
