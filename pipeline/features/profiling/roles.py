"""Matches the columns that the settings name with a history's own."""

from collections.abc import Iterable
from dataclasses import dataclass

from config.columns import Columns
from config.errors import SettingsError
from pipeline.features.date_columns import DateColumns
from pipeline.features.formulas import formula_columns
from pipeline.features.notices import named_as_notices
from pipeline.sources.names import closest_column, find_column, fold_name, require_column
from pipeline.sources.table import Table

TODAY = "as_of"
"""In a formula, the date of the row."""
TENURE = "tenure_months"


@dataclass(frozen=True)
class Roles:
    """The `[columns]` table, each column spelled as the history spells it."""

    id: str | None
    label: str | None
    dates: DateColumns
    account: str | None
    offer: str | None
    bill: str | None
    tenure: str | None
    notices: frozenset[str]
    withheld: frozenset[str]
    """Ignored or shown: no input of any model."""
    shown: frozenset[str]
    """Those of them that are withheld only because they are shown."""
    allowed: frozenset[str]
    categorical: frozenset[str]
    valid: dict[str, tuple[float, float]]
    derived: dict[str, str]
    sources: dict[str, frozenset[str]]
    """What each derived column reads, also through other derived columns."""
    candidates: tuple[str, ...]
    """The columns to clean, in an order that does not depend on the file's."""

    @property
    def numeric(self) -> set[str]:
        return {*filter(None, [self.bill, self.tenure]), *self.valid}


def match_roles(table: Table, columns: Columns, *, has_cancellations: bool = False) -> Roles:
    id_column = require_column(table, columns.id, "the customer's id, columns.id") if columns.id else None
    dates = _date_columns(table, columns)
    label = _label(table, columns, is_needed=not (dates.ended or has_cancellations))
    account = find_column(table.columns, columns.account) if columns.account else None
    offer = require_column(table, columns.offer, "the past offer, columns.offer") if columns.offer else None
    # Without a column of its own, the tenure is counted from the start date.
    counted = columns.tenure or TENURE if dates.started else None
    readable = list(dict.fromkeys([*table.columns, TODAY]))
    readable += [counted] if counted and not find_column([*readable, *columns.derived], counted) else []
    known = [*readable, *columns.derived]

    def named(names: Iterable[str], setting: str) -> list[str]:
        return [_require(known, name, setting, table) for name in names]

    def one(name: str | None, setting: str) -> str | None:
        found = name and (find_column(known, name) or require_column(table, name, setting))
        if found and found in (label, id_column):
            raise SettingsError(f"{setting} names {found!r}, which is already the id or the label.")
        return found or None

    allowed = frozenset(named(columns.allow, "columns.allow"))
    shown = {found for name in columns.show if (found := find_column(known, name))} - allowed
    # A column to ignore may be absent from the history, but a slip of the pen must not let one in.
    ignored = {found for name in columns.ignore if (found := find_column(known, name))}
    others = [name for name in known if name not in ignored]
    named((name for name in columns.ignore if closest_column(others, name)), "columns.ignore")
    bill, tenure = one(columns.bill, "columns.bill"), one(columns.tenure or counted, "columns.tenure")
    no_inputs = {label: "the label", id_column: "the id", account: "the account", offer: "the past offer"}
    no_inputs |= {dates.ended: "the day of leaving"}
    barred = dict.fromkeys(shown - {bill, tenure}, "in columns.show") | {
        key: why for key, why in no_inputs.items() if key
    }
    sources = _sources(table, readable, columns, barred)
    notices = named_as_notices(table.columns, columns) if columns.notice is None else columns.notice
    withheld = frozenset({*shown, *ignored})
    skipped = {*no_inputs, *dates.names, *withheld} - {bill, tenure}.union(*sources.values())
    return Roles(
        id=id_column,
        label=label,
        dates=dates,
        account=account,
        offer=offer,
        bill=bill,
        tenure=tenure,
        notices=frozenset(found for name in notices if (found := find_column(table.columns, name))),
        withheld=withheld,
        shown=frozenset(shown - ignored - {TODAY, *no_inputs, *dates.names, bill, tenure}),
        allowed=allowed,
        categorical=frozenset(named(columns.categorical, "columns.categorical")),
        valid=dict(zip(named(columns.valid, "columns.valid"), columns.valid.values(), strict=True)),
        derived=columns.derived,
        sources=sources,
        candidates=tuple(sorted(set(table.columns) - skipped, key=lambda name: (fold_name(name), name))),
    )


def _date_columns(table: Table, columns: Columns) -> DateColumns:
    """A history may lack a date that only the snapshots have, but a slip of the pen must not pass for that."""
    named = {"started": columns.started, "ended": columns.ended, "as_of": columns.as_of}
    others = [name for name in table.columns if not find_column(filter(None, named.values()), name)]
    for key, name in named.items():
        if name and closest_column(others, name):
            _require(list(table.columns), name, f"columns.{key}", table)
    return DateColumns.of(table, columns)


def _label(table: Table, columns: Columns, *, is_needed: bool) -> str | None:
    if not is_needed:
        return find_column(table.columns, columns.churned) if columns.churned else None
    if columns.churned:
        return require_column(table, columns.churned, "who left, columns.churned")
    if columns.ended:
        require_column(table, columns.ended, "the day of leaving, columns.ended")
    raise SettingsError("Nothing says who left. Set columns.ended, data.cancellations or columns.churned.")


def _sources(table: Table, readable: list[str], columns: Columns, barred: dict[str, str]) -> dict[str, frozenset[str]]:
    sources: dict[str, frozenset[str]] = {}
    for name, formula in columns.derived.items():
        setting = f"columns.derived.{name}"
        if find_column([*readable, *sources], name) or name.startswith("__"):
            raise SettingsError(f"{setting}: that name is taken. Choose another.")
        read = {_require([*readable, *sources], one, setting, table) for one in formula_columns(formula, setting)}
        if misused := sorted(read & barred.keys()):
            raise SettingsError(f"{setting} reads {misused[0]!r}, which is {barred[misused[0]]}. No model may use it.")
        sources[name] = frozenset(read.union(*(sources.get(one, ()) for one in read)))
    return sources


def _require(known: list[str], name: str, setting: str, table: Table) -> str:
    if (found := find_column(known, name)) is not None:
        return found
    hint = f" Did you mean {close!r}?" if (close := closest_column(known, name)) else ""
    raise SettingsError(f"{setting} names {name!r}, which is not a column of {table.name}.{hint}")
