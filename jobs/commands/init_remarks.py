"""What `callsheet init` says about its choices, on the screen and in the settings."""

from collections.abc import Iterator

import polars as pl

from config.calling import Costs
from config.columns import Columns
from config.settings import Settings
from config.starter import toml_value
from pipeline.core.columns import KEY, LEFT
from pipeline.features.history import History
from pipeline.features.notices import is_status
from pipeline.features.past.outcomes import churn_rate
from pipeline.features.profiling.role_choice import names_a_line
from pipeline.features.schema import AS_OF, Number
from pipeline.models.facts import level_doubts
from pipeline.report.wording.columns import why_left_out

_COSTS = Costs()
PLACEHOLDERS = (
    f"The costs are placeholders, and the report says so until they are set: offer {_COSTS.offer}, lost_customer "
    f"{_COSTS.lost_customer}, in {_COSTS.currency}. They decide who is worth a call, so put your own under [costs]."
).replace(".0,", ",")

_REASONS = {
    "id": "it tells customers apart",
    "account": "several ids share it, so each account is called once",
    "team": "",
    "started": "dates named like the day a customer began",
    "ended": "dates that only those who left have",
    "notice": "whoever has cancelled by these, but is still served, is not called",
    "as_of": "the same customers come again on each of its dates",
    "churned": "it has two outcomes, and speaks of leaving or staying",
    "left": "the usual meaning",
    "bill": "a number named like a recurring charge",
    "bill_interval": "the period that each price covers, so every bill is worked out per month",
    "bill_interval_count": "how many of those periods",
    "bill_quantity": "the price is for one unit, so it is multiplied by this",
    "tenure": "a number named like time as a customer",
    "categorical": "numbers that are codes, not amounts",
    "show": "personal: on the calling list, never in a model",
}
_WITHOUT = {
    "id": "Rows are numbered, so nobody is followed across weeks: there is no cool-down, control group, do-not-call "
    "list or measured result. If a column does name the customer, start again with --id COLUMN.",
    "account": "The id looks like a subscription's, so somebody who has several may be called about each. "
    "If a column names the person or the account, set columns.account.",
    "bill": "The parts about bills are left out. If there is a recurring bill, set columns.bill or pass --bill COLUMN.",
    "tenure": "Time to churn is left out. Set columns.tenure to the months as a customer, or columns.started.",
}
_ASSUMED = {
    "period_assumed": "Nothing shows what period {label!r} covers, so it is taken to mean leaving within {days} days. "
    "Set model.horizon_days to confirm or change that. Until then the report calls its money provisional.",
    "looks_sampled": "{rate:.0%} of this history left, so it looks sampled, and every risk would be too high. What "
    "share of your customers really leave within {days} days? Set model.churn_rate to it. Until then, or until "
    "cancellations show it, the report calls its money provisional.",
}


def learned_from(history: History, settings: Settings) -> str:
    rows = history.frame
    if not history.dated:
        return f"{history.name}: {rows.height:,} customers with a known outcome, of whom {rows[LEFT].sum():,} left."
    first, last, count = rows.select(first=pl.min(AS_OF), last=pl.max(AS_OF), count=pl.n_unique(AS_OF)).row(0)
    when = f"on {count} dates from {first} to {last}" if count > 1 else f"on {first}"
    return (
        f"{history.name}: {rows[KEY].n_unique():,} customers as they were {when}. "
        f"On average {churn_rate(rows):.1%} left within {settings.model.horizon_days} days."
    )


def choices(settings: Settings, given: Columns, history: History) -> Iterator[str]:
    columns = settings.columns
    notices = [name for name in history.notices if not is_status(name)]
    is_missed = {
        "id": True,
        "bill": True,
        "account": names_a_line(columns.id or ""),
        "tenure": history.cleaning.tenure is None,
    }
    for key, reason in _REASONS.items():
        if value := notices if key == "notice" else getattr(columns, key):
            yield f"  {key:<11} {toml_value(value)} ({'as you asked' if getattr(given, key) else reason})"
        elif is_missed.get(key):
            yield f"  {key:<11} none found. {_WITHOUT[key]}"
    for name, bounds in ranges_that_cut(history).items():
        count = (history.faults["column"] == name).sum()
        yield f"  {'valid':<12}{toml_value(name)} {toml_value(bounds)} (cells outside it become missing: {count:,})"
    for one in history.cleaning.dates:
        if one.name in history.cleaning.churn_inputs:
            yield f"  {'input':<12}{toml_value(one.name)} (counted from {toml_value(one.column)} for each date)"


def ranges_that_cut(history: History) -> dict[str, tuple[float | None, float | None]]:
    """These are written down, to be seen and changed. The others are learned afresh at each training."""
    cut = set(history.faults["column"])
    return {
        one.name: (one.low, one.high) for one in history.cleaning.columns if isinstance(one, Number) and one.name in cut
    }


def left_out(history: History) -> Iterator[str]:
    cleaning = history.cleaning
    for one in sorted(cleaning.left_out, key=lambda one: not one.leak):
        yield f"Left out{' as a leak' * one.leak}: {one.column!r}: {why_left_out(one)}."
    for one in cleaning.bill_leaks:
        yield f"Left out of the bill model only: {one.column!r}: {why_left_out(one)}."
    if cleaning.bill_leaks or any(one.leak or one.reason == "protected" for one in cleaning.left_out):
        yield "To use such a column all the same, list it in columns.allow."


def assumptions(settings: Settings, history: History) -> Iterator[str]:
    rate = churn_rate(history.frame)
    for doubt in () if history.period_known else level_doubts(rate, settings.model):
        yield _ASSUMED[doubt].format(label=settings.columns.churned, days=settings.model.horizon_days, rate=rate)
