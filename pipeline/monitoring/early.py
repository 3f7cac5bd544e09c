"""The early warning: each recent week's leavers against that week's scores, long before the horizon.

A week is followed only until the next run, so the weeks share no leaver and their evidence adds up.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import accumulate

from pipeline.models.metrics import Z95
from pipeline.monitoring.auc import HOLD
from pipeline.monitoring.cohort import Cohort
from pipeline.monitoring.ranking import Promise, Ranking
from pipeline.monitoring.results import EarlyWarning
from pipeline.record import Alert, Estimate

WEEKS_SCANNED = 8

_MONTH_DAYS = 26
"""The level is judged over no less, since many businesses lose their customers on one day of the month."""
_FEWEST_LEAVERS = 30
_ERRORS_TO_ALERT = 3.0
_AUC_SLACK = 0.01
"""For hazards that are not constant over the horizon."""
_RISE, _FALL = 1.25, 0.6
_LEVEL_SLACK = 0.4
"""The share of either limit, on a log scale, that the evidence must rule out."""


@dataclass(frozen=True)
class Window:
    """The weeks from `start` to the newest."""

    start: date
    days: int
    weighted: Ranking
    uncalled: Ranking
    """Every uncalled customer once. Without heavy weights it shows a change sooner, though not its size."""

    @classmethod
    def of(cls, week: Cohort, horizon_days: int) -> "Window":
        risk, left, horizons = week.risk, week.left, week.days / horizon_days
        weighted, uncalled = (Ranking.of(risk, left, w, horizons) for w in (week.weights, week.weights.clip(0, 1)))
        return cls(week.as_of, week.days, weighted, uncalled)

    def __add__(self, older: "Window") -> "Window":
        return Window(
            older.start, self.days + older.days, self.weighted + older.weighted, self.uncalled + older.uncalled
        )


def warn_early(
    weeks: Sequence[Cohort], promise: Promise, horizon_days: int, max_drop: float, before: EarlyWarning
) -> EarlyWarning:
    """`weeks` were scored by the present model, and come oldest first."""
    windows = list(accumulate(Window.of(week, horizon_days) for week in reversed(weeks)))
    telling = [
        one for one in windows if max(one.uncalled.leavers.sum(), one.uncalled.foreseen.sum()) >= _FEWEST_LEAVERS
    ]
    if not telling:
        return EarlyWarning(note=f"It starts once about {_FEWEST_LEAVERS} uncalled customers have left.")
    ranked = [one for one in telling if one.uncalled.leavers.sum() >= _FEWEST_LEAVERS]
    ranking_since = _ranking_change(ranked, promise, max_drop, before.ranking_since)
    level_since = _level_change(telling, promise, before.level_since)
    shown = _month(telling, ranking_since or level_since)
    ranking, auc = shown.weighted, None
    if shown.uncalled.leavers.sum() >= _FEWEST_LEAVERS:
        value, reach = promise.auc - promise.drop(ranking), Z95 * ranking.auc_error
        auc = Estimate(value=min(value, 1), low=max(value - reach, 0), high=min(value + reach, 1))
    # On the square-root scale the interval stays open when nobody has left.
    middle, reach = math.sqrt(ranking.level), Z95 * ranking.level_error / 2
    return EarlyWarning(
        state="alert" if ranking_since or level_since else "ok",
        start=shown.start,
        end=weeks[-1].as_of + timedelta(weeks[-1].days),
        auc=auc,
        level=Estimate(value=ranking.level, low=max(middle - reach, 0) ** 2, high=(middle + reach) ** 2),
        ranking_since=ranking_since,
        level_since=level_since,
    )


def _month(windows: Sequence[Window], since: date | None) -> Window:
    """The last four weeks, or fewer if a change began within them."""
    return next((one for one in windows if one.days >= _MONTH_DAYS or (since and one.start <= since)), windows[-1])


def _ranking_change(windows: Sequence[Window], promise: Promise, max_drop: float, since: date | None) -> date | None:
    def evidence(window: Window) -> float:
        return max(
            (promise.drop(one) - _AUC_SLACK) / promise.drop_error(one) for one in (window.weighted, window.uncalled)
        )

    if since and windows:
        month = _month(windows, since)
        if promise.drop(month.weighted) > HOLD * max_drop or evidence(month) > HOLD * _ERRORS_TO_ALERT:
            return since
    dropped = [one for one in windows if promise.drop(one.weighted) > max_drop and evidence(one) >= _ERRORS_TO_ALERT]
    if not dropped or promise.drop(_month(windows, None).weighted) < max_drop / 4:
        return None
    return since or max(dropped, key=evidence).start


def _level_change(windows: Sequence[Window], promise: Promise, since: date | None) -> date | None:
    def size(window: Window) -> float:
        """1 at the limit, on either side."""
        change = math.log(max(window.weighted.level, 1e-3))
        return change / math.log(_RISE if change > 0 else _FALL)

    def evidence(window: Window) -> float:
        ranking = window.weighted
        tolerated = (_RISE if ranking.level > 1 else _FALL) ** _LEVEL_SLACK
        # A count's square root has the same error whatever its mean.
        beyond = 2 * abs(math.sqrt(ranking.level) - math.sqrt(tolerated)) * (size(window) > _LEVEL_SLACK)
        return beyond / math.hypot(ranking.level_error, promise.level_error)

    if size(_month(windows, None)) < HOLD and not (since and size(_month(windows, since)) >= HOLD):
        return None
    if since or any(one.days >= _MONTH_DAYS and size(one) > 1 and evidence(one) >= _ERRORS_TO_ALERT for one in windows):
        return since or max(windows, key=evidence).start
    return None


def early_alerts(early: EarlyWarning, baseline: float, advice: str) -> list[Alert]:
    messages = {}
    if early.ranking_since and (auc := early.auc):
        messages["ranking"] = (
            f"Since about {early.ranking_since}, different customers are leaving than the model expects. The "
            f"cancellations from {early.start} to {early.end} point to an AUC of {auc.value:.2f} (95% interval "
            f"{auc.low:.2f} to {auc.high:.2f}) against {baseline:.2f} at training, our calls allowed for. Look for a "
            "new offer by a rival, a price change or an outage."
        )
    if early.level_since and (level := early.level):
        meaning = (
            "The list is probably too short. Look for a cause that touches everybody."
            if level.value > 1
            else "The forecast gain is probably too high. Check that the cancellations feed is complete, that its ids "
            "match the snapshot's, and that the history held leavers in their true proportion."
        )
        messages["level"] = (
            f"Since about {early.level_since}, {'more' if level.value > 1 else 'fewer'} customers are leaving than the "
            f"model expects: {level.value:.2f} times as many from {early.start} to {early.end} (95% interval "
            f"{level.low:.2f} to {level.high:.2f}), our calls allowed for. {meaning}"
        )
    return [Alert(kind="early_warning", subject=name, message=f"{text} {advice}") for name, text in messages.items()]
