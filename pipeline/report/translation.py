"""Sentences in the reader's language, from gettext catalogues, with their figures in the reader's locale.

    words = translator(settings)
    words.gettext("The list gains {gain:money}.", gain=4016.2)
    words.ngettext("{count} call", "{count} calls", 3)

A placeholder's format is the name of a filter, such as `{risk:percent}`, `{auc:decimal(3)}` or `{column:label}`.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from string import Formatter
from typing import TYPE_CHECKING, Any, Literal

from config.settings import Settings
from pipeline.core.words import label, listed
from pipeline.report.catalogues import compiled_catalogue, translations
from pipeline.report.formats import Formats, formats_for

if TYPE_CHECKING:
    from pipeline.features.related.definitions import Feature


def N_(text: str) -> str:
    """Marks a constant for the catalogues. It is translated where it is used."""
    return text


def N_plural(one: str, many: str) -> tuple[str, str]:
    """Marks the two forms of a sentence about a `{count}`."""
    return one, many


_MADE_FROM_DATES = {
    "tenure_months": N_("tenure months"),
    "age": N_("age"),
    "days_since_(?P<date>.+)": N_("days since {date:label}"),
    "days_to_(?P<date>.+)": N_("days to {date:label}"),
}
"""The inputs that Callsheet names itself."""


@dataclass(frozen=True)
class Translator:
    """Holds only plain values, so it can be sent to a worker that cannot see the catalogue's file."""

    language: str = "en"
    locale: str = "en_US"
    currency: str = "USD"
    labels: Mapping[str, str] = field(default_factory=dict, hash=False)
    catalogue: bytes = field(default=b"", repr=False)
    features: Mapping[str, Feature] = field(default_factory=dict, hash=False)
    """The model's inputs that come from related tables, by name."""

    @property
    def formats(self) -> Formats:
        return formats_for(self.locale, self.currency)

    def gettext(self, text: str, /, **facts: object) -> str:
        """Given no facts, it leaves the placeholders for the caller to fill."""
        return self._filled(translations(self.catalogue).gettext(text), facts) if text else ""

    def pgettext(self, context: str, text: str, /, **facts: object) -> str:
        """For a word or two that mean different things in different places."""
        return self._filled(translations(self.catalogue).pgettext(context, text), facts)

    def ngettext(self, one: str, many: str, count: float, /, **facts: object) -> str:
        # A fraction takes the plural.
        form = translations(self.catalogue).ngettext(one, many, abs(int(count)) if count % 1 == 0 else 2)
        return self._filled(form, {"count": count} | facts)

    def label(self, column: str) -> str:
        """What people call a column: its entry in `columns.labels`, or else its name in words."""
        if given := self.labels.get(column):
            return given
        for pattern, text in _MADE_FROM_DATES.items():
            if made := re.fullmatch(pattern, column):
                return self.gettext(text, **made.groupdict())
        return label(column)

    def listed(self, items: Sequence[str], joiner: Literal["and", "or"] = "and") -> str:
        return listed(items, self.gettext("and") if joiner == "and" else self.gettext("or"))

    def _filled(self, text: str, facts: Mapping[str, object]) -> str:
        return _Placeholders(self).vformat(text, (), facts) if facts else text


class _Placeholders(Formatter):
    def __init__(self, words: Translator) -> None:
        self.words = words

    def format_field(self, value: Any, format_spec: str) -> str:
        name, _, digits = format_spec.removesuffix(")").partition("(")
        if isinstance(value, tuple | list):
            return self.words.listed([self.format_field(item, name.removesuffix("s")) for item in value])
        if name == "label":
            return self.words.label(value)
        if not name and isinstance(value, int):
            name = "number"
        if write := self.words.formats.filters.get(name):
            return write(value, int(digits)) if digits else write(value)
        return format(value, format_spec)


ENGLISH = Translator()
"""For ops, whose alerts are never translated."""


def translator(settings: Settings) -> Translator:
    language = settings.report.language.replace("-", "_")
    return Translator(
        language=language,
        locale=settings.report.locale or ("en_US" if language == "en" else language),
        currency=settings.costs.currency,
        labels=settings.columns.labels,
        catalogue=compiled_catalogue(language, settings),
    )
