"""Finds columns that know the outcome, and would be blank or different for a customer who has yet to leave.

An honest signal, however strong, leaves some stayers among its worst cases. A leak does not.
"""

import math
import re
from typing import NamedTuple

import numpy as np
import polars as pl

from pipeline.core.arrays import Codes, Flags, Floats
from pipeline.core.metrics import auc, auc_estimate
from pipeline.features.labels import says_left
from pipeline.sources.spelling import words_in

COPY_AUC = 0.93
"""For a split in two: the label itself, with up to one row in twenty out of step."""
PERFECT_AUC = 0.98
SCORE_AUC = 0.9
PURITY = 0.97
FEW_VALUES = 12
LEAST_OF_EACH = 10
"""Leavers and stayers, for a test of a number."""
TIMES_FOR_PRESENCE, TIMES_FOR_UNUSUAL, TIMES_FOR_CHOSEN = 15, 50, 150
"""How many times as often leavers must show a sign. The more the data chose the sign, the higher the bar."""
LEAST_EXPOSED = 0.25
"""The share of leavers that a sign must mark."""
MOST_CHANCE = 1e-5
"""That as many customers, drawn at random, would all have left."""
LEAST_LEAVERS_EXPECTED, NEXT_TO_NONE = 20, 0.005
LEAVERS_A_GROUP = 5
SCALE_REACHED = 0.35, 0.85
"""A score's lowest values lie below the first share of its scale, and its highest above the second."""
CALIBRATED_AUC, CALIBRATED_ROWS = 0.7, 1000
CHURN_SCORE_AUC, FORECAST_AUC = 0.6, 0.8

_FORECAST = re.compile(
    r"propens.*|predic.*|pred|prob|proba|probabili.*|likelihood|forecast|model.?|classifier|wahrsch.*"
)
_SCORE = re.compile(r"scor.*|risk|riesgo|risco|risque|risiko|puntaje|puntuacion|decile?|rank")


class Leak(NamedTuple):
    reason: str
    auc: float | None = None
    other: str | None = None


def churn_leak(values: pl.Series, left: Flags) -> Leak | None:
    """Why a clean column of labelled rows cannot be trusted, if it cannot."""
    if reason := presence_leak(values.is_not_null().to_numpy(), left):
        return reason
    groups = values.to_physical().rank("dense").fill_null(0).to_numpy().astype(np.intp)
    if values.dtype.is_numeric() and values.n_unique() > FEW_VALUES:
        reason = _number_leak(values, left)
    else:
        reason = _group_leak(values.name, groups, left)
    return reason or _leavers_values(groups, left, is_number=values.dtype.is_numeric())


def presence_leak(filled: Flags, left: Flags) -> Leak | None:
    if only_leavers(filled, left, TIMES_FOR_PRESENCE):
        return Leak("filled_for_leavers")
    if only_leavers(~filled, left, TIMES_FOR_PRESENCE) and (~filled)[left].mean() >= LEAST_EXPOSED:
        return Leak("blank_for_leavers")
    if sure_auc(filled, left) >= COPY_AUC:
        return Leak("presence_tells")
    by_chance = filled.sum() * left.mean()
    if filled[~left].mean() >= 0.5 and by_chance >= LEAST_LEAVERS_EXPECTED and filled[left].mean() <= NEXT_TO_NONE:
        return Leak("filled_for_stayers")
    return None


def only_leavers(members: Flags, left: Flags, times: float) -> bool:
    """Nearly all members left, and leavers are members `times` as often as stayers, even were there one more."""
    leavers, stayers = int((members & left).sum()), int((members & ~left).sum())
    is_pure = leavers >= PURITY * (leavers + stayers) and leavers / left.sum() >= times * (stayers + 1) / (~left).sum()
    return bool(is_pure and left.mean() ** leavers < MOST_CHANCE)


def _group_leak(name: str, groups: Codes, left: Flags) -> Leak | None:
    rates = (np.bincount(groups, left) / np.maximum(np.bincount(groups), 1))[groups]
    # Many small groups fit any label by chance.
    if groups.max() > max(FEW_VALUES, left.sum() / LEAVERS_A_GROUP):
        return None
    if sure_auc(rates > left.mean(), left) >= COPY_AUC or sure_auc(rates, left) >= PERFECT_AUC:
        return Leak("outcome_copy")
    return _named_score(name, auc(rates, left))


def sure_auc(values: Floats | Flags, left: Flags) -> float:
    """The AUC in either direction, less about one standard error, so that a small history loses no honest column."""
    found = auc_estimate(values.astype(np.float64), left)
    return max(found.value + found.low, 2 - found.value - found.high) / 2


def _leavers_values(groups: Codes, left: Flags, *, is_number: bool) -> Leak | None:
    """Such as a win-back flag, a refund that is 0 for stayers, a status "closed", or a bill of 0."""
    stayers, leavers = (np.bincount(groups[rows], minlength=groups.max() + 1) for rows in (~left, left))
    if only_leavers((groups != stayers.argmax()) & (groups > 0), left, TIMES_FOR_UNUSUAL):
        return Leak("only_leavers_differ")
    theirs = leavers >= PURITY * (leavers + stayers)
    # The far end of a strong honest number is all leavers too, but is spread over many values.
    theirs &= leavers >= (LEAST_EXPOSED * left.sum() if is_number else 1)
    if leavers[theirs].sum() >= LEAST_EXPOSED * left.sum() and only_leavers(theirs[groups], left, TIMES_FOR_CHOSEN):
        return Leak("leavers_values")
    return None


def _number_leak(values: pl.Series, left: Flags) -> Leak | None:
    known = values.is_not_null().to_numpy()
    numbers, outcomes = values.to_numpy()[known], left[known]
    if min(outcomes.sum(), (~outcomes).sum()) < LEAST_OF_EACH:
        return None
    strength = 0.5 + abs(auc(numbers, outcomes) - 0.5)
    surely = sure_auc(numbers, outcomes)
    if surely >= PERFECT_AUC:
        return Leak("near_perfect", strength)
    scale = next((top for top in (1, 100, 1000) if numbers.min() >= 0 and numbers.max() <= top), None)
    low, high = SCALE_REACHED
    spans_scale = scale is not None and numbers.min() <= low * scale and np.quantile(numbers, 0.99) >= high * scale
    if (spans_scale and surely >= SCORE_AUC) or (scale and _is_calibrated(numbers / scale, outcomes, strength)):
        return Leak("another_score", strength)
    return _named_score(values.name, strength)


def _is_calibrated(chances: Floats, left: Flags, strength: float) -> bool:
    """No measurement happens to equal the chance of leaving, from its low values to its high ones."""
    if strength < CALIBRATED_AUC or len(left) < CALIBRATED_ROWS:
        return False
    fifths = np.array_split(np.argsort(chances, kind="stable"), 5)
    return all(
        abs(chances[rows].mean() - left[rows].mean()) <= NEXT_TO_NONE + 3 * math.sqrt(left[rows].var() / len(rows))
        for rows in fifths
    )


def _named_score(name: str, strength: float) -> Leak | None:
    """The more plainly a name speaks of a forecast, the less the data must show."""
    words = words_in(name)
    forecast, score = any(map(_FORECAST.fullmatch, words)), any(map(_SCORE.fullmatch, words))
    of_leaving = says_left(name) or "retention" in words
    if of_leaving and (forecast or score):
        needed = CHURN_SCORE_AUC
    else:
        needed = FORECAST_AUC if forecast else SCORE_AUC if score else 1
    return Leak("another_score", strength) if strength >= needed else None


def logarithms(values: Floats) -> Floats:
    """NaN where there is none."""
    return np.log(np.where(values > 0, values, np.nan))
