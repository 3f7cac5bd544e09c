"""Which past dates and customers the events cover well enough to learn from."""

from collections.abc import Sequence
from datetime import date, timedelta

import numpy as np
import polars as pl

from config.errors import InputError
from pipeline.core.arrays import Codes
from pipeline.core.columns import LEFT
from pipeline.features.related.events import EventTable, day_number, day_numbers
from pipeline.features.related.feeds import days_covered, silence

_LONGEST_WARM_UP = 180
_FEWEST_EXPECTED = 30
_LEAST_REACH = {True: 0.1, False: 0.5}
"""How few leavers may have recent events, against stayers, where the history is dated and where it is not."""


def period_covered(events: EventTable, as_of: date) -> tuple[date, date]:
    """The days of the first and the last event up to `as_of`. Both are `as_of` if there is none."""
    last = day_number(as_of)

    def count(place: int) -> Codes:
        frame = events.read(place, 1, last, with_ids=False)
        return np.bincount(last - day_numbers(frame[events.date]), minlength=last)

    arrivals = sum(events.each_partition(count), np.zeros(last, np.intp))
    if not arrivals.any():
        return as_of, as_of
    return as_of - timedelta(days_covered(arrivals) - 1), as_of - timedelta(silence(arrivals))


def first_training_day(periods: Sequence[tuple[date, date]], horizon_days: int) -> date:
    """Windows need some past to look at. A table that began only lately does not shorten the history for the others."""
    firsts, last = [first for first, _ in periods], max(last for _, last in periods) - timedelta(horizon_days)
    first = max((day for day in firsts if (last - day).days >= 2 * horizon_days), default=min(firsts))
    return first + timedelta(min(_LONGEST_WARM_UP, max((last - first).days // 4, 0)))


def check_leavers_covered(events: EventTable, recent_counts: pl.Series, rows: pl.DataFrame, is_dated: bool) -> None:
    """If leavers' events are missing from the export, having none would seem to foretell leaving."""
    leavers, stayers = ((recent_counts > 0).filter(rows[LEFT] == outcome) for outcome in (True, False))
    expected = len(leavers) * int(stayers.sum()) / max(len(stayers), 1)
    if expected < _FEWEST_EXPECTED or leavers.sum() >= _LEAST_REACH[is_dated] * expected:
        return
    remedy = (
        "Export the events of former customers too."
        if is_dated
        else "They may have left earlier than one horizon ago. Say when, with columns.ended or data.cancellations."
    )
    raise InputError(
        f"{events.table.name} has hardly any recent events for the customers who left, even before they are taken to "
        f"have left, so it would give the outcome away. {remedy}"
    )
