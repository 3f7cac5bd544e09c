"""Brings the ledger up to date with this week's sources, in memory, and works out from it who is withheld."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import polars as pl

from jobs.contacts.accounts import note_accounts
from jobs.contacts.departures import take_in_departures
from jobs.contacts.do_not_call import DoNotCall, read_do_not_call
from jobs.contacts.known_ids import KnownIds
from jobs.contacts.ledger_lists import Lists
from jobs.contacts.recent_lists import RecentLists
from jobs.contacts.result_sheets import INFERRED
from jobs.contacts.results import Results, read_results
from jobs.store.ledger import Ledger, ResultFiles
from jobs.store.workspace import Workspace
from pipeline.core.columns import ACCOUNT, ID, KEY, OFFER, TEAM
from pipeline.core.ids import match_keys
from pipeline.core.keys import id_keys
from pipeline.core.messages import Alert
from pipeline.core.weeks import week_name
from pipeline.features.cancellations import Cancellations
from pipeline.policy.funnel import Funnel
from pipeline.policy.funnel_counts import count_funnel
from pipeline.policy.ledger import FILE, LISTED_IN, MATCH, ORIGIN, ROW, SEEN_ON, STANDS
from pipeline.policy.past_calls import add_results, outcome_of_calls, who_rests
from pipeline.policy.refusals import IS_ACCOUNT, add_refusals, standing_refusals
from pipeline.policy.results import OPTED_OUT, RESULT, WEEK
from pipeline.policy.withheld import Withheld
from pipeline.sources.table import Table


@dataclass(frozen=True)
class Contacts:
    withheld: Withheld
    cancellations: Cancellations | None
    calls: pl.DataFrame
    """KEY, ACCOUNT, WEEK, RESULT, TEAM and OFFER for each account and list with a result."""
    funnel: Funnel
    ledger: Ledger
    lists: Lists
    known: KnownIds
    listed: DoNotCall | None
    tables: dict[str, Table]
    alerts: list[Alert]


def read_contacts(workspace: Workspace, export: Table, as_of: date, scratch: Path) -> Contacts:
    settings, ledger, lists = workspace.settings, Ledger.open(workspace), Lists(workspace)
    weeks = [week for week in workspace.weeks() if week.path.name <= week_name(as_of)]
    known = KnownIds(export, settings.columns.id or "", weeks)
    recent = RecentLists(lists, as_of, settings.cooldown_days, known)

    # Both may have millions of rows, and each changes its own part of the ledger.
    with ThreadPoolExecutor(1) as beside:
        reading = beside.submit(_take_in_refusals, ledger, workspace, known, as_of, scratch)
        cancellations = take_in_departures(ledger, known, settings, scratch, as_of)
    listed = reading.result()
    results = read_results(settings, workspace.editions(), scratch, ledger.result_files.fingerprints)
    _take_in_results(ledger, results, known, recent, as_of)
    ledger.result_files = ResultFiles(fingerprints=results.settled)
    for week in weeks[-1:]:
        note_accounts(ledger, week, since=as_of)

    refusals = standing_refusals(ledger.refusals, ledger.results)
    rest = who_rests(recent.with_agents, ledger.results, as_of, settings.cooldown_days)
    calls = outcome_of_calls(ledger.results).drop_nulls(LISTED_IN)
    return Contacts(
        withheld=Withheld.on(as_of, refusals, ledger.departures, rest),
        cancellations=cancellations,
        calls=calls.select(KEY, ACCOUNT, pl.col(LISTED_IN).alias(WEEK), RESULT, TEAM, OFFER),
        funnel=count_funnel(recent.sizes(calls), calls),
        ledger=ledger,
        lists=lists,
        known=known,
        listed=listed,
        tables=_numbered("results", results.tables) | _numbered("do_not_call", listed.tables if listed else []),
        alerts=results.alerts,
    )


def _take_in_results(ledger: Ledger, results: Results, known: KnownIds, recent: RecentLists, as_of: date) -> None:
    if results.frame.is_empty():
        return
    fresh = results.frame.hstack(known.identify(results.frame[ID])).with_columns(pl.lit(as_of).alias(SEEN_ON))
    ledger.results = add_results(ledger.results, fresh, recent.every)
    is_new = pl.col(SEEN_ON) > as_of - timedelta(as_of.isoweekday())
    refused = ledger.results.filter(is_new, STANDS, pl.col(RESULT) == OPTED_OUT)
    inferred = fresh.filter(INFERRED).join(refused, on=[FILE, ROW], how="semi", maintain_order="left")
    results.alert_rows("results.read_as_refusal", inferred)


def _take_in_refusals(
    ledger: Ledger, workspace: Workspace, known: KnownIds, as_of: date, scratch: Path
) -> DoNotCall | None:
    if (source := workspace.settings.data.do_not_call) is None:
        return None
    listed = read_do_not_call(source, workspace, as_of, scratch)
    listed.check_source(known.export)
    lines, accounts = listed.entries.filter(~IS_ACCOUNT), listed.entries.filter(IS_ACCOUNT)
    lines = lines.hstack(known.identify(lines[ID]))
    accounts = accounts.hstack(pl.DataFrame({KEY: id_keys(accounts[ID]), MATCH: match_keys(accounts[ID])}))
    fresh = pl.concat([lines, accounts]).select(KEY, MATCH, FILE, ORIGIN, pl.lit(as_of).alias(SEEN_ON))
    ledger.refusals = add_refusals(ledger.refusals, fresh)
    return listed


def _numbered(name: str, tables: Sequence[Table]) -> dict[str, Table]:
    """As the manifest names them. A lone do-not-call list has no number."""
    if name == "do_not_call" and len(tables) == 1:
        return {name: tables[0]}
    return {f"{name} {number}": table for number, table in enumerate(tables, 1)}
