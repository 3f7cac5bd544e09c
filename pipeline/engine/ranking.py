"""Puts the partitions' calls in order, words their reasons, and writes the lists."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

from pipeline.core.columns import (
    ACCOUNT_ID,
    GAIN,
    ID,
    KEY,
    OFFER,
    RISK,
    SAVE_RATE,
    TEAM,
)
from pipeline.core.spreadsheets import write_csv
from pipeline.engine import frames
from pipeline.engine.frames import ORDER
from pipeline.engine.job import Job
from pipeline.policy.accounts import LINES

BAND_ROWS = 1_600_000
"""A longer list is sorted one band of gains at a time, which bounds memory."""
_KEPT_FOR_AGENTS = ("rank", "result", "week")
EVERYBODY = pl.lit(True)


def in_team(team: str | None) -> pl.Expr:
    return pl.col(TEAM).is_null() if team is None else pl.col(TEAM) == team


def write_calling_lists(job: Job, lists: Mapping[Path, pl.Expr], short: int) -> dict[Path, pl.DataFrame]:
    """Writes to each path the calls that it asks for, ranked by themselves. Returns the lists that are `short`."""
    wanted = job.spill.scan(frames.CALLS, job.indexes).filter(pl.any_horizontal(*lists.values()))
    lengths, kept = Counter[Path](), defaultdict[Path, list[pl.DataFrame]](list)
    for number, band in enumerate(_bands(wanted)):
        calls = wanted.filter(band).collect().sort(ORDER, KEY, descending=[True, False])
        worded = _worded(job, calls)
        for path, among in lists.items():
            own = worded.filter(calls.select(among).to_series()).with_row_index("rank", lengths[path] + 1)
            write_csv(path, [own], append=number > 0)
            lengths[path] += own.height
            kept[path] += [own] if lengths[path] <= short else []
    return {path: pl.concat(kept[path]) for path in lists if lengths[path] <= short}


def notices(job: Job, among: pl.Expr) -> pl.DataFrame:
    """The customers who have given notice."""
    rows = job.spill.scan(frames.NOTICES, job.indexes).filter(among).collect().sort(ID)
    first = rows.select(customer_id=ID, leaving_on=job.policy.withheld.leaving_on(rows[ID]))
    return _with_shown(job, first, rows, _team(job))


def _bands(calls: pl.LazyFrame) -> Iterator[pl.Expr]:
    """From the top of the list. There is one even if the list is empty."""
    places = np.sort(calls.select(ORDER).collect().to_series().to_numpy())
    count = len(places) // BAND_ROWS + 1
    edges = {float(places[len(places) * each // count]) for each in range(1, count)}
    for below, lowest in pairwise([np.inf, *sorted(edges, reverse=True), -np.inf]):
        yield pl.col(ORDER).is_between(lowest, below, closed="left")


def _worded(job: Job, calls: pl.DataFrame) -> pl.DataFrame:
    figures = calls.select(customer_id=ID, risk=pl.col(RISK).round(6), expected_gain=pl.col(GAIN).round(2))
    last = {"save_rate": pl.col(SAVE_RATE).round(4)} | _team(job)
    last |= {"offer": pl.col(OFFER).cast(pl.String)} if job.policy.names_offers else {}
    last |= {"lines": pl.col(LINES)} if job.policy.has_accounts else {}
    return _with_shown(job, figures.hstack(job.layout.word_reasons(job.layout.reasons, calls)), calls, last)


def _team(job: Job) -> dict[str, pl.Expr]:
    return {"team": pl.col(TEAM).cast(pl.String)} if job.layout.has_teams else {}


def _with_shown(job: Job, first: pl.DataFrame, rows: pl.DataFrame, last: dict[str, pl.Expr]) -> pl.DataFrame:
    """A shown column keeps its place even where its name is one of ours."""
    ours = {*_KEPT_FOR_AGENTS, "expected_bill", *first.columns, *last}
    ours |= {"account"} if job.policy.has_accounts else set()
    headers = {name: f"{name} (shown)" for name in job.layout.shown if name.lower() in ours} | {ACCOUNT_ID: "account"}
    shown = [rows[name].alias(headers.get(name, name)) for name in job.layout.shown]
    return first.hstack([*shown, *rows.select(**last)])
