"""Turns text into dates, and never guesses between 3 April and 4 March."""

import re
from itertools import chain
from typing import Literal

import polars as pl

from config.errors import InputError

Order = Literal["day-first", "month-first"]
ORDERS: tuple[Order, ...] = ("day-first", "month-first")

_MONTHS = "jan/ene feb/fev mar apr/abr may/mai jun jul aug/ago sep/set oct/out/okt nov dec/dic/dez"
MONTH_NUMBERS = {name: number for number, names in enumerate(_MONTHS.split(), 1) for name in names.split("/")}
_DAY = r"(?P<day>[12]\d|3[01]|0?[1-9])(?:st|nd|rd|th)?"
_MONTH = r"(?P<month>1[0-2]|0?[1-9])"
_NAMED_MONTH = rf"(?P<month>{'|'.join(MONTH_NUMBERS)})[a-z]*"
FULL_YEAR = r"(?P<year>(?:19|20)\d\d)"


def spellings(year: str, gap: str) -> dict[Order | Literal["clear"], list[str]]:
    """The one grammar of dates, in lower case. Cells and file names allow different years and gaps."""
    return {
        "clear": [
            rf"(?P<year>\d{{4}})(?P<gap>{gap}){_MONTH}(?P<second_gap>{gap}){_DAY}",
            rf"{FULL_YEAR}(?P<month>0\d|1[0-2])(?P<day>[0-3]\d)",
            rf"{_DAY}{gap}?{_NAMED_MONTH}{gap}?{year}",
            rf"{_NAMED_MONTH}{gap}?{_DAY}{gap}{year}",
        ],
        "day-first": [rf"{_DAY}{gap}{_MONTH}{gap}{year}"],
        "month-first": [rf"{_MONTH}{gap}{_DAY}{gap}{year}"],
    }


_GAP = r"(?:\sde\s|[-/.,_\s]+)"
_IN_CELLS = {
    reading: [rf"^(?:[a-z]+,\s*)?{spelling}(?:\d{{6}})?(?:$|[t\s,z])" for spelling in each]
    for reading, each in spellings(r"(?P<year>\d{4}|\d{2})", _GAP).items()
}
_IN_CELLS["clear"] += [
    rf"^{FULL_YEAR}[-/]{_MONTH}$",
    rf"^{_MONTH}[-/]{FULL_YEAR}$",
    rf"^{_NAMED_MONTH}{_GAP}{FULL_YEAR}$",
    rf"^{_NAMED_MONTH}-(?P<year>\d\d)$",
]
_ISO_DATE = r"^[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}(?:$|[T ])"
_TIME_OF_DAY = r"[T ]\d\d?:\d\d(?::[\d.]+)?"
_TEXT = pl.col("text").str.strip_chars().str.to_lowercase()

_SPREADSHEET_DAYS = (30_000, 70_000)
_SPREADSHEET_1970 = 25_569
_UNIX_SECONDS = (10**8, 10**10)
_UNIX_MILLISECONDS = (6 * 10**11, 10**13)
"""From 1989 on, since less may be seconds that stand for the year 9999."""
_SECONDS_A_DAY = 86_400
_FIRST_LOOK = 10_000


class DateOrderError(InputError):
    """The dates do not settle whether the day or the month comes first."""


def parse_dates(values: pl.Series, order: Order | None = None) -> pl.Series:
    """Dates, null where a cell is none. A time of day is dropped, and a month counts as its first day.

    The column settles the order of day and month where it can, and `order` where it cannot.
    """
    if values.dtype in (pl.Date, pl.Datetime):
        return values.cast(pl.Date) if values.dtype == pl.Date else values.dt.date()
    if values.dtype == pl.String and _mostly_repeats(values):
        # Days are few, however many the rows, so each is read once.
        return values.replace_strict(distinct := values.unique(), parse_dates(distinct, order), return_dtype=pl.Date)
    if values.dtype.is_integer() or values.dtype.is_float():
        dates = _counted(values)
    else:
        values = values.cast(pl.String)
        dates = _iso(values)
        if dates.null_count() > values.null_count():
            dates = dates.fill_null(_counted(values.str.strip_chars().str.replace(",", ".", literal=True)))
    if dates.null_count() == values.null_count():
        return dates
    rows = (dates.is_null() & values.is_not_null()).arg_true()
    return dates.scatter(rows, _spelled(values.gather(rows), order))


def looks_like_dates(text: pl.Series) -> pl.Series:
    """Whether each cell spells a date or a month. A bare count of days or seconds does not."""
    written = re.sub(r"\?P<\w+>", "?:", "|".join(chain(*_IN_CELLS.values())))
    return text.str.strip_chars().str.to_lowercase().str.contains(written)


def shown_order(text: pl.Series) -> Order | None:
    """The order of day and month that these cells leave no doubt about."""
    return _shown_order(_readings(text.str.replace(_TIME_OF_DAY, "")))


def _mostly_repeats(text: pl.Series) -> bool:
    return len(text) > _FIRST_LOOK and text.head(_FIRST_LOOK).n_unique() < _FIRST_LOOK / 2


def _iso(text: pl.Series) -> pl.Series:
    days = pl.when(pl.first().str.contains(_ISO_DATE)).then(pl.first().str.head(10))
    return text.to_frame().select(days.str.to_date("%Y-%m-%d", strict=False)).to_series()


def _counted(values: pl.Series) -> pl.Series:
    """Spreadsheet day numbers, and Unix times as their day in UTC."""
    count = pl.first()
    days = (
        pl.when(count.is_between(*_UNIX_SECONDS, closed="left"))
        .then(count // _SECONDS_A_DAY)
        .when(count.is_between(*_UNIX_MILLISECONDS, closed="left"))
        .then(count // (1000 * _SECONDS_A_DAY))
        .when((count // 1000).is_between(*_UNIX_MILLISECONDS, closed="left"))
        .then(count // (1000 * 1000 * _SECONDS_A_DAY))
        .when(count.is_between(*_SPREADSHEET_DAYS, closed="left"))
        .then(count - _SPREADSHEET_1970)
    )
    counts = values.cast(pl.Float64, strict=False).cast(pl.Int64, strict=False)
    return counts.to_frame().select(days.cast(pl.Int32).cast(pl.Date)).to_series()


def _spelled(values: pl.Series, order: Order | None) -> pl.Series:
    """Each distinct day is read once. Numbers such as 20270104 and 202611 are spellings too."""
    text = values.cast(pl.String).str.replace(_TIME_OF_DAY, "").str.replace(r"^(\d{6,})\.0$", "$1")
    text = text.str.replace(r"^((?:19|20)\d\d)(\d\d)$", "$1-$2")
    readings = _readings(text)
    order = _shown_order(readings) or order
    doubtful = readings.filter(pl.col("day-first").ne_missing(pl.col("month-first")))["text"]
    if order is None and len(doubtful):
        raise DateOrderError(
            f"The dates in {values.name!r}, such as {doubtful.min()!r}, do not settle whether day or month comes "
            'first. Set data.date_order to "day-first" or "month-first".'
        )
    dates = readings["clear"].fill_null(readings[order or "day-first"])
    return text.replace_strict(readings["text"], dates, return_dtype=pl.Date)


def _readings(text: pl.Series) -> pl.DataFrame:
    """Each distinct text, and its date under each reading."""
    distinct = text.drop_nulls().unique().to_frame("text")
    return distinct.with_columns(pl.coalesce(map(_read, each)).alias(reading) for reading, each in _IN_CELLS.items())


def _shown_order(readings: pl.DataFrame) -> Order | None:
    day_first, month_first = readings["day-first"], readings["month-first"]
    only_day_first = (day_first.is_not_null() & month_first.is_null()).any()
    only_month_first = (month_first.is_not_null() & day_first.is_null()).any()
    if only_day_first == only_month_first:
        return None
    return "day-first" if only_day_first else "month-first"


def _read(spelling: str) -> pl.Expr:
    parts = _TEXT.str.extract_groups(spelling).struct
    year = parts["year"].cast(pl.Int32, strict=False)
    year = year + pl.when(year < 70).then(2000).when(year < 100).then(1900).otherwise(0)
    month = parts["month"].replace({name: str(number) for name, number in MONTH_NUMBERS.items()})
    day = parts["day"] if "<day>" in spelling else pl.lit("1")
    return pl.concat_str(year, month, day, separator="-").str.to_date("%Y-%m-%d", strict=False)
