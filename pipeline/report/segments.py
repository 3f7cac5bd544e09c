"""Words a segment's rule, such as "Region Norte and 2 or more support tickets"."""

import math
from collections.abc import Callable, Sequence
from typing import Protocol

from pipeline.core.columns import RISK
from pipeline.core.words import sentence
from pipeline.features.related.definitions import Feature
from pipeline.models.findings import Condition
from pipeline.report.translation import ENGLISH, N_, N_plural, Translator

EVERYBODY_ELSE = N_("Everybody else")
_DURATIONS = {
    "days": N_plural("{count:exact} day", "{count:exact} days"),
    "weeks": N_plural("{count:exact} week", "{count:exact} weeks"),
    "months": N_plural("{count:exact} month", "{count:exact} months"),
    "years": N_plural("{count:exact} year", "{count:exact} years"),
}
_SMALL_COUNT = 10
_WORDS_IN_A_NOUN = 2
_WORDS_IN_A_NAME = 3
_ANSWERS = {"yes": True, "true": True, "no": False, "false": False, "none": False}


class Rule(Protocol):
    @property
    def conditions(self) -> Sequence[Condition]: ...


def segment_name(segment: Rule, words: Translator = ENGLISH) -> str:
    conditions = sorted(segment.conditions, key=lambda each: (not each.tenure_unit, not each.levels))
    phrases = [condition_words(condition, words) for condition in conditions]
    # A phrase that ends in a number goes last, or it would run into the next: "age up to 30 and 2 or more lines".
    return sentence(words.listed(sorted(phrases, key=lambda phrase: phrase[-1].isdigit())))


def condition_words(condition: Condition, words: Translator = ENGLISH) -> str:
    name = words.label(condition.column)
    if condition.column == RISK:
        return words.gettext("risk {range}", range=range_words(condition, words, words.formats.percent))
    if (feature := words.features.get(condition.column)) and (said := _event_words(condition, feature, words)):
        return said
    if condition.levels or condition.scale == "flag":
        if (answer := yes_or_no(condition)) is None:
            return words.gettext("{column} {levels}", column=name, levels=words.listed(condition.levels, "or"))
        return answer_words(name, answer, words)
    span = range_words(condition, words)
    if condition.tenure_unit:
        return words.gettext(N_("new customers ({range})") if condition.means_new else N_("tenure {range}"), range=span)
    if counts_things(condition, name):
        return words.gettext(
            N_("no {column}") if condition.only == 0 else N_("{range} {column}"), range=span, column=name
        )
    is_long = len(name.split()) > _WORDS_IN_A_NAME
    return words.gettext(N_("{column}: {range}") if is_long else N_("{column} {range}"), column=name, range=span)


def _event_words(condition: Condition, feature: Feature, words: Translator) -> str | None:
    """Such as "with failed payments in the last 30 days". None where the feature's own title reads as well."""
    # It brings polars, which `status` does without.
    from pipeline.report.event_features import feature_title

    def events_within(days: float) -> str:
        counted = feature.model_copy(update={"operation": "count", "days": int(days)})
        title = feature_title(counted, words)
        return title[:1].lower() + title[1:]

    def had_any(answer: bool, days: float) -> str:
        return words.gettext(N_("with {column}") if answer else N_("no {column}"), column=events_within(days))

    above, up_to, operation = condition.above, condition.up_to, feature.operation
    if feature.peers:
        return None
    if operation == "days_since" and (above is None) != (up_to is None):
        # An event of today is 0 days old, and lies in the last day.
        days = min(math.floor(above or up_to or 0) + 1, feature.days)
        return had_any(above is None, days) if days > 1 else None
    if operation not in ("count", "share"):
        return None
    if condition.only == 0 or (above, up_to) in ((None, 0), (0, None)):
        return had_any(above is not None, feature.days)
    if operation == "count":
        return words.gettext(
            "{range} {column}", range=range_words(condition, words), column=events_within(feature.days)
        )
    span = range_words(condition, words, words.formats.percent)
    return words.gettext("{column}: {range}", column=words.label(condition.column), range=span)


def yes_or_no(condition: Condition) -> bool | None:
    if condition.scale == "flag":
        return condition.above is not None
    return _ANSWERS.get(condition.levels[0].casefold()) if len(condition.levels) == 1 else None


def answer_words(name: str, answer: bool, words: Translator) -> str:
    # A long name is seldom a noun: "with handset web capable".
    if len(name.split()) > _WORDS_IN_A_NOUN:
        return words.gettext(N_("{column}: yes") if answer else N_("{column}: no"), column=name)
    return words.gettext(N_("with {column}") if answer else N_("no {column}"), column=name)


def counts_things(condition: Condition, name: str) -> bool:
    """Whether a number can stand before the name, as in "2 support tickets"."""
    is_plural = name.endswith("s") and not name.endswith(("ss", "us"))
    return condition.scale == "count" and is_plural and len(name.split()) <= _WORDS_IN_A_NAME


def range_words(condition: Condition, words: Translator, write: Callable[[float], str] | None = None) -> str:
    """Such as "10 to 13 months". `write` formats the numbers, where they are not plain ones."""
    above, up_to, is_whole = condition.above, condition.up_to, condition.scale != "real"
    number, unit = write or words.formats.exact, condition.tenure_unit

    def amount(value: float) -> str:
        return duration(value, unit, words) if unit else number(value)

    if condition.only is not None:
        return amount(condition.only)
    if above is None:
        return words.gettext("up to {high}", high=amount(up_to or 0))
    lowest = math.floor(above) + 1 if is_whole else above
    if up_to is not None:
        return words.gettext("{low} to {high}", low=number(lowest), high=amount(up_to))
    if is_whole and 0 <= above < _SMALL_COUNT:
        return words.gettext("{low} or more", low=amount(lowest))
    return words.gettext("over {low}", low=amount(above))


def duration(value: float, unit: str, words: Translator) -> str:
    return words.ngettext(*_DURATIONS[unit], value)
