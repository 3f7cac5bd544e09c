"""Reads the do-not-call list, and stops a run in which it would withhold fewer people than it is meant to."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import polars as pl

from config.data import Source
from config.errors import InputError, SettingsError
from config.settings import Settings
from jobs.contacts.tables import read_whole
from jobs.store.week import WeekFolder
from jobs.store.workspace import Workspace
from pipeline.core.columns import ACCOUNT, ID
from pipeline.core.ids import canonical, match_keys, refuse_rounded
from pipeline.core.record import Stored
from pipeline.core.weeks import week_name
from pipeline.engine.gates import stop_at
from pipeline.policy.ledger import ACCOUNT_LIST, FILE, LIST, ORIGIN, is_among
from pipeline.policy.refusals import IS_ACCOUNT, mismatch
from pipeline.sources.names import find_column, require_column
from pipeline.sources.opening import open_each
from pipeline.sources.table import Table

_STATE = "do_not_call.json"
_BETWEEN_WORDS = r"\s,;:#/()"
_WORD = rf"[^{_BETWEEN_WORDS}]*[^{_BETWEEN_WORDS}.]"


class ListState(Stored):
    mismatch: str | None = None
    """Once accepted, the same finding does not stop every later week."""


@dataclass(frozen=True)
class DoNotCall:
    tables: list[Table]
    entries: pl.DataFrame
    """ID, the FILE that has it, and its ORIGIN: whether it is a customer's id or an account's."""
    lone_headers: dict[str, str]
    """By file, the first line of a bare list, which may be a header or an id."""
    before: ListState
    id_columns: list[str]
    """The snapshot's columns whose values the list may hold."""

    @property
    def ids(self) -> pl.Series:
        return self.entries[ID].unique()

    def check_source(self, snapshot: Table) -> None:
        for name, header in self.lone_headers.items():
            if other := find_column(snapshot.columns, header):
                raise InputError(
                    f"{name} holds {other!r}, not ids, so it would withhold nobody. Add the id column to it."
                )
        self._check_one_id_a_cell(snapshot)

    def _check_one_id_a_cell(self, snapshot: Table) -> None:
        """A typed line such as `C17 (Ann)` or `C17; C18` would match nobody, although it names a customer."""
        marked = self.entries.filter(pl.col(ID).str.contains(rf"[{_BETWEEN_WORDS}.]"))
        words = marked.select(FILE, ID, word=pl.col(ID).str.extract_all(_WORD)).explode("word")
        is_title = pl.col(ID).is_in(list(self.lone_headers.values())) & pl.col(ID).str.contains(r"^\pL+\s")
        words = words.filter(pl.col("word") != pl.col(ID), ~is_title)
        columns = {found for name in self.id_columns if (found := find_column(snapshot.columns, name))}
        if words.is_empty() or not columns:
            return
        parts = (partition.read(text=sorted(columns)).frame for partition in snapshot.partitions)
        known = canonical(pl.concat(part[name] for part in parts for name in columns).str.strip_chars()).implode()
        hidden = words.filter(canonical(words["word"]).is_in(known) & ~canonical(words[ID]).is_in(known))
        for name, cell, word in hidden.head(1).iter_rows():
            raise InputError(
                f"{name} has {cell[:80]!r} where one id belongs, so {word} would not be withheld. "
                "Give each id a row of its own, with any remark in another column."
            )

    def check_match(
        self, sample: pl.Series, customers: pl.LazyFrame, accept: Collection[str], accounts: pl.DataFrame | None = None
    ) -> ListState:
        """A file that names one of the `accounts` fits. If they are not given, any file of accounts is taken to."""
        fitting = self.entries.filter(IS_ACCOUNT)
        if accounts is not None:
            named = fitting.with_columns(pl.Series(ACCOUNT, match_keys(fitting[ID])))
            fitting = named.filter(is_among(named, accounts, ACCOUNT))
        judged = self.entries.filter(~pl.col(FILE).is_in(fitting[FILE].unique().implode()))
        # A bare list's ids are there twice, as customers' and as accounts'.
        files = judged.filter(pl.col(ORIGIN) == pl.col(ORIGIN).first().over(FILE)).group_by(FILE)
        findings = {name: mismatch(rows[ID], sample, customers) for (name,), rows in files}
        found = {str(name): finding for name, finding in sorted(findings.items()) if finding}
        for name, finding in found.items():
            if finding not in (self.before.mismatch or ""):
                why = f"The do-not-call list {name} does not fit the customers: {finding}."
                stop_at("do-not-call-unmatched", accept, f"{why} Save the ids as text, as the snapshot has them.")
        return ListState(mismatch="; ".join(found.values()) or None)

    def check_and_record(self, week: WeekFolder, accept: Collection[str]) -> None:
        """For a week whose customers have been scored."""
        sample = pl.read_parquet(week.sample, columns=[ID], glob=False)[ID]
        customers = pl.scan_parquet(sorted(week.scores.glob("*.parquet")), glob=False).select("customer_id")
        accounts = None
        if self.entries.select(IS_ACCOUNT.any()).item():
            lines = pl.scan_parquet(sorted(week.accounts.glob("*.parquet")), glob=False)
            accounts = lines.select(ACCOUNT).collect()
        (week.path / _STATE).write_bytes(self.check_match(sample, customers, accept, accounts).as_json())


def read_do_not_call(source: Source, workspace: Workspace, as_of: date, scratch: Path) -> DoNotCall:
    """Every file that the source names counts, whatever the dates in their names."""
    settings = workspace.settings
    if settings.columns.id is None:
        raise SettingsError("data.do_not_call needs columns.id: without ids nobody can be withheld.")
    wanted = [name for name in (settings.columns.id, settings.columns.account, "customer_id") if name]
    tables = open_each(source, settings.data, settings.folder, scratch, wanted=wanted)
    entries, lone_headers = [], {}
    for table in tables:
        columns = _id_columns(table, settings)
        is_bare = not columns and len(table.columns) == 1
        if is_bare:
            lone_headers[table.name] = table.columns[0]
            columns = dict.fromkeys([LIST, ACCOUNT_LIST] if settings.columns.account else [LIST], table.columns[0])
        columns = columns or {LIST: require_column(table, settings.columns.id, "the id")}
        cells = read_whole(table, sorted(set(columns.values())))
        for origin, column in columns.items():
            ids = pl.concat([cells[column], pl.Series([column] if is_bare else [], dtype=pl.String)]).alias(ID)
            refuse_rounded(ids, table.name)
            named = ids.filter(ids != "").to_frame()
            entries.append(named.with_columns(pl.lit(table.name).alias(FILE), pl.lit(origin).alias(ORIGIN)))
    states = [path for path in workspace.runs.glob(f"*/{_STATE}") if path.parent.name <= week_name(as_of)]
    before = ListState.read(max(states)) if states else ListState()
    return DoNotCall(tables, pl.concat(entries), lone_headers, before, wanted)


def _id_columns(table: Table, settings: Settings) -> dict[str, str]:
    """By origin. The calling list calls the id `customer_id`, which may also be the name of the account's column."""
    ids, accounts = (
        find_column(table.columns, name) if name else None for name in (settings.columns.id, settings.columns.account)
    )
    found = {LIST: ids or find_column(table.columns, "customer_id"), ACCOUNT_LIST: accounts}
    return {origin: column for origin, column in found.items() if column}
