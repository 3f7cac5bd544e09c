"""Adds each week to the campaign: its selections at once, and their outcomes when they are in."""

from datetime import timedelta

import polars as pl

from pipeline.core.columns import (
    ACCOUNT,
    CALL_BACK,
    COST,
    DECISION,
    EXPLORED,
    FORGONE,
    GAIN,
    INCENTIVE,
    KEY,
    LEFT,
    RISK,
)
from pipeline.core.keys import KeySet
from pipeline.core.messages import message
from pipeline.core.week_files import WeekFiles
from pipeline.monitoring.campaign import add_week, measure_campaign
from pipeline.monitoring.campaign_findings import Campaign, Forgone
from pipeline.monitoring.feed import among
from pipeline.monitoring.follow_up import FollowUp
from pipeline.monitoring.maturing import Matured
from pipeline.monitoring.outlook import with_outlook
from pipeline.monitoring.selections import FOLLOWED, REPEAT, followed, selected_lines
from pipeline.monitoring.state import PastWeek, Progress
from pipeline.monitoring.stored_weeks import carried, carry, read, weeks_since
from pipeline.monitoring.trial import Intake, Trial, pooled
from pipeline.policy.results import ACCEPTED, RESULT, WEEK
from pipeline.policy.selection import CALLED

EVER_SELECTED = "ever_selected.parquet"
_KEYS = pl.Schema({KEY: pl.UInt64})


def check_campaign(
    past: FollowUp, this: WeekFiles, matured: Matured, call_results: pl.DataFrame
) -> tuple[Campaign, Progress]:
    """`call_results` has ACCOUNT, WEEK and RESULT of the calls that agents have reported on."""
    costs, last = past.settings.costs, past.last
    selected = read(this.selected, KEY, ACCOUNT, DECISION, RISK, GAIN, EXPLORED, FORGONE, CALL_BACK)
    selected = selected.filter(~pl.col(CALL_BACK))
    intake = _take_in(past, this, selected) if past.settings.columns.id else None
    trial = last.progress.trial if last else Trial()
    for week in matured.counted:
        trial = add_week(trial, _with_outcomes(past, week, call_results), week.state.as_of, week.state.control_share)

    forgone = _forgone(selected)
    so_far = forgone + last.findings.campaign.forgone_so_far if last else forgone
    campaign = measure_campaign(trial, None if costs.learn else costs.save_rate)
    campaign = campaign.model_copy(update={"forgone": forgone, "forgone_so_far": so_far})
    settled = tuple(week.state.as_of for week in past.open_weeks if week not in matured.pending)
    progress = Progress(intake=intake, trial=trial, settled=settled)
    return _explained(campaign, past, matured.pending, progress), progress


def _take_in(past: FollowUp, this: WeekFiles, selected: pl.DataFrame) -> Intake:
    """An account that is still being followed from an earlier selection is not followed twice."""
    recent = weeks_since(past.earlier, past.as_of - timedelta(past.settings.model.horizon_days - 1))
    busy = pl.concat([_KEYS.to_frame(), *(read(week.path / FOLLOWED, KEY) for week in recent)])
    if (again := among(selected, busy[KEY])).height:
        selected = selected.filter(~pl.col(ACCOUNT).is_in(again[ACCOUNT].implode()))
    ever = carried(past.earlier, EVER_SELECTED, _KEYS)
    repeat = KeySet(among(ever, selected[KEY])[KEY].to_numpy()).contains(selected[KEY].to_numpy())
    carry(this, FOLLOWED, selected.select(KEY, pl.Series(REPEAT, repeat)))
    carry(this, EVER_SELECTED, pl.concat([ever, selected.select(KEY).filter(~repeat)]))
    called = selected.filter(CALLED).height
    return Intake(as_of=past.as_of, called=called, controls=selected.height - called, foreseen=selected[RISK].sum())


def _with_outcomes(past: FollowUp, week: PastWeek, call_results: pl.DataFrame) -> pl.DataFrame:
    """The lines followed from this week, each with what its calls within the horizon cost."""
    lines = past.outcomes(week, followed(week, selected_lines(week))).sort(KEY)
    within = [one for one in weeks_since(past.earlier, week.state.as_of) if one.state.as_of < week.state.horizon_end]
    calls = pl.concat(_calls(one, lines, call_results) for one in within)
    # However often they were rung, a customer takes the offer once.
    paid = calls.group_by(KEY, maintain_order=True).agg(pl.col(COST).sum(), pl.col(INCENTIVE).max())
    lines = lines.drop(COST, INCENTIVE).join(paid, on=KEY, how="left", maintain_order="left")
    return lines.with_columns(pl.col(COST, INCENTIVE).fill_null(0))


def _calls(week: PastWeek, lines: pl.DataFrame, call_results: pl.DataFrame) -> pl.DataFrame:
    """An incentive is paid where the result is "accepted". Without a result, it is taken to be paid for who stayed."""
    calls = among(selected_lines(week), lines[KEY]).filter(CALLED)
    results = call_results.filter(pl.col(WEEK) == week.path.name).select(ACCOUNT, RESULT)
    calls = calls.join(lines.select(KEY, LEFT), on=KEY, maintain_order="left")
    calls = calls.join(results, on=ACCOUNT, how="left", maintain_order="left")
    is_paid = (pl.col(RESULT) == ACCEPTED).fill_null(~pl.col(LEFT))
    return calls.select(KEY, COST, pl.col(INCENTIVE) * is_paid)


def _forgone(selected: pl.DataFrame) -> Forgone:
    controls, explored = selected.filter(~CALLED), selected.filter(CALLED, EXPLORED)
    return Forgone(
        controls=controls[ACCOUNT].n_unique(),
        by_controls=(controls[GAIN] + controls[FORGONE]).sum(),
        explored=explored[ACCOUNT].n_unique(),
        by_exploring=explored[FORGONE].sum(),
    )


def _explained(campaign: Campaign, past: FollowUp, pending: list[PastWeek], progress: Progress) -> Campaign:
    def unmeasurable(code: str) -> Campaign:
        return campaign.model_copy(update={"why": (message(code),)})

    settings, share = past.settings, past.settings.calling.control_share
    if progress.intake is None:
        return unmeasurable("campaign.no_ids")
    if not share:
        return unmeasurable("campaign.no_control")
    coming = [*(one for week in pending if (one := week.state.progress.intake)), progress.intake]
    if not campaign.called and not any(one.called + one.controls for one in coming):
        return unmeasurable("campaign.nobody_listed")
    if not past.feed and not campaign.called:
        return unmeasurable("campaign.no_outcomes")
    save_rate = settings.costs.save_rate if campaign.save_rate is None else campaign.save_rate
    return with_outlook(campaign, pooled(progress.trial.strata), coming, settings.model.horizon_days, share, save_rate)
