"""Outcomes for a panel or for dated snapshots: from dates of leaving where there are any, or else from its labels."""

from datetime import date, timedelta

import polars as pl

from pipeline.core.columns import KEY, LEFT
from pipeline.features.departures import ENDED, Coverage
from pipeline.features.past.timeline import Calendar, Timeline, TooLittleHistoryError
from pipeline.features.schema import AS_OF

LEAST_RUNS = 10
MOSTLY = 0.8
SAME_PERIOD = 0.2
"""A label whose period is within this share of the horizon is taken as it is."""
LATE_START = 0.1
"""The share of a horizon by which the first cancellation may follow a snapshot by chance."""


def snapshots_timeline(rows: pl.DataFrame, ended: pl.DataFrame, calendar: Calendar) -> Timeline | None:
    """`rows` has KEY, AS_OF and LEFT; `ended` has KEY and ENDED.

    None where each date is a whole labelled history, exported anew: only the newest one counts then.
    """
    days = rows[AS_OF].drop_nulls().unique().sort().to_list()
    coverage = Coverage.of(ended[ENDED], calendar.as_of)
    if coverage and (matured := _matured(days, coverage, calendar)):
        return Timeline("snapshots", matured, calendar.horizon_days, ended)

    labelled = rows.drop_nulls([AS_OF, LEFT])
    if not labelled.is_empty():
        last = labelled.select(pl.max(AS_OF)).item()
        runs = _runs(rows)
        period = _label_period(runs, days, last, calendar)
        if period is None and last == days[-1] and last + calendar.horizon > calendar.today:
            return None
        if period is None or abs(period - calendar.horizon_days) <= SAME_PERIOD * calendar.horizon_days:
            coverage = Coverage(days[0], min(last + calendar.horizon, calendar.as_of))
            departures = None
        else:
            # Of those who joined after the last label nothing is known, however far ahead that label looks.
            beyond_horizon = timedelta(max(period - calendar.horizon_days, 0))
            coverage = Coverage(days[0], min(last + timedelta(period), calendar.as_of) - beyond_horizon)
            departures = _departures(runs, period, days)
        if matured := _matured(days, coverage, calendar):
            return Timeline("snapshots", matured, calendar.horizon_days, departures, period_known=period is not None)

    known = (
        f"who left is known from {coverage.begins} to {coverage.ends}" if coverage else "nobody is known to have left"
    )
    dated = f"The customers are dated from {days[0]} to {days[-1]}" if days else "No customer is dated early enough"
    raise TooLittleHistoryError(
        f"{dated}, and {known}, so none can be followed for {calendar.horizon_days} days. "
        "Add older snapshots and their cancellations, or shorten model.horizon_days."
    )


def _matured(days: list[date], coverage: Coverage, calendar: Calendar) -> list[date]:
    first, last = coverage.begins - LATE_START * calendar.horizon, coverage.ends - calendar.horizon
    return calendar.recent([day for day in days if first <= day <= last])


def _runs(rows: pl.DataFrame) -> pl.DataFrame:
    """For each customer who is ever labelled as leaving: when the label first and last says so."""
    day, left = pl.col(AS_OF), pl.col(LEFT)
    customers = rows.drop_nulls(AS_OF).group_by(KEY, maintain_order=True)
    return customers.agg(
        first=day.filter(left).min(),
        last=day.filter(left).max(),
        length=day.filter(left).n_unique(),
        last_stayed=day.filter(~left).max(),
        last_seen=day.max(),
    ).drop_nulls("first")


def _label_period(runs: pl.DataFrame, days: list[date], last_labelled: date, calendar: Calendar) -> int | None:
    """How many days ahead a label looks, which is 0 for a status. None where the panel does not show it.

    A label that looks three months ahead is set on a leaver's last three monthly rows. A status stays set.
    """
    switched = runs.drop_nulls("last_stayed")
    whole = switched.filter(pl.col("last_stayed") < pl.col("first"))
    if whole.height < max(LEAST_RUNS, MOSTLY * switched.height):
        return None
    gone = whole.filter(pl.col("last_seen") < days[-1], pl.col("last_seen") == pl.col("last"))
    if gone.height >= LEAST_RUNS:
        period = round(gone.select(pl.mean("length")).item() * _spacing(days))
        # Nobody can know yet who will leave in a period that has hardly begun, so such a label looks back.
        return period if last_labelled + timedelta(period * MOSTLY) <= calendar.today else 0
    lasts = whole.filter(pl.col("first") < days[-1])
    return 0 if lasts.height >= LEAST_RUNS and (lasts["last"] == days[-1]).sum() >= MOSTLY * lasts.height else None


def _departures(runs: pl.DataFrame, period: int, days: list[date]) -> pl.DataFrame:
    """Each is put halfway between the two dates that it must lie between."""
    half_step = timedelta(round(_spacing(days) / 2))
    by_label = pl.col("first") + timedelta(period) - half_step
    by_absence = pl.when(pl.col("last_seen") < days[-1]).then(pl.col("last_seen") + half_step)
    return runs.select(KEY, pl.min_horizontal(by_label, by_absence).alias(ENDED))


def _spacing(days: list[date]) -> float:
    return (days[-1] - days[0]).days / max(len(days) - 1, 1)
