"""Numbers, money and dates as the reader's locale writes them."""

import math
import re
from collections.abc import Callable
from copy import copy
from datetime import date, datetime
from functools import cache
from typing import Any

from babel import Locale, UnknownLocaleError, dates, numbers

from config.errors import SettingsError

MILLION = 1e6
NO_FIGURE = "–"
FORECAST_FIGURES = 2
"""A forecast is seldom right to within a twentieth, so a third figure would be noise."""


class Formats:
    def __init__(self, locale: str, currency: str) -> None:
        try:
            self.locale = Locale.parse(locale.replace("-", "_"))
        except UnknownLocaleError, ValueError:
            raise SettingsError(f'report.locale: {locale!r} is not a locale. Write it like "en_GB".') from None
        self.currency = currency.upper()
        self.filters = {name: _or_dash(getattr(self, name)) for name in vars(Formats) if not name.startswith("_")}
        """Each public method, writing a dash for a figure that is missing."""

    def number(self, value: float, digits: int = 0) -> str:
        return self._apply(self.locale.decimal_formats[None], value, digits)

    def decimal(self, value: float, digits: int = 2) -> str:
        return self.number(value, digits)

    def about(self, value: float) -> str:
        """An expected count, which keeps a decimal while it is small."""
        return self.number(value, int(abs(value) < 10 and round(value, 1) % 1 != 0))

    def roughly(self, value: float) -> str:
        """A forecast count, to two significant figures, and whole from one up."""
        return self.number(_significant(value, FORECAST_FIGURES)) if abs(value) >= 1 else self.about(value)

    def exact(self, value: float) -> str:
        """A value from the data, with the decimals that it has."""
        return self.number(value, len(f"{value:.6f}".rstrip("0").partition(".")[2]))

    def counted(self, count: int, noun: str) -> str:
        return f"{self.number(count)} {noun}{'s' * (count != 1)}"

    def points(self, difference: float) -> str:
        """The size of a difference between two shares."""
        return f"{self.number(abs(difference) * 100, 1)} points"

    def percent(self, value: float, digits: int | None = None) -> str:
        """Whole, unless that would blur a small share or round a share up to all."""
        if digits is None:
            digits = int((abs(value) < 0.1 or 0.99 < value < 1) and round(value * 100, 1) % 1 != 0)
        return self._apply(self.locale.percent_formats[None], value, digits)

    def money(self, value: float, digits: int | None = None) -> str:
        """A total: whole, unless it is small."""
        if digits is None:
            digits = numbers.get_currency_precision(self.currency) if abs(value) < 10 and round(value, 2) % 1 else 0
        return self._apply(self.locale.currency_formats["standard"], value, digits)

    def price(self, value: float) -> str:
        """An amount for one customer or unit: with cents, and with two figures however small it is."""
        cents = numbers.get_currency_precision(self.currency) if value % 1 and abs(value) < 1000 else 0
        needed = 1 - math.floor(math.log10(abs(value))) if 1e-6 < abs(value) < 1 else 0
        return self.money(value, max(cents, needed)) if abs(value) < MILLION else self.short_money(value)

    def short_money(self, value: float) -> str:
        """For narrow places: three figures, from a million up."""
        if abs(value) < MILLION:
            return self.money(value)
        return self._compact(_significant(value, 3), "money")

    def rough_money(self, value: float) -> str:
        """A forecast amount, to two significant figures, and whole from one up."""
        rough = _significant(value, FORECAST_FIGURES)
        return self.short_money(round(rough) if abs(rough) >= 1 else rough)

    def date(self, day: date | str) -> str:
        return dates.format_date(date.fromisoformat(day) if isinstance(day, str) else day, "medium", self.locale)

    def dated(self, text: str) -> str:
        """A sentence from the summary, with its ISO dates written as the locale does."""
        return re.sub(r"\b\d{4}-\d\d-\d\d\b", self._found_date, text)

    def tick(self, value: float, unit: str, step: float) -> str:
        """A label on an axis, with just the digits that tell it from the next."""
        if unit == "date":
            return dates.format_skeleton(
                "MMMd" if step < 60 else "yMMM", datetime.fromordinal(round(value)), locale=self.locale
            )
        digits = max(0, -math.floor(math.log10(step * (100 if unit == "percent" else 1)) + 1e-9))
        if unit == "percent":
            return self.percent(value, digits)
        if step >= 5000 and step / 2 <= abs(value) <= 100 * step:
            return self._compact(value, unit)
        return self.money(value, digits) if unit == "money" else self.number(value, digits)

    def _found_date(self, found: re.Match[str]) -> str:
        try:
            return self.date(date.fromisoformat(found[0]))
        except ValueError:
            return found[0]

    def _compact(self, value: float, unit: str) -> str:
        """The sign and the currency stand where they do in a full amount. Babel's compact patterns move them."""
        size = numbers.format_compact_decimal(abs(value), locale=self.locale, fraction_digits=3)
        one = math.copysign(1, value)
        return (self.money(one) if unit == "money" else self.number(one)).replace("1", size)

    def _apply(self, pattern: numbers.NumberPattern, value: float, digits: int) -> str:
        pattern = copy(pattern)
        pattern.frac_prec = (digits, digits)
        shown = value if round(value, digits + pattern.scale) else 0
        return _true_minus(pattern.apply(shown, self.locale, currency=self.currency, currency_digits=False))


@cache
def formats_for(locale: str, currency: str) -> Formats:
    return Formats(locale, currency)


def _significant(value: float, figures: int) -> float:
    return float(f"{value:.{figures}g}")


def _true_minus(text: str) -> str:
    return text.replace("-", "−")


def _or_dash(write: Callable[..., str]) -> Callable[..., str]:
    def guarded(value: Any, *options: object) -> str:
        missing = value is None or (isinstance(value, float) and not math.isfinite(value))
        return NO_FIGURE if missing else write(value, *options)

    return guarded
