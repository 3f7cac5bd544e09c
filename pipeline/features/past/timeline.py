"""On which past days customers are looked at, and what tells whether they then left."""

import math
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

import polars as pl

from config.errors import InputError
from config.settings import Settings

Shape = Literal["labelled", "subscriptions", "snapshots"]

MOST_DAYS = 24
LOOKS_A_HORIZON = 4
"""Where inputs change from week to week, customers are looked at this often within one horizon."""
LONGEST_LOOK_BACK = timedelta(days=730)
"""Before the last day whose outcomes are known. Older customers belong to another business."""


class TooLittleHistoryError(InputError):
    pass


@dataclass(frozen=True)
class Calendar:
    as_of: date
    today: date
    """Later than `as_of` in a backtest. No export can know what comes after it."""
    horizon_days: int
    has_events: bool = False
    not_before: date | None = None
    """The day from which related events are on record."""

    @classmethod
    def of(cls, settings: Settings, as_of: date) -> Calendar:
        return cls(as_of, max(as_of, settings.today()), settings.model.horizon_days)

    @property
    def horizon(self) -> timedelta:
        return timedelta(self.horizon_days)

    @property
    def step_days(self) -> int:
        """The least distance between two looks at a customer."""
        return max(self.horizon_days // LOOKS_A_HORIZON, 1)

    def spread(self, first: date, last: date) -> list[date]:
        """Evenly spaced days that end with `last`. Unchanging inputs gain nothing from horizons that overlap."""
        first = max(first, last - LONGEST_LOOK_BACK, min(self.not_before or first, last - timedelta(self.step_days)))
        span = (last - first).days
        steps = math.ceil(span / self.step_days) if self.has_events else round(span / self.horizon_days)
        steps = min(steps, MOST_DAYS - 1)
        return [last - timedelta(span * step // max(steps, 1)) for step in range(steps, -1, -1)]

    def recent(self, days: list[date]) -> list[date]:
        """Of a panel's days, oldest first, those that are neither too old nor from before the events."""
        days = [day for day in days if day >= days[-1] - LONGEST_LOOK_BACK]
        return [day for day in days[:-2] if day >= (self.not_before or day)] + days[-2:]


@dataclass(frozen=True)
class Timeline:
    shape: Shape
    days: list[date]
    followed_days: int
    """For how long each row is followed: the horizon, unless the record of leavers is a little shorter."""
    departures: pl.DataFrame | None = None
    """KEY and ENDED. Without them, the label column says who left."""
    period_known: bool = True
    """Whether the data show that an outcome covers the horizon."""
