"""Last step: joins the pieces' parts into the files of the week's folder."""

import polars as pl

from pipeline.partitions.finishing import scores_part
from pipeline.partitions.plan import Plan
from pipeline.partitions.scoring import DRAW
from pipeline.spreadsheets import write_csv
from pipeline.week import SAMPLE_SIZE, WeekFolder


def gather(plan: Plan, week: WeekFolder) -> None:
    """All but the calling list."""
    week.scores.mkdir()
    for index in plan.indexes:
        plan.shelf.hand_over(scores_part(index), week.scores / scores_part(index))
    plan.shelf.scan("selected", plan.indexes).sink_parquet(week.selected, compression="lz4")
    for name, path in (("sample", week.sample), ("labelled", week.labelled)):
        drawn = plan.shelf.scan(name, plan.indexes).collect().sort(DRAW)
        drawn.head(SAMPLE_SIZE).drop(DRAW).write_parquet(path, compression="lz4")
    write_csv(week.path / "rejected.csv", (plan.shelf.get("rejected", index) for index in plan.indexes))
    if plan.predictor.model.bills:
        odd = plan.shelf.scan("odd_bills", plan.indexes).collect().sort(-pl.col("difference").abs(), "customer_id")
        write_csv(week.path / "bill_review.csv", [odd.with_columns(pl.selectors.float().round(2))])
