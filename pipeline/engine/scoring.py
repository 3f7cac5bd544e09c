"""First step, for each partition: clean, score and decide, as far as that is possible without the other partitions."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import polars as pl

from pipeline.core.arrays import Flags, Floats
from pipeline.core.columns import ACCOUNT, EXPECTED_BILL, FOLD, ID, KEY, LEFT, LINE, RISK, ROW, TEAM
from pipeline.core.keys import draw
from pipeline.engine import frames
from pipeline.engine.counts import SAMPLE_SIZE
from pipeline.engine.deciding import decide_single_lines, shuffle_by_account
from pipeline.engine.details import hold_details
from pipeline.engine.frames import DRAW, part_name
from pipeline.engine.job import Job
from pipeline.engine.odd_bills import odd_bills
from pipeline.models.model import Model
from pipeline.models.predictor import UNSEEN_FOLD
from pipeline.models.segments import matches
from pipeline.policy.selection import SELECTED, describe_lines

BILL = "__bill"
"""Kept only for the mean, so in half the bytes."""
FRESH_OUTCOME = pl.col(LEFT).is_not_null() & (pl.col(FOLD) == UNSEEN_FOLD)


def blank_flag(position: int) -> str:
    return f"__blank_{position}"


def segment_flag(position: int) -> str:
    return f"__segment_{position}"


@dataclass(frozen=True)
class ScoredPartition:
    rows: int
    selected: int
    """Before any limit; 0 where accounts have yet to be brought together."""
    content: int
    """The sum of the rows' hashes, which their order cannot change."""
    sample_below: float
    labelled_below: float
    """The partition kept the inputs of every row, or every row with a fresh outcome, whose draw is below this."""
    teams: Counter[str]
    """The cells of the team column, where the settings do not name the teams."""


def score_partition(job: Job, index: int) -> ScoredPartition:
    """Spills a few figures of every row, and the inputs of only those that may be listed or sampled."""
    model, rows = job.predictor.model, job.cleaner.clean(job.partitions[index])
    frame = describe_lines(job.predictor.predict(rows.frame.rechunk()), job.policy)
    draws, quota = draw(frame[KEY].to_numpy(), "sample"), 2 * SAMPLE_SIZE // len(job.partitions) + 1
    labelled: Flags = frame.select(FRESH_OUTCOME).to_series().to_numpy()
    sample_below, labelled_below, selected = _sampling_rate(draws, quota), _sampling_rate(draws[labelled], quota), 0

    is_drawn = (draws < sample_below) | (labelled & (draws < labelled_below))
    drawn = frame.with_columns(pl.Series(DRAW, draws))[[*frames.DRAWN.columns, *job.inputs]]
    job.spill.hold(frames.DRAWN, index, drawn[np.flatnonzero(is_drawn)])
    if job.policy.has_accounts:
        shuffle_by_account(job, index, frame)
        frame[[KEY, ACCOUNT]].write_parquet(job.spill.address(part_name("accounts", index)), compression="uncompressed")
    else:
        decided = decide_single_lines(job, index, frame)
        hold_details(job, index, frame, decided)
        selected = decided.select(SELECTED.sum()).item()
    job.spill.hold(frames.FIGURES, index, _figures(frame, model))
    job.spill.hold(frames.FAULTS, index, _named(rows.faults, frame))
    job.spill.put(frames.KEYS, index, frame)
    if model.bills and model.cleaning.bill:
        job.spill.hold(frames.ODD_BILLS, index, odd_bills(model.bills, frame, model.cleaning.bill))
    teams = rows.frame[TEAM].drop_nulls().value_counts().rows() if job.layout.has_teams and not job.policy.teams else []
    return ScoredPartition(frame.height, selected, _content(frame), sample_below, labelled_below, Counter(dict(teams)))


def _figures(frame: pl.DataFrame, model: Model) -> pl.DataFrame:
    inputs = enumerate(frame[column.name] for column in model.cleaning.columns)
    return frame.select(
        *(pl.col(LINE).cast(pl.UInt32), ID, RISK, EXPECTED_BILL),
        *([frame[model.cleaning.bill].cast(pl.Float32).alias(BILL)] if model.cleaning.bill else []),
        *(values.is_null().alias(blank_flag(at)) for at, values in inputs if values.has_nulls()),
        *(matches(segment).alias(segment_flag(at)) for at, segment in enumerate(model.segments)),
    )


def _named(faults: pl.DataFrame, frame: pl.DataFrame) -> pl.DataFrame:
    """With the ID of each cell's customer. A row that was set aside whole has none."""
    places = pl.Series(np.searchsorted(frame[LINE].to_numpy(), faults[LINE].to_numpy()))
    return faults.with_columns(frame[ID].gather(places.set(faults["column"].is_null(), None)))


def _content(frame: pl.DataFrame) -> int:
    outcomes = frame[LEFT].cast(pl.UInt8).fill_null(2).to_numpy()
    return int((frame[ROW].to_numpy() * (outcomes * 2 + 1)).sum())


def _sampling_rate(draws: Floats, quota: int) -> float:
    return float(np.partition(draws, quota)[quota]) if len(draws) > quota else 1.0
