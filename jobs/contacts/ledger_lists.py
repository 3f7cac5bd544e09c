"""The ledger's copy of every published list, which outlives the week's folder."""

from datetime import date, datetime
from pathlib import Path

import polars as pl

from jobs.delivery.receipts import list_was_sent
from jobs.store.files import write_atomically
from jobs.store.ledger import ledger_folder, read_frame, write_frame
from jobs.store.week import WeekFolder
from jobs.store.workspace import Workspace
from pipeline.core.columns import ACCOUNT, DECISION, ID, KEY, OFFER, TEAM
from pipeline.core.ids import match_keys
from pipeline.core.record import Record, Stored
from pipeline.policy.ledger import MATCH, SELECTIONS, conform
from pipeline.policy.selection import CALLED

_WEEKS_LOOKED_AT_AGAIN = 6
"""These may have been rebuilt or sent since they were copied."""


class Edition(Record):
    """A week's list. `--redo` makes another edition of the same week."""

    week: str
    as_of: date
    created: datetime
    was_sent: bool = False
    sizes: tuple[tuple[str | None, str | None, int], ...]
    """The accounts to call, by team and offer."""

    @property
    def file_name(self) -> str:
        return f"{self.week}.{self.created:%Y%m%dT%H%M%S%f}.parquet"


class _Index(Stored):
    editions: tuple[Edition, ...] = ()


class Lists:
    """A published week that has no copy yet counts all the same, so a kill just after publishing loses nothing."""

    def __init__(self, workspace: Workspace) -> None:
        self._folder = ledger_folder(workspace) / "lists"
        self._index = self._folder / "index.json"
        self._stored = _Index.read(self._index) if self._index.exists() else _Index()
        self._editions = {(one.week, one.created): one for one in self._stored.editions if self.file(one).exists()}
        self._unsaved: dict[Path, pl.DataFrame] = {}
        copied = {week for week, _ in self._editions}
        redone = {path.stem for path in workspace.replaced.glob("*")}
        latest = {week.path.name for week in workspace.weeks()[-_WEEKS_LOOKED_AT_AGAIN:]}
        for week in workspace.editions() if workspace.settings.columns.id else ():
            name = week.path.stem
            if (name not in copied or name in redone or name in latest) and week.selected.exists():
                self._take_in(week, was_sent=list_was_sent(week, workspace.settings))

    @property
    def editions(self) -> list[Edition]:
        """Oldest first."""
        return [self._editions[key] for key in sorted(self._editions)]

    @property
    def final(self) -> list[Edition]:
        """The last edition of each week."""
        return list({edition.week: edition for edition in self.editions}.values())

    @property
    def in_force(self) -> list[Edition]:
        """Agents may have worked through a list that was sent before `--redo` replaced it."""
        final = set(self.final)
        return [edition for edition in self.editions if edition.was_sent or edition in final]

    def file(self, edition: Edition) -> Path:
        return self._folder / edition.file_name

    def selected(self, edition: Edition) -> pl.DataFrame:
        file = self.file(edition)
        return self._unsaved[file] if file in self._unsaved else read_frame(file)

    def save(self) -> None:
        while self._unsaved:
            write_frame(*self._unsaved.popitem())
        if (index := _Index(editions=tuple(self.editions))) != self._stored:
            write_atomically(self._index, index.as_json(indent=None))
            self._stored = index

    def _take_in(self, week: WeekFolder, *, was_sent: bool) -> None:
        key = week.path.stem, week.state.created
        if key not in self._editions:
            lines = _selections(week)
            calls = conform(lines.filter(CALLED), SELECTIONS)
            sizes = calls.group_by(TEAM, OFFER).agg(pl.col(ACCOUNT).n_unique()).sort(TEAM, OFFER).rows()
            self._editions[key] = Edition(week=key[0], as_of=week.state.as_of, created=key[1], sizes=tuple(sizes))
            self._unsaved[self.file(self._editions[key])] = conform(lines, SELECTIONS)
        if was_sent:
            self._editions[key] = self._editions[key].model_copy(update={"was_sent": True})


def _selections(week: WeekFolder) -> pl.DataFrame:
    """Format 1 had neither ids nor accounts here."""
    wanted = pl.selectors.by_name(ID, KEY, ACCOUNT, DECISION, TEAM, OFFER, require_all=False)
    lines = pl.scan_parquet(week.selected, glob=False).select(wanted).collect()
    if ID in lines.columns:
        lines = lines.with_columns(pl.Series(MATCH, match_keys(lines[ID], lines[KEY].to_numpy())))
    return lines if ACCOUNT in lines.columns else lines.with_columns(pl.col(KEY).alias(ACCOUNT))


def remember_lists(workspace: Workspace) -> None:
    Lists(workspace).save()
