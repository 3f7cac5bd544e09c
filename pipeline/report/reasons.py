"""Words a reason for somebody on a call: what is true of this customer, and how often such customers leave.

A reason compares; it never claims a cause.
"""

from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pipeline.core.arrays import Floats
from pipeline.core.columns import CALL_BACK
from pipeline.core.frames import as_array
from pipeline.core.kernels.distinct import distinct_rows
from pipeline.core.words import sentence
from pipeline.features.related.definitions import features_by_name
from pipeline.features.schema import OTHER, UNSEEN, Cleaning
from pipeline.models.bins import array_codes
from pipeline.models.findings import Band, Condition
from pipeline.models.reasons import NOTABLE, NOTHING, RANKS, Heading, Reasons, Subject, subject_of
from pipeline.models.scorecard import Scorecard
from pipeline.report.event_features import event_words, feature_title
from pipeline.report.segments import answer_words, condition_words, counts_things, duration, range_words, yes_or_no
from pipeline.report.translation import ENGLISH, N_, Translator

NO_REASON = N_("Nothing stands out; the risk is close to or below the usual one")
_NO_REASON_ENTRY, _CALL_BACK_ENTRY = 1, 2
_IN_COMBINATION = N_("this matters together with the other signs")
_TWICE, _ROUGH, _HUGE = 1.95, 3, 20
"""Relative risks from which a reason says "twice as often", a whole number, and "far more often"."""
_TERMS = ("contract", "plan", "tariff")
_BASELINES = {
    "expected": N_("the expected amount"),
    "average": N_("the average for the {plan:label}"),
    "base_price": N_("the base price of the {plan:label}"),
}
_RATES = {
    "days": N_("{column:label} per day"),
    "weeks": N_("{column:label} per week"),
    "months": N_("{column:label} per month"),
    "years": N_("{column:label} per year"),
}
_UNNAMED_LEVELS = {OTHER: N_("{column}: an uncommon one"), UNSEEN: N_("{column}: one not seen before")}


def with_event_titles(words: Translator, cleaning: Cleaning) -> Translator:
    """It then labels a feature of a related table by its title, such as "failed payments in the last 30 days"."""
    features = features_by_name(cleaning.related)
    titles = {name: feature_title(feature, words) for name, feature in features.items()}
    labels = {name: title[:1].lower() + title[1:] for name, title in titles.items()}
    return replace(words, labels=labels | dict(words.labels), features=features)


def word_reasons(reasons: Reasons, found: pl.DataFrame, words: Translator = ENGLISH) -> pl.DataFrame:
    """`reason_1` to `reason_3`, row for row. Each distinct sentence is made once."""
    book: list[str | None] = [None, words.gettext(NO_REASON), words.gettext("Asked to be called back")]
    entries = np.zeros(RANKS * found.height, dtype=np.uint32)
    entries[: found.height] = _NO_REASON_ENTRY
    for topic in reasons.by_topic(found):
        wording = _Wording(topic.card, topic.name, reasons.cleaning, words)
        for code in np.flatnonzero(np.bincount(topic.bands)):
            inside, band = topic.bands == code, topic.card.risk_bands[topic.name].bands[code]
            shown = _spoken(topic.values[inside])
            examples, which = distinct_rows(pl.Series(shown))
            entries[topic.places[inside]] = len(book) + which.to_numpy()
            weight = wording.how_much(band) or words.gettext(_IN_COMBINATION)
            for value in shown[examples].tolist():
                book.append(_joined(wording.statement(band.condition, value), weight))
    sentences, ranks = pl.Series(book, dtype=pl.String), entries.reshape(RANKS, -1)
    if CALL_BACK in found.columns:
        _put_call_backs_first(ranks, found[CALL_BACK].arg_true().to_numpy())
    return pl.DataFrame({f"reason_{rank}": sentences[pl.Series(index)] for rank, index in enumerate(ranks, start=1)})


def _put_call_backs_first(ranks: NDArray[np.uint32], rows: NDArray[np.uint32]) -> None:
    """The customer's own reasons move down one place."""
    own = ranks[:-1, rows]
    ranks[1:, rows] = np.where(own == _NO_REASON_ENTRY, 0, own)
    ranks[0, rows] = _CALL_BACK_ENTRY


def phrase(
    card: Scorecard, values: pl.Series, words: Translator = ENGLISH, cleaning: Cleaning | None = None
) -> pl.Series:
    """A few customers' values of one input, which `values` is named after, whether or not they raise the risk."""
    found, numbers, phrases = card.risk_bands[values.name], as_array(values).astype(np.float64), []
    wording = _Wording(card, values.name, cleaning, words)
    for code, value in zip(array_codes(numbers, found.cuts), _spoken(numbers).tolist(), strict=True):
        statement, weight = wording.statement(found.bands[code].condition, value), wording.how_much(found.bands[code])
        phrases.append(_joined(statement, weight) if weight else statement)
    return pl.Series(phrases)


def heading_words(heading: Heading, words: Translator = ENGLISH) -> str:
    """Such as "2 or more support tickets"."""
    band, title = heading.band, _title(heading.subject, words)
    if heading == NOTHING:
        return words.gettext("Nothing stands out")
    if band is None:
        return sentence(words.gettext("{column}: not recorded", column=title))
    if band.levels:
        return sentence(_level(band, title, words))
    if band.above is not None or band.up_to is not None:
        return sentence(condition_words(band, words))
    is_derived = band.column != heading.subject.column
    return sentence(title if is_derived else words.gettext("{column}, together with other signs", column=title))


class _Wording:
    """Of one input."""

    def __init__(self, card: Scorecard, name: str, cleaning: Cleaning | None, words: Translator) -> None:
        self._subject, self._is_money = subject_of(card, name), card.risk_bands[name].is_money
        self._name, self._words, self._title = name, words, _title(self._subject, words)
        self._events = cleaning if cleaning and name in features_by_name(cleaning.related) else None

    def statement(self, band: Condition | None, value: float) -> str:
        """What is true of a customer with this value."""
        words, title, subject = self._words, self._title, self._subject
        if self._events:
            said = event_words(self._events, self._name, value if band else None, words) or title
        elif band is None:
            said = words.gettext("{column}: not recorded", column=title)
        elif band.levels or (band.scale == "flag" and subject.column == self._name):
            said = _level(band, title, words)
        elif subject.baseline:
            text = (
                N_("{column:label} {gap} below {baseline}")
                if value < 0
                else N_("{column:label} {gap} above {baseline}")
            )
            gap = words.formats.price(abs(value))
            said = words.gettext(text, column=subject.column, gap=gap, baseline=_baseline(subject, words))
        elif self._is_money:
            said = words.gettext("{column} of {amount:price}", column=title, amount=value)
        elif band.tenure_unit:
            text = N_("a customer for {time}") if value else N_("has just joined")
            said = words.gettext(text, time=duration(value, band.tenure_unit, words))
        elif counts_things(band, title) and value != 1:
            said = words.gettext(
                N_("{value:exact} {column}") if value else N_("no {column}"), value=value, column=title
            )
        else:
            said = words.gettext("{column}: {value:exact}", column=title, value=value)
        return sentence(said)

    def how_much(self, band: Band) -> str | None:
        """Against all other customers in the history, if notably more."""
        words, times = self._words, band.times
        if times < NOTABLE:
            return None
        who = self._who(band.condition)
        if times < _TWICE:
            return words.gettext("{who} leave {more:percent(0)} more often", who=who, more=round(times - 1, 1))
        if times >= _HUGE:
            return words.gettext("{who} leave far more often", who=who)
        times = round(times) if times >= _ROUGH else round(2 * times) / 2
        text = N_("{who} leave twice as often") if times == 2 else N_("{who} leave {times:exact} times as often")
        return words.gettext(text, who=who, times=times)

    def _who(self, band: Condition | None) -> str:
        """With the band's range, where that is in the statement's own unit."""
        is_derived = self._subject.column != self._name
        if not band or band.levels or band.only is not None or is_derived or (self._events and band.scale != "count"):
            return self._words.gettext("such customers")
        span = range_words(band, self._words, self._words.formats.price if self._is_money else None)
        return self._words.gettext("such customers ({range})", range=span)


def _level(band: Condition, title: str, words: Translator) -> str:
    if (answer := yes_or_no(band)) is not None:
        return answer_words(title, answer, words)
    usual = N_("on the {level} {column}") if title.casefold() in _TERMS else N_("{column}: {level}")
    return words.gettext(_UNNAMED_LEVELS.get(band.levels[0], usual), column=title, level=band.levels[0])


def _joined(statement: str, weight: str) -> str:
    return f"{statement}; {weight}" if ":" in statement else f"{statement}: {weight}"


def _title(subject: Subject, words: Translator) -> str:
    if subject.baseline:
        return words.gettext(
            "{column:label} against {baseline}", column=subject.column, baseline=_baseline(subject, words)
        )
    return (
        words.gettext(_RATES[subject.per_unit], column=subject.column)
        if subject.per_unit
        else words.label(subject.column)
    )


def _baseline(subject: Subject, words: Translator) -> str:
    return words.gettext(_BASELINES[subject.baseline], plan=subject.plan)


def _spoken(values: Floats) -> Floats:
    """As a person would read them out: two figures below 10, whole up to 1,000, and three figures above."""
    digits = np.floor(np.log10(np.abs(values), out=np.zeros(len(values)), where=np.abs(values) > 0))
    scale = 10.0 ** np.where(digits < 1, 1 - np.maximum(digits, -5), np.minimum(2 - digits, 0))
    spoken: Floats = np.round(values * scale) / scale + 0.0
    return spoken
