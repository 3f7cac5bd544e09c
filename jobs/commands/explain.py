"""`callsheet explain`: one customer's risk, reasons, expected bill, standing in the ledger and past decisions."""

import tempfile
from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

from config.errors import InputError
from config.settings import Settings
from jobs.contacts.standing import standing
from jobs.inputs.customers import customers_for
from jobs.store.lookup import lines_of_account, spellings
from jobs.store.week import WeekFolder
from jobs.store.workspace import Workspace
from jobs.workers.executors import local_workers
from pipeline.core.columns import ACCOUNT_ID, DECISION, EXPECTED_BILL, FOLD, ID, KEY, RISK
from pipeline.core.ids import canonical
from pipeline.core.keys import id_keys
from pipeline.engine.broadcast import Broadcast
from pipeline.engine.spill import SpillStore
from pipeline.features.cleaning import Cleaner
from pipeline.models.predictor import Predictor
from pipeline.models.scorer import probability
from pipeline.models.shapley import Shapley
from pipeline.report.pages import in_english
from pipeline.report.reasons import phrase
from pipeline.report.translation import translator
from pipeline.sources.table import Partition

WEEKS_IN_FULL = 4
"""Older weeks are shown only where the customer was selected."""
LINES_IN_FULL = 10
"""Of a larger account, only the lines at most risk are explained."""
_FIGURES = {"offer": ("offer", "s"), "save_rate": ("save rate", ".0%"), "expected_gain": ("expected gain", ",.2f")}
"""The label and format of the columns of the scores that a past decision shows, where its week has them."""


def explain(settings: Settings, typed: str) -> str:
    """An id that is no customer's but an account's stands for its lines."""
    workspace, typed = Workspace(settings), typed.strip()
    predictor, weeks = workspace.required_model().predictor, workspace.weeks()
    as_of = max([settings.today(), *(week.state.as_of for week in weeks[-1:])])
    source, rows = _present_rows(predictor, settings, typed, as_of)
    # The id as typed comes before any other spelling of it.
    own = rows.filter(_matches(rows[ID], typed)).sort(pl.col(ID) == typed, maintain_order=True).tail(1)
    lines = rows.filter(_matches(rows[ACCOUNT_ID], typed)).unique(ID, keep="last", maintain_order=True)

    def describe(customer: str, row: pl.DataFrame) -> str:
        now = _score(predictor, row, settings) if row.height else [f"Not among the present customers in {source}."]
        return "\n".join([f"Customer {customer}", *now, *_record(workspace, customer, as_of)])

    if own.height:
        others = lines.filter(pl.col(ID) != own[ID].item())[ID]
        also = f"\n\n{typed} is also the id of an account, with the lines {', '.join(others)}." if len(others) else ""
        return describe(own[ID].item(), own) + also
    if lines.height:
        lines = lines.sort(predictor.predict(lines)[RISK], descending=True, maintain_order=True)
        heading = f"Account {lines[0, ACCOUNT_ID]} has these lines, the riskiest first: {', '.join(lines[ID])}"
        shown = lines.head(LINES_IN_FULL).iter_slices(1)
        return "\n\n".join([heading, *(describe(row[ID].item(), row) for row in shown)])
    latest = weeks[-WEEKS_IN_FULL:]
    former = spellings(latest, typed) or lines_of_account(latest, typed)
    if not former and not _record(workspace, typed, as_of):
        raise InputError(f"There is no customer {typed!r} in {source} or in the latest weeks, and no such account.")
    return "\n\n".join(describe(customer, own) for customer in former[:LINES_IN_FULL] or [typed])


def _present_rows(predictor: Predictor, settings: Settings, typed: str, as_of: date) -> tuple[str, pl.DataFrame]:
    """The snapshot's name, and its clean rows that have this id as their own or as their account's."""
    cleaning, columns = predictor.model.cleaning, settings.columns
    with tempfile.TemporaryDirectory() as scratch:
        table = customers_for(cleaning, settings, Path(scratch), as_of, None)
        cleaner = Cleaner(cleaning, columns, table, texts={ACCOUNT_ID: columns.account} if columns.account else {})
        with local_workers(len(table.partitions), settings.machine.workers) as executors:
            workers = Broadcast((cleaner, typed), SpillStore(scratch), executors)
            return table.name, pl.concat(workers.map(_rows_of, table.partitions))


def _rows_of(search: tuple[Cleaner, str], partition: Partition) -> pl.DataFrame:
    cleaner, typed = search
    rows = cleaner.clean(partition).frame
    if ACCOUNT_ID not in rows.columns:
        return rows.filter(_matches(rows[ID], typed)).with_columns(pl.lit(None, pl.String).alias(ACCOUNT_ID))
    return rows.filter(_matches(rows[ID], typed) | _matches(rows[ACCOUNT_ID], typed))


def _matches(ids: pl.Series, typed: str) -> pl.Series:
    return canonical(ids).eq_missing(canonical(pl.Series([typed])))


def _record(workspace: Workspace, customer: str, as_of: date) -> list[str]:
    """What the ledger and past weeks hold. Without ids, a row's number means the same only in the latest week."""
    has_ids, weeks = workspace.settings.columns.id is not None, workspace.weeks()
    sections = {
        "In the ledger": list(standing(workspace, customer, as_of)) if has_ids else [],
        "Past decisions": list(_past_decisions(weeks if has_ids else weeks[-1:], customer)),
    }
    return [line for title, lines in sections.items() if lines for line in ("", title, *lines)]


def _score(predictor: Predictor, row: pl.DataFrame, settings: Settings) -> Iterator[str]:
    model, row = predictor.model, predictor.predict(row)
    yield f"Risk of leaving within {model.horizon_days} days: {row[RISK].item():.1%} (model {model.id})"
    if model.bills and model.cleaning.bill:
        expected, billed = row[EXPECTED_BILL].to_numpy(), row[model.cleaning.bill].item()
        (low,), (high,) = model.bills.interval(expected)
        actual = "not recorded" if billed is None else f"{billed:,.2f}"
        money = f"{expected[0]:,.2f} {settings.costs.currency}"
        yield f"Expected bill: {money} (9 in 10 lie between {low:,.2f} and {high:,.2f}); billed: {actual}"

    scorer, inputs = predictor.scorer(row[FOLD].item()), predictor.inputs(row[FOLD].item(), row)
    shapley = Shapley(scorer)
    values = {name: value.item() for name, value in shapley.values(inputs).items()}
    yield "\nReasons, in log-odds. They add up to the score, and show associations, not causes."
    yield f"  {shapley.base:+.3f}  Every customer starts here, at {probability(np.array([shapley.base]))[0]:.1%}"
    words = translator(in_english(settings))
    for name in sorted(values, key=lambda name: -values[name]):
        reason = phrase(scorer.card, (row if name in row.columns else inputs)[name], words, model.cleaning).item()
        yield f"  {values[name]:+.3f}  {reason}"
    yield f"  {shapley.base + sum(values.values()):+.3f}  In all, which is {row[RISK].item():.1%}"


def _past_decisions(weeks: Sequence[WeekFolder], customer: str) -> Iterator[str]:
    key = pl.lit(id_keys(pl.Series([customer]))[0], pl.UInt64)
    for age, week in enumerate(reversed([week for week in weeks if week.scores.exists()])):
        if age < WEEKS_IN_FULL:
            found = pl.scan_parquet(week.scores, glob=False).filter(customer_id=customer)
        else:
            selected = pl.scan_parquet(week.selected, glob=False)
            found = selected.filter(pl.col(KEY) == key).select(decision=DECISION, risk=RISK)
        for row in found.collect().iter_rows(named=True):
            given = (
                f", {label} {row[name]:{form}}" for name, (label, form) in _FIGURES.items() if row.get(name) is not None
            )
            yield f"  {week.path.name}  {row['decision']:<15}  risk {row['risk']:.1%}{''.join(given)}"
