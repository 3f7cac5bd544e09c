"""Words the features of related tables: a title for each, and what a value says about one customer."""

from pipeline.core.words import sentence
from pipeline.features.related.definitions import SNAPSHOTS, Feature, features_by_name
from pipeline.features.schema import Cleaning
from pipeline.report.translation import ENGLISH, N_, Translator
from pipeline.sources.spelling import FALSE, TRUE, fold_flag

_CHANGE = N_("change of {column} in the last {days} days")
_MEASURES = {
    "count": N_("{events} in the last {days} days"),
    "share": N_("share of {events} in the last {days} days"),
    "sum": N_("total {column} of {events} in the last {days} days"),
    "mean": N_("average {column} of {events} in the last {days} days"),
    "last": N_("latest {column} of {events}"),
    "days_since": N_("days without {events}"),
    "change": _CHANGE,
    "changed": _CHANGE,
}
_NONE = N_("no {events} in the last {days} days")
_AGAINST_OWN = ("trend", "shift")


def feature_title(feature: Feature, words: Translator) -> str:
    facts = _facts(feature, words)
    if feature.operation in _AGAINST_OWN:
        return sentence(words.gettext("{measure}, against the customer's own usual", **facts))
    return sentence(words.gettext("{measure}, against {peers}", **facts) if feature.peers else str(facts["measure"]))


def event_words(cleaning: Cleaning, name: str, value: float | None, words: Translator = ENGLISH) -> str | None:
    """Such as "2 failed payments in the last 30 days". None for an input that comes from no related table."""
    if (feature := features_by_name(cleaning.related).get(name)) is None:
        return None
    facts = _facts(feature, words)
    if value is None:
        return sentence(words.gettext(_blank(feature), **facts))
    value = float(round(value) if abs(value) >= 100 else f"{value:.3g}")
    statement = (
        _compared(feature, value) if feature.peers or feature.operation in _AGAINST_OWN else _own(feature, value)
    )
    return sentence(words.gettext(statement, value=value, size=abs(value), **facts))


def _own(feature: Feature, value: float) -> str:
    match feature.operation:
        case "count" | "share" if value == 0:
            return _NONE
        case "count" if value == 1:
            return N_("{events} in the last {days} days: 1")
        case "count":
            return N_("{value:number} {events} in the last {days} days")
        case "days_since" if value >= feature.days:
            return _NONE
        case "days_since" if value <= 1:
            return N_("{events} as recently as today or yesterday")
        case "days_since":
            return N_("no {events} for {value:number} days")
        case "share":
            return N_("{events} were {value:percent(0)} of all {table} in the last {days} days")
        case "change" | "changed" if value == 0:
            return N_("no change of {column} in the last {days} days")
        case "change" if value > 0:
            return N_("{column} up by {size:exact} in the last {days} days")
        case "change":
            return N_("{column} down by {size:exact} in the last {days} days")
        case "changed":
            return _CHANGE
        case _:
            return N_("{measure}: {value:exact}")


def _compared(feature: Feature, value: float) -> str:
    is_ratio = feature.peers is None or feature.peers.ratio
    if is_ratio and value == 0 and not feature.column:
        return _NONE
    if feature.operation in _AGAINST_OWN:
        if not is_ratio or value < 0:
            return N_("{measure}: not what is usual for this customer")
        if feature.peers:
            return N_("{measure}: {value:percent(0)} of this customer's usual, allowing for the trend among {peers}")
        return N_("{measure}: {value:percent(0)} of this customer's usual")
    if is_ratio:
        return N_("{measure}: {value:percent(0)} of the average for {peers}")
    if feature.operation in ("share", "days_since"):
        return N_("{measure}: more than for {peers}") if value > 0 else N_("{measure}: less than for {peers}")
    if value > 0:
        return N_("{measure}: {size:exact} above the average for {peers}")
    return N_("{measure}: {size:exact} below the average for {peers}")


def _blank(feature: Feature) -> str:
    if feature.operation in ("mean", "last") and not (feature.peers and feature.peers.ratio):
        return N_("no {events} with a recorded {column} in the last {days} days")
    return N_("{measure}: too little on record to say")


def _facts(feature: Feature, words: Translator) -> dict[str, object]:
    plural = _plural(words.label(feature.table), words)
    peer_column = feature.peers and feature.peers.column
    facts: dict[str, object] = {
        "table": plural,
        "events": _of_kind(plural, feature, words),
        "column": words.label(feature.column or ""),
        "days": feature.days,
        "peers": words.gettext("customers with the same {column:label}", column=peer_column)
        if peer_column
        else words.gettext("all customers"),
    }
    return facts | {"measure": words.gettext(_measure(feature), **facts)}


def _measure(feature: Feature) -> str:
    """What is measured, before it is compared with anything."""
    if feature.operation == "trend":
        return _MEASURES["sum" if feature.column else "count"]
    if feature.operation == "shift":
        return N_("average {column} in the last {days} days") if feature.table == SNAPSHOTS else _MEASURES["mean"]
    return _MEASURES[feature.operation]


def _plural(table: str, words: Translator) -> str:
    """A table is usually named so, as "payments" is. No sentence needs the singular, since its language is unknown."""
    is_plural = table.endswith("s") and not table.endswith(("ss", "us"))
    return table if is_plural else words.gettext("{table} events", table=table)


def _of_kind(noun: str, feature: Feature, words: Translator) -> str:
    if feature.kind is None:
        return noun
    column, value = feature.kind.column, feature.kind.value
    if fold_flag(value) in (TRUE, FALSE) or not any(letter.isalpha() for letter in value):
        return words.gettext("{events} with {column:label} {kind}", events=noun, column=column, kind=value)
    return words.gettext("{kind} {events}", kind=words.label(value), events=noun)
