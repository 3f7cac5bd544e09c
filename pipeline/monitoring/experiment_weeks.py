"""Keeps the experiment that the response is learned from: adds last week's selections, and updates the outcomes."""

import math

import numpy as np
import polars as pl

from pipeline.core.arrays import Flags, Floats
from pipeline.core.columns import ACCOUNT, DECISION, KEY, LEFT, OFFER, RISK
from pipeline.core.metrics import Z95
from pipeline.core.week_files import WeekFiles
from pipeline.features.schema import Category, Cleaning
from pipeline.models.response.experiment import CONTROL_SHARE, EXPECTED, SELECTED_ON, TREATED, at_most, chance_within
from pipeline.models.response.responder import conformed
from pipeline.monitoring.follow_up import FollowUp
from pipeline.monitoring.selections import assignments, followed
from pipeline.monitoring.state import PastWeek
from pipeline.monitoring.stored_weeks import carry, read
from pipeline.policy.selection import CALLED

EXPERIMENT = "experiment.parquet"
_MOST_ROWS_A_WEEK, _MOST_ROWS = 20_000, 200_000
_KEPT_WEEKS = 104
_PASSED_OVER = ("below_threshold", "over_capacity")
_USUAL_MISCALIBRATION = 0.15
_USUAL_ERROR = 0.05
"""The standard deviation of the error in a model's highest risks, as a share of them."""
_SCHEMA = pl.Schema(
    {KEY: pl.UInt64, ACCOUNT: pl.UInt64, OFFER: pl.String, RISK: pl.Float64, TREATED: pl.Boolean}
    | {SELECTED_ON: pl.Date, CONTROL_SHARE: pl.Float64, LEFT: pl.Boolean, EXPECTED: pl.Float64}
)


def experiment_so_far(past: FollowUp, this: WeekFiles, cleaning: Cleaning) -> pl.DataFrame:
    """With the present model's inputs. Each week hands the rows on, and a pruned week's rows are dropped."""
    weeks = [week for week in past.earlier[-_KEPT_WEEKS:] if week.selected.exists()]
    newest = next((week for week in reversed(weeks) if (week.path / EXPERIMENT).exists()), None)
    unseen = [week for week in past.open_weeks if newest is None or week.path.name >= newest.path.name]
    parts = [read(newest.path / EXPERIMENT)] if newest else []
    parts += [_selections(week) for week in unseen if week.state.control_share]
    if not parts:
        return with_inputs(_SCHEMA.to_frame(), cleaning)
    rows = pl.concat(with_inputs(part, cleaning) for part in parts).filter(pl.col(SELECTED_ON) >= weeks[0].state.as_of)
    by_day = {day: own for (day,), own in rows.partition_by(SELECTED_ON, as_dict=True).items()}
    # Without a feed, outcomes come from old exports, and only those that are due are worth opening.
    for week in dict.fromkeys([*past.pending, *unseen]) if past.feed else past.matured():
        if week.state.as_of in by_day:
            by_day[week.state.as_of] = _followed_up(past, week, by_day[week.state.as_of])
    rows = pl.concat([rows.clear(), *by_day.values()], rechunk=True).tail(_MOST_ROWS)
    carry(this, EXPERIMENT, rows)
    return rows


def with_inputs(rows: pl.DataFrame, cleaning: Cleaning) -> pl.DataFrame:
    """The experiment's columns and this cleaning's inputs, whichever model the rows were first cleaned for."""
    inputs = (column for column in cleaning.columns if column.name in cleaning.churn_inputs)
    kinds = {column.name: column.dtype if isinstance(column, Category) else pl.Float64() for column in inputs}
    own = rows.select(_SCHEMA.names()).cast(_SCHEMA)
    return own.hstack([conformed(rows, name, kind) for name, kind in kinds.items()])


def _selections(week: PastWeek) -> pl.DataFrame:
    return (
        at_most(followed(week, assignments(week)), _MOST_ROWS_A_WEEK)
        .sort(KEY)
        .with_columns(
            CALLED.alias(TREATED),
            pl.lit(week.state.as_of).alias(SELECTED_ON),
            pl.lit(week.state.control_share).alias(CONTROL_SHARE),
            pl.lit(False).alias(LEFT),
            pl.lit(0.0).alias(EXPECTED),
        )
    )


def _followed_up(past: FollowUp, week: PastWeek, rows: pl.DataFrame) -> pl.DataFrame:
    horizons = (past.known_until(week) - week.state.as_of).days / week.state.horizon_days
    if horizons <= 0:
        return rows
    known = past.outcomes(week, rows)
    expected = chance_within(known[RISK].to_numpy(), horizons * _hazard_factor(past, week, horizons))
    return known.with_columns(pl.Series(EXPECTED, expected)).select(rows.columns)


def _hazard_factor(past: FollowUp, week: PastWeek, horizons: float) -> float:
    """By what factor the selected would have left faster than foreseen, going by those who were passed over."""
    sample = read(week.sample, KEY, RISK, DECISION).filter(pl.col(DECISION).is_in(_PASSED_OVER))
    others = past.outcomes(week, sample)
    risk, left = others[RISK].to_numpy(), others[LEFT].to_numpy()
    general = _general_change(left, chance_within(risk, horizons))
    return general * _error_at_high_risks(left, chance_within(risk, horizons * general), weights=risk**2)


def _general_change(left: Flags, chances: Floats) -> float:
    """1 unless it is clear. Otherwise a bad month, or a feed that is behind, would pass for a change in the offer."""
    seen, foreseen = left.sum() + 0.5, chances.sum() + 0.5
    change = math.log(seen / foreseen)
    noise = _USUAL_MISCALIBRATION**2 + Z95**2 / foreseen
    # The non-negative garrote: small changes become none, and large ones stay almost whole.
    return math.exp(change - noise / change) if change**2 > noise else 1.0


def _error_at_high_risks(left: Flags, chances: Floats, weights: Floats) -> float:
    """The riskiest of those passed over share the model's errors with the selected. It is shrunk towards 1."""
    foreseen = weights @ chances
    if not foreseen:
        return 1.0
    noise = weights**2 @ (chances * (1 - chances)) / foreseen**2
    trust = _USUAL_ERROR**2 / (_USUAL_ERROR**2 + noise)
    return float(1 + trust * np.clip(weights @ left / foreseen - 1, -_USUAL_MISCALIBRATION, _USUAL_MISCALIBRATION))
