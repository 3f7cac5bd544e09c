"""Finds columns that know the outcome, and would be blank or different for a customer who has yet to leave.

An honest signal, however strong, leaves some stayers among its worst cases. A leak does not.
"""

import math
import re

import numpy as np
import polars as pl

from pipeline.arrays import Codes, Flags, Floats
from pipeline.models.metrics import auc
from pipeline.snapshot.labels import says_left
from pipeline.snapshot.spelling import words_in

COPY_AUC = 0.94
"""For a few distinct values: the label itself, with up to one row in twenty out of step."""
NUMBER_COPY_AUC = 0.98
SCORE_AUC = 0.9
PURITY = 0.97
FEW_VALUES = 12

_FORECAST = re.compile(
    r"propens.*|predic.*|pred|prob|proba|probabili.*|likelihood|forecast|model.?|classifier|wahrsch.*"
)
_SCORE = re.compile(r"scor.*|risk|riesgo|risco|risque|risiko|puntaje|puntuacion|decile?|rank")


def churn_leak(values: pl.Series, left: Flags) -> str | None:
    """Why a clean column of labelled rows cannot be trusted, if it cannot."""
    if reason := presence_leak(values.is_not_null().to_numpy(), left):
        return reason
    groups = values.to_physical().rank("dense").fill_null(0).to_numpy().astype(np.intp)
    if values.dtype.is_numeric() and values.n_unique() > FEW_VALUES:
        reason = _number_leak(values, left)
    else:
        rates = np.bincount(groups, left) / np.maximum(np.bincount(groups), 1)
        strength = auc(rates[groups], left)
        # Many small groups fit any label by chance.
        is_copy = strength >= COPY_AUC and values.n_unique() <= max(FEW_VALUES, left.sum() / 5)
        reason = "it is a copy of the outcome" if is_copy else _named_score(values.name, strength)
    return reason or _leavers_values(groups, left, is_number=values.dtype.is_numeric())


def presence_leak(filled: Flags, left: Flags) -> str | None:
    if _only_leavers(filled, left):
        return "it is filled in only for customers who left"
    if _only_leavers(~filled, left) and (~filled)[left].mean() >= 0.25:
        return "it is blank only for customers who left"
    by_chance = filled.sum() * left.mean()
    if filled[~left].mean() >= 0.5 and by_chance >= 20 and filled[left].mean() <= 0.005:
        return "it is filled in only for customers who stayed"
    return None


def _only_leavers(members: Flags, left: Flags) -> bool:
    """Nearly all of them left, far beyond what the churn rate or chance would give."""
    leavers, stayers = int((members & left).sum()), int((members & ~left).sum())
    is_pure = leavers >= PURITY * (leavers + stayers) and leavers / left.sum() >= 50 * stayers / (~left).sum()
    return bool(is_pure and leavers * math.log10(left.mean()) < -5)


def _leavers_values(groups: Codes, left: Flags, *, is_number: bool) -> str | None:
    """Such as a win-back flag, a refund that is 0 for stayers, a status "closed", or a bill of 0."""
    stayers, leavers = (np.bincount(groups[rows], minlength=groups.max() + 1) for rows in (~left, left))
    if _only_leavers((groups != stayers.argmax()) & (groups > 0), left):
        return "only customers who left differ from its usual value"
    theirs = leavers >= PURITY * (leavers + stayers)
    # The far end of a strong honest number is all leavers too, but is spread over many values.
    theirs &= leavers >= (0.25 * left.sum() if is_number else 1)
    if leavers[theirs].sum() >= 0.25 * left.sum() and _only_leavers(theirs[groups], left):
        return "some of its values occur only for customers who left"
    return None


def _number_leak(values: pl.Series, left: Flags) -> str | None:
    known = values.is_not_null().to_numpy()
    numbers, outcomes = values.to_numpy()[known], left[known]
    if min(outcomes.sum(), (~outcomes).sum()) < 10:
        return None
    strength = 0.5 + abs(auc(numbers, outcomes) - 0.5)
    if strength >= NUMBER_COPY_AUC:
        return f"it tells who left almost perfectly (AUC {strength:.2f})"
    scale = next((top for top in (1, 100, 1000) if numbers.min() >= 0 and numbers.max() <= top), None)
    spans_scale = scale is not None and numbers.min() <= 0.35 * scale and np.quantile(numbers, 0.99) >= 0.85 * scale
    if (spans_scale and strength >= SCORE_AUC) or (scale and _is_calibrated(numbers / scale, outcomes, strength)):
        return _another_score(strength)
    return _named_score(values.name, strength)


def _is_calibrated(chances: Floats, left: Flags, strength: float) -> bool:
    """No measurement happens to equal the chance of leaving, from its low values to its high ones."""
    if strength < 0.7 or len(left) < 1000:
        return False
    fifths = np.array_split(np.argsort(chances, kind="stable"), 5)
    return all(
        abs(chances[rows].mean() - left[rows].mean()) <= 0.005 + 3 * math.sqrt(left[rows].var() / len(rows))
        for rows in fifths
    )


def _named_score(name: str, strength: float) -> str | None:
    """The more plainly a name speaks of a forecast, the less the data must show."""
    words = words_in(name)
    forecast, score = any(map(_FORECAST.fullmatch, words)), any(map(_SCORE.fullmatch, words))
    of_leaving = says_left(name) or "retention" in words
    needed = 0.6 if of_leaving and (forecast or score) else 0.8 if forecast else SCORE_AUC if score else 1
    return _another_score(strength) if strength >= needed else None


def _another_score(strength: float) -> str:
    return f"it looks like another model's score (AUC {strength:.2f} by itself)"
