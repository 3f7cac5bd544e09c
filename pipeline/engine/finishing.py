"""Third step, for each partition: applies the limits, writes its part of every output, and counts."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import polars as pl

from pipeline.core.columns import (
    ACCOUNT,
    CALL_BACK,
    DECISION,
    EXPECTED_BILL,
    FOLD,
    GAIN,
    ID,
    KEY,
    LINE,
    OFFER,
    RISK,
    SAVE_RATE,
    SEEN,
    TEAM,
)
from pipeline.core.kernels.parquet_text import write_with_text
from pipeline.core.keys import draw, id_keys
from pipeline.engine import frames
from pipeline.engine.counting import (
    PUBLISHED_DECISION,
    count_bills,
    count_calls,
    count_risks,
    count_rows,
    count_segments,
)
from pipeline.engine.deciding import take_verdicts, without
from pipeline.engine.details import take_details
from pipeline.engine.frames import DRAW, ORDER, part_name
from pipeline.engine.job import Job
from pipeline.engine.scoring import FRESH_OUTCOME
from pipeline.engine.tally import Tally
from pipeline.features.cells import NEW_CATEGORY
from pipeline.models.predictor import UNSEEN_FOLD
from pipeline.models.reasons import Heading
from pipeline.policy.accounts import LEADS
from pipeline.policy.assignment import SPEND, logged
from pipeline.policy.limits import Limits, within_limits
from pipeline.policy.selection import CALLED, SELECTED

REPEATED = "the same id comes again further down, and that row was scored"
FIRST_PLACE = 1e300
_REPRICED = (OFFER, SAVE_RATE, SPEND, GAIN)
"""What a charge on spending can change, besides the decision."""


@dataclass(frozen=True)
class Overall:
    """What holds for all partitions alike. A row is in a sample if its draw is below that sample's rate."""

    limits: Limits | None
    team_spellings: dict[str, str]
    sample_below: float
    labelled_below: float
    assigned_below: float


def finish_partition(overall: Overall, job: Job, index: int) -> Tally:
    spill, model = job.spill, job.predictor.model
    repeats = spill.get(frames.REPEATS, index)

    def take_current(kind: frames.Frame) -> pl.DataFrame:
        return without(repeats[LINE], spill.take(kind, index))

    verdicts, contenders = take_verdicts(job, index, repeats[LINE])
    if overall.limits:
        contenders = within_limits(contenders, job.policy, overall.limits)
        verdicts = _updated(verdicts, contenders[[LINE, DECISION, *(_REPRICED if overall.limits.charge else ())]])
    team = pl.col(TEAM).replace(overall.team_spellings) if overall.team_spellings else pl.col(TEAM)
    contenders = contenders.with_columns(team)
    figures = verdicts.hstack(take_current(frames.FIGURES).drop(LINE))
    details = take_details(job, index, figures)
    faults = spill.take(frames.FAULTS, index).filter(~pl.col(LINE).is_in(repeats[LINE].implode()))
    odd_bills = take_current(frames.ODD_BILLS) if model.bills else None

    _write_scores(job, index, figures)
    spill.put(frames.REJECTED, index, _rejected(job.partitions[index].file, faults, repeats))
    if odd_bills is not None:
        spill.put(frames.BILL_REVIEW, index, odd_bills)
    notices = _joined(figures[[LINE, ID, DECISION]].filter(pl.col(DECISION) == "on_notice"), details)
    spill.put(frames.NOTICES, index, notices[[ID, TEAM, *job.layout.shown]].with_columns(team))
    _spill_samples(overall, job, index, _joined(take_current(frames.DRAWN), figures), faults)
    selected = _joined(_joined(contenders.filter(SELECTED), figures), details)
    selected = selected.with_columns(pl.Series(KEY, id_keys(selected[ID])))
    _spill_selections(overall, job, index, selected)
    called = selected.filter(CALLED)
    return Tally(
        rows=count_rows(model, figures, faults, repeats.height),
        risks=count_risks(figures),
        calls=count_calls(called, contenders),
        segments=count_segments(model, figures, called),
        bills=count_bills(figures, odd_bills),
        reasons=_spill_calls(job, index, called.filter(LEADS)),
    )


def _joined(some: pl.DataFrame, every: pl.DataFrame) -> pl.DataFrame:
    """Adds the columns that only `every` has. It holds all of these lines, in their order."""
    rows = np.searchsorted(every[LINE].to_numpy(), some[LINE].cast(every.schema[LINE]).to_numpy())
    return pl.concat([some, every.drop(some.columns, strict=False)[rows]], how="horizontal")


def _updated(every: pl.DataFrame, some: pl.DataFrame) -> pl.DataFrame:
    rows = every[LINE].search_sorted(some[LINE])
    return every.with_columns(every[column.name].scatter(rows, column) for column in some.drop(LINE))


def _write_scores(job: Job, index: int, figures: pl.DataFrame) -> None:
    scores = figures.select(
        customer_id=ID,
        risk=RISK,
        expected_bill=EXPECTED_BILL,
        expected_gain=GAIN,
        decision=PUBLISHED_DECISION,
        save_rate=SAVE_RATE,
        **({"offer": pl.when(pl.col(GAIN).is_not_null()).then(pl.col(OFFER))} if job.policy.names_offers else {}),
    )
    write_with_text(scores, job.spill.address(part_name("scores", index)))


def _rejected(file: str, faults: pl.DataFrame, repeats: pl.DataFrame) -> pl.DataFrame:
    both = pl.concat([faults, repeats.with_columns(cause=pl.lit(REPEATED))], how="diagonal").sort(LINE, "column")
    return both.with_columns(file=pl.lit(file), line=LINE, customer_id=ID)


def _spill_samples(overall: Overall, job: Job, index: int, drawn: pl.DataFrame, faults: pl.DataFrame) -> None:
    drawn = drawn.with_columns((pl.col(FOLD) != UNSEEN_FOLD).alias(SEEN))
    columns = [*frames.SAMPLE.columns, *job.inputs]
    job.spill.put(frames.SAMPLE, index, drawn.filter(pl.col(DRAW) < overall.sample_below)[columns])
    job.spill.put(frames.LABELLED, index, drawn.filter(FRESH_OUTCOME, pl.col(DRAW) < overall.labelled_below)[columns])
    job.spill.put(
        frames.NEW_LEVELS, index, faults.filter(pl.col(LINE).is_in(drawn[LINE].implode()), cause=NEW_CATEGORY)
    )


def _spill_selections(overall: Overall, job: Job, index: int, selected: pl.DataFrame) -> None:
    log = logged(selected, job.policy.pricing.offers)
    is_drawn = draw(log[ACCOUNT].to_numpy(), "assignments") < overall.assigned_below
    job.spill.put(frames.SELECTIONS, index, log)
    job.spill.put(frames.ASSIGNMENTS, index, log[[*frames.ASSIGNMENTS.columns, *job.inputs]].filter(is_drawn))


def _spill_calls(job: Job, index: int, calls: pl.DataFrame) -> Counter[Heading]:
    reasons, headings = job.layout.reasons.find(calls)
    calls = calls.with_columns(pl.when(CALL_BACK).then(FIRST_PLACE).otherwise(GAIN).alias(ORDER))
    job.spill.put(frames.CALLS, index, calls[[*frames.CALLS.columns, *job.layout.shown]].hstack(reasons))
    return headings
