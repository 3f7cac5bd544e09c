"""The inputs and shown columns of the few customers who appear on a list."""

import polars as pl

from pipeline.core.columns import DECISION, LINE
from pipeline.engine import frames
from pipeline.engine.job import Job
from pipeline.policy.selection import SELECTED, describe_lines

_MAY_APPEAR = SELECTED | (pl.col(DECISION) == "on_notice")


def hold_details(job: Job, index: int, lines: pl.DataFrame, decided: pl.DataFrame) -> None:
    job.spill.hold(frames.DETAILS, index, _details(job, lines)[decided.select(_MAY_APPEAR.arg_true()).to_series()])


def take_details(job: Job, index: int, decided: pl.DataFrame) -> pl.DataFrame:
    """With accounts, any line might have appeared, and reading some again is quicker than keeping them all."""
    if not job.policy.has_accounts:
        return job.spill.take(frames.DETAILS, index)
    wanted = decided.select(pl.col(LINE).filter(_MAY_APPEAR)).to_series()
    rows = job.cleaner.clean(job.partitions[index], only_lines=wanted).frame
    return _details(job, describe_lines(job.predictor.predict(rows.rechunk()), job.policy))


def _details(job: Job, lines: pl.DataFrame) -> pl.DataFrame:
    return lines[list(dict.fromkeys([*frames.DETAILS.columns, *job.inputs, *job.layout.shown]))]
