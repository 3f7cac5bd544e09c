"""Opens the tables of `[data.related]`."""

from collections.abc import Collection
from datetime import date
from functools import cached_property
from pathlib import Path

from config.errors import SettingsError
from config.settings import Settings
from pipeline.core.columns import ACCOUNT_ID, ID
from pipeline.features.computed import with_computed
from pipeline.features.related.definitions import SNAPSHOTS
from pipeline.features.related.events import EventTable
from pipeline.features.related.joining import joined_columns
from pipeline.features.related.lookup import Lookup
from pipeline.features.schema import Cleaning
from pipeline.sources.names import find_column, require_column
from pipeline.sources.opening import open_all, open_table
from pipeline.sources.table import Table


class RelatedTables:
    """Each table is opened once, when it is first needed."""

    def __init__(self, settings: Settings, scratch: Path) -> None:
        self._settings, self._scratch, self._sources = settings, scratch, settings.data.related
        self._opened: dict[str, EventTable] = {}
        if SNAPSHOTS in self._sources:
            raise SettingsError(f"data.related.{SNAPSHOTS}: that name stands for the customers' own. Choose another.")

    @cached_property
    def _id(self) -> str:
        if self._settings.columns.id is None:
            raise SettingsError("data.related needs columns.id, by which its rows find their customers.")
        return self._settings.columns.id

    def events(self, name: str) -> EventTable:
        source, settings = self._sources.get(name), self._settings
        if source is None or source.date is None:
            raise SettingsError(
                f"The model reads events from data.related.{name}. Restore it, or run `callsheet train`."
            )
        if name not in self._opened:
            table = open_all(
                source, settings.data, settings.folder, self._scratch, wanted=[source.id or self._id, source.date]
            )
            day = require_column(table, source.date, f"data.related.{name}.date")
            key = ACCOUNT_ID if self.is_by_account(name) else ID
            self._opened[name] = EventTable(
                name, table, self._own_id(name, table), day, self._ignored(name, table), key
            )
        return self._opened[name]

    def joined(self, table: Table, as_of: date, wanted: Collection[str] | None = None) -> Table:
        """With the columns of the tables that have no date: all of them, or only those `wanted`."""
        settings = self._settings
        for name, source in self._sources.items():
            if source.date or (wanted is not None and not any(column.startswith(f"{name}.") for column in wanted)):
                continue
            # Such a table is a state, like the snapshot, so its newest export counts.
            other = open_table(
                source, settings.data, settings.folder, self._scratch, as_of=as_of, wanted=[source.id or self._id]
            )
            columns, is_loose = joined_columns(name, other, self._own_id(name, other), source.ignore, wanted)
            key = require_column(table, self._matched(name), f"by which data.related.{name} is joined")
            table = with_computed(table, Lookup.store(columns, key, self._scratch, is_loose=is_loose))
        return table

    def snapshots(self, past: tuple[Table, str], cleaning: Cleaning) -> EventTable:
        """Only changes of the model's own inputs count, so that what it may not read stays out."""
        table, day = past
        inputs = set(cleaning.churn_inputs) - {cleaning.tenure}
        others = [name for name in table.columns if not find_column(inputs, name)]
        own_id = require_column(table, self._id, "the customer's id, columns.id")
        return EventTable(SNAPSHOTS, table, own_id, day, others, is_snapshots=True)

    def all_events(self) -> list[EventTable]:
        return [self.events(name) for name, source in sorted(self._sources.items()) if source.date]

    def is_by_account(self, name: str) -> bool:
        return name in self._sources and self._matched(name) != self._id

    def _matched(self, name: str) -> str:
        allowed = [self._id, *filter(None, [self._settings.columns.account])]
        if (found := find_column(allowed, self._sources[name].matches or self._id)) is None:
            raise SettingsError(
                f"data.related.{name}.matches must name the column of columns.id or of columns.account."
            )
        return found

    def _own_id(self, name: str, table: Table) -> str:
        return require_column(table, self._sources[name].id or self._matched(name), f"data.related.{name}.id")

    def _ignored(self, name: str, table: Table) -> list[str]:
        role = f"listed in data.related.{name}.ignore"
        return [
            *(require_column(table, one, role) for one in self._sources[name].ignore),
            *self._settings.columns.ignore,
        ]
