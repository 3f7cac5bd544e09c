"""Proposes the settings of a related table for `init`: which column names the customer, and which dates the event."""

import numpy as np
import polars as pl

from config.errors import InputError
from pipeline.core.arrays import Keys
from pipeline.core.ids import match_keys
from pipeline.features.profiling.kinds import CUSTOMER_WORDS, kind_of
from pipeline.features.related.matching import tidy
from pipeline.sources.dates import parse_dates
from pipeline.sources.names import find_column, quoted
from pipeline.sources.spelling import word_set, words_in
from pipeline.sources.table import Table

_SAMPLE_ROWS = 20_000
_LEAST_MATCHED = 0.02
_FEW_IDS = 5
_ONE_ROW_EACH = 0.9
_HAPPENED = word_set("created opened occurred happened submitted issued sent timestamp time event creacion apertura")
_WHEN = word_set("date day on at fecha dia data em")
_SET_LATER = word_set("closed resolved updated modified due end ended expires until cierre vencimiento")


def propose_related(table: Table, customers: pl.DataFrame) -> dict[str, str]:
    """The keys of its `[data.related.NAME]`. `customers` has their ids and then, if there are any, their accounts."""
    frames = (partition.read(table.columns).frame for partition in table.partitions)
    if (rows := next((frame for frame in frames if frame.height), None)) is None:
        raise InputError(f"{table.name} has a header but no rows. Export it again.")
    rows = rows.gather_every(1 + rows.height // _SAMPLE_ROWS)
    keys = {cells.name: _distinct_keys(cells) for cells in customers}
    scores = {
        (own, theirs): score
        for theirs, known in keys.items()
        for own in table.columns
        if (score := _likeness_to_id(rows[own], theirs, known))
    }
    if not scores:
        raise InputError(
            f"No column of {table.name} holds the customers' ids, which look like {customers.to_series().min()!r}. "
            f"Its columns are {quoted(table.columns)}. Export it with the id that the customers' table has, "
            "or name their account with --account."
        )
    own_id, matches = max(scores, key=scores.__getitem__)
    known = keys[matches]
    proposal = {} if find_column([own_id], matches) else {"id": own_id}
    proposal |= {} if matches == customers.columns[0] else {"matches": matches}

    dates = [name for name in table.columns if name != own_id and _holds_dates(rows[name])]
    ids = rows[own_id].drop_nulls()
    is_one_row_each = ids.is_unique().all() and len(table.partitions) == 1 and len(ids) >= _ONE_ROW_EACH * len(known)
    if dates and not is_one_row_each:
        proposal["date"] = max(dates, key=lambda name: _likeness_to_event_date(rows[name]))
    return proposal


def _likeness_to_id(cells: pl.Series, id_column: str, known: Keys) -> float:
    """0 if it holds no ids. Where those are small numbers, an amount matches too; so names have a say."""
    distinct = _distinct_keys(cells)
    share = float(np.isin(distinct, known).mean()) if len(distinct) >= _FEW_IDS else 0.0
    if share < _LEAST_MATCHED:
        return 0.0
    # A plain "id" may well be the event's own.
    is_namesake = find_column([cells.name], id_column) is not None
    weight = 2 if words_in(cells.name) != ["id"] else 0.5
    return share + weight * is_namesake + (not CUSTOMER_WORDS.isdisjoint(words_in(cells.name)))


def _distinct_keys(cells: pl.Series) -> Keys:
    ids = tidy(cells)
    return np.unique(match_keys(ids.filter(ids != "")))


def _holds_dates(cells: pl.Series) -> bool:
    """A name such as `paid_on` makes up for doubtful cells. Events that were joined would show the future."""
    if (_HAPPENED | _WHEN).isdisjoint(words_in(cells.name)):
        return kind_of(cells) == "date"
    return parse_dates(cells, "day-first").count() > cells.count() / 2 or kind_of(cells) == "date"


def _likeness_to_event_date(cells: pl.Series) -> tuple[bool, bool, int]:
    """A date that is set after the event, such as a ticket's closing, would hide the newest events."""
    words = set(words_in(cells.name))
    return not words & _SET_LATER, bool(words & _HAPPENED), cells.count()
