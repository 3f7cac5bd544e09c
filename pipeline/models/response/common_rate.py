"""Each offer's common save rate: a Bayesian update of the starting belief, with a change point.

Leavers are counted against those that the risks foresaw (a quasi-Poisson model with the risk as exposure):

    controls leave at    calibration × risk
    the called leave at  calibration × risk × (1 − save rate)

The calibration is believed to be near 1, so the many called customers say much even while the controls are few,
and the controls overrule that belief as they add up. The posterior is worked out on a grid.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl

from pipeline.core.arrays import Floats
from pipeline.core.columns import LEFT, OFFER, RISK
from pipeline.core.record import Estimate
from pipeline.models.response.experiment import EXPECTED, SELECTED_ON, TREATED, design_effect, freshness
from pipeline.models.response.model import OfferResponse

_RATES = np.linspace(-0.6, 1, 321)
_CALIBRATIONS = np.exp(0.15 * np.sinh(np.linspace(-2.8, 2.8, 81)))
"""From 0.3 to 3.4, and closest together near 1."""
_CALIBRATION_DOUBT = 0.1
"""Among the selected, risks from an ample history are taken to be right to within this share, 95 times in 100."""
_BELIEF_DOUBT = 0.5
"""The same for a starting belief, in points of save rate. It is often no more than a guess."""
_CHANCE_OF_INFORMED, _INFORMED_DOUBT = 1 / 3, 0.07
"""Or it comes from experience (a robust mixture prior), and then noise should not move the list away from it."""
_WEEKS_TO_CHANGE = np.array([1, 2, 3, 4, 6, 8, 10, 13, 16, 19, 22, 26, 32, 39, 52])
"""How long ago a change is looked for."""
_CHANGES_A_WEEK = 1 / 200
_DEGREES_OF_FREEDOM, _T95 = 4, 2.776
"""Beliefs follow Student's t, whose heavy tails let clear evidence overrule them."""


@dataclass(frozen=True)
class _Counts:
    """Of each row, faded and divided by the dispersion."""

    leavers: Floats
    expected: Floats


def common_rates(
    rows: pl.DataFrame, beliefs: Mapping[str, float], as_of: date, differences: Floats | None = None, caution: float = 1
) -> dict[str, OfferResponse]:
    """`differences` says by how much each row's own save rate lies above its offer's common one.

    `caution` multiplies the doubt about the risks.
    """
    counts, treated = _counts(rows, as_of), rows[TREATED].to_numpy()
    differences = np.zeros(rows.height) if differences is None else differences
    weeks_ago = (as_of - rows[SELECTED_ON]).dt.total_days().to_numpy() / 7
    given = {name: treated & (rows[OFFER] == name).to_numpy() for name in beliefs}
    joints = {
        name: _joint(_Counts(counts.leavers[at], counts.expected[at]), differences[at], weeks_ago[at], beliefs[name])
        for name, at in given.items()
        if at.any()
    }
    log_calibration = (
        _log_belief(np.log(_CALIBRATIONS), caution * _CALIBRATION_DOUBT)
        + np.log(np.gradient(np.log(_CALIBRATIONS)))
        + counts.leavers[~treated].sum() * np.log(_CALIBRATIONS)
        - counts.expected[~treated].sum() * _CALIBRATIONS
        + sum(log_evidence for _, log_evidence in joints.values())
    )
    calibration = np.exp(log_calibration - _log_sum(log_calibration))

    responses = {name: OfferResponse.assumed(belief) for name, belief in beliefs.items()}
    for name, (given_calibration, _) in joints.items():
        posterior = np.einsum("c,kcs->ks", calibration, given_calibration)
        responses[name] = OfferResponse(
            belief=beliefs[name],
            rate=_estimate(posterior.sum(axis=0)),
            evidence=float((rows[EXPECTED].to_numpy() * freshness(rows, as_of))[given[name]].sum()),
            changed_on=_change_date(posterior.sum(axis=1), as_of),
        )
    return responses


def _counts(rows: pl.DataFrame, as_of: date) -> _Counts:
    left, expected = rows[LEFT].to_numpy().astype(np.float64), rows[EXPECTED].to_numpy()
    fitted = expected * min(left.sum() / expected.sum(), 1) if rows.height else expected
    # Nobody leaves twice, so counts vary less than Poisson's where risks are high.
    binomial = 1 - fitted @ fitted / fitted.sum() if fitted.any() else 1.0
    # Leavers may not go at an even pace, so the first weeks after a call are trusted less than their numbers say.
    followed = np.minimum(expected / rows[RISK].to_numpy(), 1)
    weights = freshness(rows, as_of) * np.sqrt(followed) / (max(binomial, 0.1) * design_effect(rows, left - fitted))
    return _Counts(left * weights, expected * weights)


def _joint(counts: _Counts, differences: Floats, weeks_ago: Floats, belief: float) -> tuple[Floats, Floats]:
    """For each calibration: the posterior over when the rate changed and what it is now, and the log evidence.

    The last change point stands for no change at all. Of a changed rate, the starting belief is only a guess.
    """
    since = np.append(_WEEKS_TO_CHANGE[_WEEKS_TO_CHANGE < weeks_ago.max()], np.inf)
    chances = np.diff(since[:-1], prepend=0) * _CHANGES_A_WEEK
    log_chances = np.log(np.append(chances, 1 - chances.sum()))
    period = np.searchsorted(since, weeks_ago)
    leavers, expected, spared = (
        np.bincount(period, values, len(since))[:, None, None]
        for values in (counts.leavers, counts.expected, counts.expected * differences)
    )
    mean = _CALIBRATIONS[:, None] * np.maximum(expected * (1 - _RATES) - spared, 1e-3 * expected + 1e-12)
    after = np.cumsum(leavers * np.log(mean) - mean, axis=0)
    guessed, informed = (_log_belief(_RATES - belief, doubt) for doubt in (_BELIEF_DOUBT, _INFORMED_DOUBT))
    at_start = np.logaddexp(np.log(1 - _CHANCE_OF_INFORMED) + guessed, np.log(_CHANCE_OF_INFORMED) + informed)
    before = _log_sum(after[-1] - after + at_start, axis=2)
    now = np.where(np.isinf(since)[:, None, None], at_start, guessed)
    joint = log_chances[:, None, None] + before + after + now
    log_evidence = _log_sum(joint, axis=(0, 2))
    given_calibration = np.zeros((len(_WEEKS_TO_CHANGE) + 1, *joint.shape[1:]))
    given_calibration[[*range(len(since) - 1), -1]] = np.exp(joint - log_evidence)
    return given_calibration, log_evidence.ravel()


def _log_belief(distance: Floats, doubt: float) -> Floats:
    scaled = distance * _T95 / doubt
    log_density = -(_DEGREES_OF_FREEDOM + 1) / 2 * np.log1p(scaled**2 / _DEGREES_OF_FREEDOM)
    return log_density - _log_sum(log_density)


def _log_sum(logs: Floats, axis: int | tuple[int, int] = 0) -> Floats:
    """SciPy's logsumexp, whose import would take longer than the whole update."""
    most = logs.max(axis, keepdims=True)
    total: Floats = most + np.log(np.exp(logs - most).sum(axis, keepdims=True))
    return total


def _estimate(posterior: Floats) -> Estimate:
    """The median, which a small chance of a quite different rate does not move."""
    half_step = (_RATES[1] - _RATES[0]) / 2
    low, median, high = np.interp([0.025, 0.5, 0.975], np.cumsum(posterior), _RATES + half_step).round(4).clip(max=1)
    return Estimate(value=median, low=low, high=high)


def _change_date(chances: Floats, as_of: date) -> date | None:
    if chances[-1] > 0.05:
        return None
    return as_of - timedelta(weeks=int(_WEEKS_TO_CHANGE[chances[:-1].argmax()]))
