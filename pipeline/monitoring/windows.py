"""Recent weeks as evidence. Each is followed only until the next run, so they share no leaver and add up."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from pipeline.monitoring.cohort import Cohort
from pipeline.monitoring.findings import WeekDrop
from pipeline.monitoring.ranking import Ranking, TrainingBaseline

MONTH_DAYS = 26

_TEMPER = 0.4
_SHORT_TERM_DOUBT = 0.015
"""Fresh scores may rank the coming week better than they rank the whole horizon, by about this much."""


@dataclass(frozen=True)
class Window:
    """One week from `start`, or several in a row."""

    start: date
    days: int
    leavers: int
    """Uncalled ones, each counted once."""
    weighted: Ranking
    tempered: Ranking
    """With the controls' weights damped. It is as fair a test and a sharper one, but misjudges a change's size."""

    @classmethod
    def of(cls, week: Cohort, horizon_days: int) -> Window:
        risk, left, horizons = week.risk, week.left, week.days / horizon_days
        weighted, tempered = (
            Ranking.of(risk, left, w, horizons, week.design_effect) for w in (week.weights, week.weights**_TEMPER)
        )
        return cls(week.as_of, week.days, week.leavers, weighted, tempered)

    def __add__(self, older: Window) -> Window:
        days, leavers = self.days + older.days, self.leavers + older.leavers
        return Window(older.start, days, leavers, self.weighted + older.weighted, self.tempered + older.tempered)


def last_month(windows: Sequence[Window], since: date | None = None) -> Sequence[Window]:
    """Of ever longer windows, those up to four weeks, or up to the one in which a change began if that is shorter."""
    ends = (at for at, one in enumerate(windows, 1) if one.days >= MONTH_DAYS or (since and one.start <= since))
    return windows[: next(ends, None)]


@dataclass(frozen=True)
class RankingJudge:
    """Judges a window's ranking by the model's training and by its own record in the weeks before."""

    baseline: TrainingBaseline
    record: Sequence[WeekDrop]

    def drop(self, window: Window) -> float:
        return self.baseline.drop(window.weighted) - self._usual_drop(window)[0]

    def evidence(self, window: Window) -> float:
        """The drop in standard errors."""
        usual, error = self._usual_drop(window)
        return (self.baseline.drop(window.tempered) - usual) / max(math.hypot(window.tempered.auc_error, error), 1e-6)

    def _usual_drop(self, window: Window) -> tuple[float, float]:
        """What a sound model shows, and its error. A poor record excuses little, or a slow decay would hide itself."""
        doubt, error = window.tempered.timing_doubt, self.baseline.auc_error
        known = [(doubt, math.hypot(error, _SHORT_TERM_DOUBT))]
        known += [(week.drop, week.error) for week in self.record if week.start < window.start]
        precision = sum(error**-2 for _, error in known)
        usual = sum(drop / error**2 for drop, error in known) / precision
        return min(usual, doubt + error), min(precision**-0.5, error)
