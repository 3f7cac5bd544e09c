"""Writes a commented `callsheet.toml` from the settings model, so that the two cannot drift apart."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, cast, get_args, get_origin

import tomlkit
from pydantic.fields import FieldInfo

from config.data import Data
from config.section import Section
from config.settings import Settings

_EXAMPLES: dict[str, object] = {
    "data.history": "history.csv",
    "data.cancellations": "cancellations.csv",
    "data.do_not_call": "do_not_call.csv",
    "data.decimal": ",",
    "data.date_order": "day-first",
    "columns.id": "customer_id",
    "columns.account": "account_id",
    "columns.team": "region",
    "columns.started": "created_at",
    "columns.ended": "canceled_at",
    "columns.as_of": "month",
    "columns.churned": "churned",
    "columns.offer": "campaign_group",
    "columns.untreated": ("none",),
    "columns.labels": {"dpd_30": "Days overdue"},
    "model.churn_rate": 0.07,
    "columns.bill": "monthly_bill",
    "columns.bill_interval": "interval",
    "columns.bill_interval_count": "interval_count",
    "columns.bill_quantity": "quantity",
    "columns.notice": ("cancel_at_period_end",),
    "columns.tenure": "tenure_months",
    "columns.valid": {"age": (18, 100)},
    "columns.derived": {"tickets_per_month": "support_tickets / (tenure_months + 1)"},
    "offers.cost": 4,
    "offers.save_rate": 0.35,
    "offers.eligible": "plan <> 'Unlimited'",
    "teams.capacity": 60,
    "teams.agents": ("norte@example.com",),
    "machine.workers": 2,
    "calling.budget": 5000,
    "calling.capacity": 150,
    "calling.cooldown_days": 90,
    "email.host": "smtp.example.com",
    "email.sender": "callsheet@example.com",
    "email.managers": ("lead@example.com",),
    "email.agents": ("calls@example.com",),
    "email.ops": ("oncall@example.com",),
    "report.logo": "logo.png",
    "storage.keep_weeks": 52,
}
_RELATED = "data.related"
_HEADING = "Callsheet's settings. Paths are relative to this file. A commented key shows its default or an example."


def starter_file(chosen: Mapping[str, object], remarks: Mapping[str, Sequence[str]]) -> str:
    """`chosen` keys, such as "columns.id", are set and all others commented out. `remarks` go above a key or table."""
    lines = [*_comment(_HEADING), ""]
    for table, field in Settings.model_fields.items():
        is_named = get_origin(field.annotation) is dict
        section = (
            get_args(field.annotation)[-1] if is_named else next(iter(get_args(field.annotation)), field.annotation)
        )
        # An optional table has required keys, so even its heading must not be there unless it is wanted.
        heading = f"# [{table}.NAME]" if is_named else f"# [{table}]" if field.default is None else f"[{table}]"
        lines += [*_remarks(remarks, table), heading]
        lines += _keys(table, cast(type[Section], section), chosen, remarks)
        lines += _related(cast(Mapping[str, Mapping[str, object]], chosen.get(_RELATED, {}))) if table == "data" else []
    return "\n".join(lines)


def toml_value(value: object) -> str:
    """On one line: within an array, a mapping becomes an inline table."""
    row = tomlkit.array()
    row.append(value)
    return str(row.item(0).as_string())


def _keys(
    table: str, section: type[Section], chosen: Mapping[str, object], remarks: Mapping[str, Sequence[str]]
) -> Iterator[str]:
    for name, field in section.model_fields.items():
        key = f"{table}.{name}"
        if key == _RELATED:
            continue
        options = (
            f" One of {toml_value(get_args(field.annotation))}." if get_origin(field.annotation) is Literal else ""
        )
        yield from [*_comment(f"{field.description}{options}"), *_remarks(remarks, key)]
        yield f"{name} = {toml_value(chosen[key])}" if key in chosen else f"# {name} = {toml_value(_shown(key, field))}"
        yield ""


def _related(tables: Mapping[str, Mapping[str, object]]) -> list[str]:
    """They are tables of their own, so they come after the other keys of `[data]`."""
    lines = _comment(Data.model_fields["related"].description or "")
    mark = "" if tables else "# "
    for name, keys in (tables or {"tickets": {"path": "tickets.csv", "date": "opened_at"}}).items():
        lines.append(f"{mark}[{_RELATED}.{tomlkit.key(name).as_string()}]")
        lines += [*(f"{mark}{key} = {toml_value(value)}" for key, value in keys.items()), ""]
    return lines


def _shown(key: str, field: FieldInfo) -> object:
    default = None if field.is_required() else field.get_default(call_default_factory=True)
    return _EXAMPLES.get(key, "" if default is None else default)


def _remarks(remarks: Mapping[str, Sequence[str]], key: str) -> list[str]:
    return [line for remark in remarks.get(key, ()) for line in _comment(remark)]


def _comment(text: str) -> list[str]:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return textwrap.wrap(printable, 118, initial_indent="# ", subsequent_indent="# ")
