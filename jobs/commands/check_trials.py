"""What `callsheet check` tries, in order."""

import os
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import polars as pl

from config.data import Source
from config.errors import CallsheetError, InputError
from config.settings import Settings
from jobs.commands.timetable import next_run
from jobs.contacts.do_not_call import read_do_not_call
from jobs.contacts.results import read_results
from jobs.delivery.trials import delivery_trials
from jobs.inputs.customers import customers_for
from jobs.inputs.history import load_history
from jobs.inputs.outcomes import open_cancellations
from jobs.inputs.pricing import load_pricing
from jobs.inputs.sources import open_customers, open_source
from jobs.learning.model_choice import why_outdated
from jobs.store.workspace import StoredModel, Workspace
from pipeline.core.columns import ACCOUNT_ID, KEY, TEAM
from pipeline.engine.counts import SAMPLE_SIZE
from pipeline.engine.gates import check_source
from pipeline.features.cleaning import Cleaner
from pipeline.features.formulas import formula_columns
from pipeline.features.related.feeds import Feed
from pipeline.features.related.weekly import WithEvents
from pipeline.features.schema import Cleaning
from pipeline.monitoring.event_feeds import find_fault
from pipeline.policy.formulas import REMAINING_MONTHS
from pipeline.policy.offers import formulas_in
from pipeline.policy.refusals import count_matches
from pipeline.report.fonts import check_fonts
from pipeline.report.pages import check_look
from pipeline.report.wording.sentences import in_words
from pipeline.sources.names import find_column
from pipeline.sources.table import Table


class Trials:
    """Each trial says what it found, or raises. One that needs the result of a failed one is left out."""

    def __init__(self, settings: Settings, scratch: Path) -> None:
        self._settings, self._scratch, self._today = settings, scratch, settings.today()
        self._workspace = Workspace(settings)
        self._stored: StoredModel | None = None
        self._cleaning: Cleaning | None = None
        self._table: Table | None = None
        self._feeds: Sequence[Feed] = ()
        self.would_stop = False

    def __iter__(self) -> Iterator[tuple[str, Callable[[], str]]]:
        data = self._settings.data
        yield "settings", self._schedule
        yield "model", self._model
        yield "snapshot", self._snapshot
        if data.history or (self._table and not self._stored):
            yield "history", self._history
        if self._table and self._cleaning:
            yield "model inputs", partial(self._inputs, self._table, self._cleaning)
        for feed in self._feeds:
            yield f"events of {feed.name}", partial(self._feed, feed)
        if data.cancellations:
            yield "cancellations", self._cancellations
        if data.do_not_call:
            yield "do-not-call list", partial(self._do_not_call, data.do_not_call)
        yield "call results", self._results
        yield "report", self._look
        yield "PDF", self._pdf
        yield from delivery_trials(self._settings)

    def _schedule(self) -> str:
        if not os.access(self._settings.folder, os.W_OK):
            raise CallsheetError(f"This user cannot write to the workspace, {self._settings.folder}.")
        return f"the next scheduled run is on {next_run(self._settings.schedule, datetime.now(UTC)):%A %F at %R %Z}"

    def _model(self) -> str:
        choice = self._workspace.choice()
        if not choice:
            return "the next run trains one"
        if why := why_outdated(self._workspace, choice):
            return f"the next run trains one in place of {choice.model}. {why}."
        self._stored = self._workspace.model(choice.model)
        self._cleaning = self._stored.model.cleaning
        return choice.model

    def _snapshot(self) -> str:
        self._table = open_source(self._settings.data.snapshots, self._settings, self._scratch, self._today)
        customers = open_customers(self._settings, None, self._scratch, self._today, self._table)
        weeks, this_week = self._workspace.weeks(), self._workspace.week(self._today)
        try:
            if this_week not in weeks:
                check_source(customers, self._settings, self._today, weeks[-1].state.snapshot if weeks else None, ())
        except InputError as gate:
            # Before the week's export has arrived, this is as it should be.
            self.would_stop = True
            return f"{self._table.name}, though a run now would stop. {gate}"
        return self._table.name

    def _history(self) -> str:
        history = load_history(self._settings, self._scratch, self._today)
        self._cleaning = self._cleaning or history.cleaning
        return f"{history.name}, with {history.frame[KEY].n_unique():,} customers to learn from"

    def _inputs(self, table: Table, cleaning: Cleaning) -> str:
        settings, stored, rows = self._settings, self._stored, 0
        table = customers_for(cleaning, settings, self._scratch, self._today, table)
        self._feeds = table.feeds if isinstance(table, WithEvents) else ()
        pricing = load_pricing(settings, stored, lambda: table) if stored else None
        numbers = pricing.formulas.numbers if pricing else _read_by_formulas(settings, cleaning)
        roles = {ACCOUNT_ID: settings.columns.account, TEAM: settings.columns.team}
        texts = {role: name for role, name in roles.items() if name} | (pricing.formulas.texts if pricing else {})
        cleaner = Cleaner(cleaning, settings.columns, table, numbers=numbers, texts=texts)
        for partition in table.partitions:
            frame = cleaner.clean(partition).frame
            if stored and pricing and frame.height and not rows:
                pricing.price_offers(stored.predictor.predict(frame))
            rows += frame.height
        if not rows:
            raise InputError(f"{table.name} has no customers that can be read.")
        return f"the snapshot has them all, and {rows:,} usable rows"

    def _feed(self, feed: Feed) -> str:
        if (fault := find_fault(feed, self._today)) is None:
            lost = f"; rows left out as malformed, or for an unreadable date: {feed.set_aside:,}"
            return "they are up to date" + (lost if feed.set_aside else "")
        self.would_stop |= fault.stops
        return f"read, though a run now would {'stop' if fault.stops else 'raise an alert'}. {in_words([fault.what])}"

    def _cancellations(self) -> str:
        found = open_cancellations(self._settings, self._scratch, self._today)
        return f"{found.table.name}; {found.left.height:,} leavers are known from all sources" if found else "not used"

    def _do_not_call(self, source: Source) -> str:
        listed, table = read_do_not_call(source, self._workspace, self._today, self._scratch), self._table
        names = ", ".join(each.name for each in listed.tables)
        found = f"{names}, with {len(listed.ids):,} ids"
        if not table or not (column := find_column(table.columns, self._settings.columns.id or "")):
            return found
        listed.check_source(table)
        ids = pl.concat(partition.read(text=[column]).frame[column] for partition in table.partitions).str.strip_chars()
        customers = ids.drop_nulls().to_frame()
        listed.check_match(customers[column].gather_every(len(ids) // SAMPLE_SIZE + 1), customers.lazy(), ())
        return f"{found}, which match {count_matches(listed.ids, customers.lazy()):,} of the snapshot's customers"

    def _results(self) -> str:
        results = read_results(self._settings, self._workspace.editions(), self._scratch)
        if results.alerts:
            raise InputError(" ".join(alert.message for alert in results.alerts))
        return ", ".join(dict.fromkeys(table.name for table in results.tables)) or "none handed back"

    def _look(self) -> str:
        check_look(self._settings)
        return "the locale, logo and templates load"

    def _pdf(self) -> str:
        """The user's own words on a page are the names of columns and their values, and what the settings say."""
        worded = self._settings.model_dump_json(include={"report", "columns", "offers", "teams"})
        check_fonts(worded + (self._cleaning.model_dump_json() if self._cleaning else ""))
        return "Pango prints a page, with a font for every letter"


def _read_by_formulas(settings: Settings, cleaning: Cleaning) -> list[str]:
    """The columns that costs and offers need beside the model's. Working the formulas out takes a model."""
    known = [REMAINING_MONTHS, *(column.name for column in cleaning.columns)]
    names = (name for setting, formula in formulas_in(settings).items() for name in formula_columns(formula, setting))
    return [name for name in dict.fromkeys(names) if not find_column(known, name)]
