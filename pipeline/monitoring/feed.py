"""The cancellations feed: what it says about a customer, and whether it is still alive."""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

import numpy as np
import polars as pl

from pipeline.core.columns import DATE, KEY, LEFT
from pipeline.core.messages import Alert, alert, message
from pipeline.policy.departures import LAST_DAY, LONG_AGO
from pipeline.policy.ledger import SEEN_ON, is_among

FEED = pl.Schema({KEY: pl.UInt64, DATE: pl.Date})
UNMATCHED = "cancellation ids"
"""The subject of the alert on a feed that speaks of other customers."""

_USUAL_DELAY_DAYS = 6
_SHORTEST_STOP_DAYS = 11
LEAVERS_MISSED = 9
"""Chance alone gives none where so many are due once in 8,000 weeks."""


def among(frame: pl.DataFrame, keys: pl.Series) -> pl.DataFrame:
    """The rows with one of these keys."""
    return frame.filter(is_among(frame, keys.to_frame(KEY), KEY))


@dataclass(frozen=True)
class Feed:
    left: pl.DataFrame
    """KEY and DATE. The ledger's feed also has LAST_DAY and SEEN_ON."""

    @cached_property
    def reach(self) -> date:
        """Nobody is known to have stayed beyond the newest cancellation."""
        newest = self.left[DATE].max()
        return newest if isinstance(newest, date) else date.min

    @cached_property
    def begins(self) -> date:
        """The day of the oldest cancellation."""
        oldest = self.left[DATE].filter(self.left[DATE] > LONG_AGO).min()
        return oldest if isinstance(oldest, date) else date.max

    def about(self, keys: pl.Series) -> Feed:
        return Feed(among(self.left, keys))

    def outcomes(self, customers: pl.DataFrame, start: date, end: date) -> pl.DataFrame:
        """Sets LEFT for the days after `start` up to `end`. Those who had gone already, reported late, drop out."""
        theirs = self.about(customers[KEY]).left
        if LAST_DAY in theirs.columns:
            # Whoever was known to have left by then, and was a customer all the same, had come back.
            theirs = theirs.filter(pl.max_horizontal(LAST_DAY, SEEN_ON) > start)
        first = theirs.group_by(KEY).agg(pl.col(DATE).min())
        day = pl.col(DATE).fill_null(date.max)
        dated = customers.join(first, on=KEY, how="left", maintain_order="left")
        return dated.filter(day > start).with_columns((day <= end).alias(LEFT)).drop(DATE)

    def stopped(self, as_of: date, reach_before: date | None, began: date, daily_leavers: float) -> Alert | None:
        """A silence that neither the feed's own rhythm, a delay nor chance explains.

        A feed with no rows is judged from the day the job `began`, by the `daily_leavers` that the model expects.
        """
        last, rhythm = began, 1.0
        if self.left.height:
            last = self.reach
            if reach_before and last > reach_before:
                return None
            dates = self.left[DATE].filter(self.left[DATE] > last - timedelta(180))
            days = np.sort(dates.unique().to_physical().to_numpy())
            rhythm = float(np.median(np.diff(days))) if len(days) > 1 else 31.0
            daily_leavers = len(dates) / (float(days[-1] - days[0]) + rhythm)
        silence = (as_of - last).days
        overdue = silence >= max(_SHORTEST_STOP_DAYS, rhythm + _USUAL_DELAY_DAYS)
        if not overdue or daily_leavers * (silence - _USUAL_DELAY_DAYS) < LEAVERS_MISSED:
            return None
        stopped = message("feed.stopped", last=last, expected=daily_leavers * silence, days=silence)
        return alert("feed_stopped", "cancellations", stopped)
