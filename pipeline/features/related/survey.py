"""Looks at a table of events once before training: what its columns hold, and how its events arrive."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from config.errors import InputError
from pipeline.core.arrays import Codes
from pipeline.core.columns import LINE
from pipeline.features.profiling.kinds import kind_of
from pipeline.features.profiling.levels import MOST_LEVELS, learn_levels
from pipeline.features.profiling.protected import names_a_trait
from pipeline.features.related.definitions import Kind
from pipeline.features.related.events import EventTable, as_date, day_numbers
from pipeline.features.related.matching import NOBODY, Customers
from pipeline.features.schema import OTHER
from pipeline.sources.names import find_column
from pipeline.sources.numbers import parse_numbers, shown_mark
from pipeline.sources.spelling import word_set, words_in

_CUSTOMER, _FILE = "__customer", "__file"
_SAMPLE_EVENTS, _CELLS_PROFILED = 200_000, 20_000
"""The first is large enough to hold a rare kind of event, which may well be the telling one."""
_MOST_KINDS, _MOST_NUMBERS = 40, 12
_FEWEST_CUSTOMERS = 10
"""A value that fewer customers share teaches nothing, and may be about one person."""
_DIGITS_KEPT = 6
_MOST_REPEATED = 0.3
_CODE_WORDS = word_set("id type kind code status category tipo codigo estado")
"""Numbers under such a name stand for kinds of event."""


@dataclass(frozen=True)
class Survey:
    arrivals: Codes
    """The number of events on each day, the last day first."""
    steps: dict[str, float]
    """For each column of numbers."""
    kinds: list[Kind]
    """The commonest first."""


def survey(events: EventTable, customers: Customers, first: int, last: int) -> Survey:
    """The sample is every event of the first customers by key, so the order of the rows does not matter."""
    names = [name for name in events.table.columns if not find_column([events.id, events.date, *events.ignored], name)]
    arrivals, sample = np.zeros(last - first + 1, np.intp), pl.DataFrame()
    for counts, rows in events.each_partition(partial(_look, events, customers, names, first, last)):
        arrivals += counts
        if sample.height > _SAMPLE_EVENTS:
            rows = rows.filter(pl.col(_CUSTOMER) <= sample[_CUSTOMER].max())
        sample = _first_customers(
            pl.concat([sample, rows.with_columns(_as_text(rows[name]) for name in names)], how="diagonal")
        )
    _check(events, sample, arrivals, last)

    sample = sample.sort(_CUSTOMER, events.date, *names)
    holds = {name: _holds(sample[name]) for name in names if not _is_protected(sample[name])}
    numbers = [name for name in names if holds.get(name) == "number"]
    kinds = Counter(
        {kind: count for name in names if holds.get(name) == "category" for kind, count in _kinds(sample, name)}
    )
    most_numbers = len(numbers) if events.is_snapshots else _MOST_NUMBERS
    steps = {name: _step(sample[name]) for name in numbers[:most_numbers]}
    return Survey(
        arrivals, steps, [kind for kind, _ in kinds.most_common(None if events.is_snapshots else _MOST_KINDS)]
    )


def _look(
    events: EventTable, customers: Customers, names: list[str], first: int, last: int, place: int
) -> tuple[Codes, pl.DataFrame]:
    frame = events.read(place, first, last, names)
    counts = np.bincount(last - day_numbers(frame[events.date]), minlength=last - first + 1)
    frame = frame.with_columns(pl.Series(_CUSTOMER, customers.find(frame[events.id])))
    rows = frame.filter(pl.col(_CUSTOMER) != NOBODY).drop(LINE, events.id)
    return counts, rows.with_columns(pl.lit(events.table.partitions[place].file).alias(_FILE))


def _as_text(cells: pl.Series) -> pl.Series:
    text = cells.cast(pl.String)
    return text.str.strip_suffix(".0") if cells.dtype.is_float() else text


def _first_customers(rows: pl.DataFrame) -> pl.DataFrame:
    if rows.height <= _SAMPLE_EVENTS:
        return rows
    last_customer = np.partition(rows[_CUSTOMER].to_numpy(), _SAMPLE_EVENTS)[_SAMPLE_EVENTS]
    return rows.filter(pl.col(_CUSTOMER) <= last_customer)


def _check(events: EventTable, sample: pl.DataFrame, arrivals: Codes, last: int) -> None:
    setting = f"data.related.{events.name}"
    if not arrivals.any():
        raise InputError(
            f"{events.table.name} has no event to learn from: no date in {events.date!r} falls in the period of the "
            f"history, up to {as_date(last)}. Check {setting}.date, or export earlier events too."
        )
    if sample.is_empty():
        raise InputError(
            f"No id in the column {events.id!r} of {events.table.name} belongs to a customer. "
            f"Check {setting}.id, and that both exports spell their ids alike."
        )
    if not events.is_snapshots and _files_overlap(sample):
        raise InputError(
            f"The files of {events.table.name} overlap: the same events stand in several of them, and would "
            f"count twice. Let {setting}.path match only files that hold each event once."
        )


def _files_overlap(sample: pl.DataFrame) -> bool:
    """Events that merely look alike would not come equally often in each of their files."""
    alike = sample.group_by(pl.exclude(_FILE)).agg(pl.col(_FILE).n_unique(), pl.len().alias(LINE))
    repeated = alike.filter(pl.col(_FILE) > 1)
    is_common = repeated[LINE].sum() > _MOST_REPEATED * sample.height
    return is_common and (repeated[LINE] % repeated[_FILE] == 0).all()


def _holds(cells: pl.Series) -> str:
    kind = kind_of(cells.gather_every(1 + len(cells) // _CELLS_PROFILED))
    is_coded = kind == "number" and not _CODE_WORDS.isdisjoint(words_in(cells.name))
    return "category" if (is_coded or kind == "constant") and 1 < cells.n_unique() <= MOST_LEVELS else kind


def _is_protected(cells: pl.Series) -> bool:
    levels = cells.drop_nulls().unique()
    return names_a_trait(cells.name, levels.to_list() if len(levels) <= MOST_LEVELS else None)


def _kinds(sample: pl.DataFrame, column: str) -> list[tuple[Kind, int]]:
    cells = sample[column].str.strip_chars()
    found = []
    for level in learn_levels(cells).levels:
        owners = sample[_CUSTOMER].filter(cells == level)
        if level != OTHER and owners.n_unique() >= _FEWEST_CUSTOMERS:
            found.append((Kind(column=column, value=level), len(owners)))
    return found


def _step(cells: pl.Series) -> float:
    cells = cells.drop_nulls().head(_CELLS_PROFILED)
    sizes = parse_numbers(cells, shown_mark(cells) or ".").abs()
    usual = sizes.filter(sizes > 0).quantile(0.9)
    return 10.0 ** (math.floor(math.log10(usual or 1)) - _DIGITS_KEPT + 1)
