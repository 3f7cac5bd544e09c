"""Last step: joins the partitions' parts into the files of the week's folder."""

import polars as pl

from pipeline.core.spreadsheets import write_csv
from pipeline.core.week_files import WeekFiles
from pipeline.engine import frames
from pipeline.engine.counts import SAMPLE_SIZE
from pipeline.engine.frames import DRAW, part_name
from pipeline.engine.job import Job


def gather(job: Job, week: WeekFiles) -> None:
    """All but the calling list."""
    for folder in [week.scores, week.accounts] if job.policy.has_accounts else [week.scores]:
        folder.mkdir()
        for index in job.indexes:
            job.spill.hand_over(part_name(folder.stem, index), folder / f"part-{index:05}.parquet")
    job.spill.scan(frames.SELECTIONS, job.indexes).sink_parquet(week.selected, compression="lz4")
    job.spill.scan(frames.ASSIGNMENTS, job.indexes).sink_parquet(week.assignments, compression="lz4")
    job.spill.scan(frames.NEW_LEVELS, job.indexes).sink_parquet(week.new_levels)
    for kind, path in ((frames.SAMPLE, week.sample), (frames.LABELLED, week.labelled)):
        drawn = job.spill.scan(kind, job.indexes).collect().sort(DRAW)
        drawn.head(SAMPLE_SIZE).drop(DRAW).write_parquet(path, compression="lz4")
    write_csv(week.path / "rejected.csv", (job.spill.get(frames.REJECTED, index) for index in job.indexes))
    if job.predictor.model.bills:
        odd = job.spill.scan(frames.BILL_REVIEW, job.indexes).collect().sort(-pl.col("difference").abs(), "customer_id")
        write_csv(week.path / "bill_review.csv", [odd.with_columns(pl.selectors.float().round(2))])
