"""The AUC check, on cohorts whose outcomes are all in."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from pipeline.core.messages import Alert, Message, alert, message
from pipeline.core.metrics import CalibrationBin, auc, auc_estimate, calibration_bins
from pipeline.models.facts import ModelFacts
from pipeline.models.fitting.clusters import clusters
from pipeline.monitoring.cohort import Cohort
from pipeline.monitoring.findings import TREND_WEEKS, AucCheck, AucPoint, State
from pipeline.monitoring.ranking import Ranking, TrainingBaseline

FEWEST_OF_A_KIND = 20
HOLD = 0.7
"""An alert lasts until its figure is back within this share of the limit, so that noise does not toggle it."""

_ERRORS_TO_ALERT = 2.7


@dataclass(frozen=True)
class Measured:
    point: AucPoint
    calibration: tuple[CalibrationBin, ...]


def measure(cohort: Cohort, model: ModelFacts, baseline: TrainingBaseline, *, inputs_moved: bool) -> Measured | None:
    """None with too few leavers or stayers. A narrower mix of customers excuses a drop, unless `inputs_moved`."""
    if min(cohort.leavers, cohort.stayers) < FEWEST_OF_A_KIND:
        return None
    risk, left = cohort.risk, cohort.left
    weights = np.ones(len(risk)) if cohort.biased else cohort.weights
    predicted, observed = (float(np.average(figure, weights=weights)) for figure in (risk, left))
    # Fewer leavers than foreseen may mean labels that cover less than the horizon, and so a lower AUC.
    ranking = Ranking.of(risk, left, weights, min(observed / predicted, 1.0), cohort.design_effect)
    owed = baseline.auc if inputs_moved else min(baseline.auc, baseline.expected_auc(ranking) - ranking.timing_doubt)
    estimate = auc_estimate(risk, left, weights, clusters(cohort.frame) if cohort.design_effect > 1 else None)
    point = AucPoint(
        as_of=cohort.as_of,
        baseline=baseline.auc,
        current=estimate.value,
        low=estimate.low,
        high=estimate.high,
        model=model.id,
        plain=auc(risk, left),
        errors_short=(owed - estimate.value) / max(math.hypot(ranking.auc_error, baseline.auc_error), 1e-6),
        biased=cohort.biased,
        leavers=int(left.sum()),
        predicted_churn=predicted,
        observed_churn=observed,
    )
    return Measured(point, calibration_bins(risk, left, weights))


def are_outcomes(labelled: Cohort) -> bool:
    """Labels with under a third of the leavers foreseen mark who has just left, not who left within the horizon."""
    return bool(labelled.left @ labelled.weights >= labelled.risk @ labelled.weights / 3)


def check_auc(
    fresh: list[Measured], before: AucCheck | None, model: ModelFacts, max_drop: float, oldest: date
) -> AucCheck:
    """Judges the newest cohort that the present model scored, from `oldest` on. The trend keeps the others too."""
    points = {point.as_of: point for point in [*(before.trend if before else ()), *(one.point for one in fresh)]}
    trend = tuple(points[day] for day in sorted(points))[-TREND_WEEKS:]
    own = [point for point in trend if point.model == model.id and point.as_of >= oldest]
    if not own:
        return AucCheck(state="waiting", baseline=model.baseline.value, trend=trend)
    point = own[-1]
    since = before.since if before and before.baseline == point.baseline else None
    state = _state(point, max_drop, HOLD if since else 1.0)
    bins = next((one.calibration for one in fresh if one.point is point), before.calibration if before else ())
    return AucCheck(
        state=state,
        baseline=point.baseline,
        current=point.current,
        low=point.low,
        high=point.high,
        why=(message("auc.biased"),) if point.biased else (),
        trend=trend,
        since=(since or point.as_of) if state == "alert" else None,
        calibration=bins,
    )


def _state(point: AucPoint, max_drop: float, ease: float) -> State:
    if point.baseline - point.current <= max_drop * ease:
        return "ok"
    return "alert" if point.errors_short >= _ERRORS_TO_ALERT * ease and not point.biased else "watch"


def auc_alert(check: AucCheck, advice: Sequence[Message]) -> Alert | None:
    if check.state != "alert":
        return None
    drop = message(
        "auc.drop", value=check.current, low=check.low, high=check.high, baseline=check.baseline, since=check.since
    )
    return alert("auc_drop", "ranking", drop, *advice)
