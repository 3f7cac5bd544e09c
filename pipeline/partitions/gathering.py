"""Last step: joins the pieces' parts into the files of the week's folder."""

import itertools
from collections.abc import Iterator

import numpy as np
import polars as pl

from pipeline.calling.selection import best_first
from pipeline.models.reasons import UNWORDED
from pipeline.partitions.finishing import SCORE_COLUMNS, scores_part
from pipeline.partitions.plan import Plan
from pipeline.partitions.scoring import DRAW
from pipeline.snapshot.schema import ID, KEY
from pipeline.spreadsheets import write_csv
from pipeline.week import GAIN, RISK, SAMPLE_SIZE, WeekFolder

BAND_ROWS = 700_000
"""A longer list is sorted one band of gains at a time, which bounds memory."""


def gather(plan: Plan, week: WeekFolder) -> None:
    """All but the calling list."""

    def parts(name: str) -> pl.LazyFrame:
        return plan.shelf.scan(name, plan.indexes)

    week.scores.mkdir()
    for index in plan.indexes:
        plan.shelf.hand_over(scores_part(index), week.scores / scores_part(index))
    parts("selected").sink_parquet(week.selected, compression="lz4")
    for name, path in (("sample", week.sample), ("labelled", week.labelled)):
        parts(name).collect().sort(DRAW).head(SAMPLE_SIZE).drop(DRAW).write_parquet(path, compression="lz4")
    write_csv(week.path / "rejected.csv", (plan.shelf.get("rejected", index) for index in plan.indexes))
    if plan.predictor.model.bills:
        odd = parts("odd_bills").collect().sort(-pl.col("difference").abs(), "customer_id")
        write_csv(week.path / "bill_review.csv", [odd.with_columns(pl.selectors.float().round(2))])


def write_list(plan: Plan, week: WeekFolder) -> None:
    write_csv(week.calling_list, ranked_calls(plan))


def ranked_calls(plan: Plan) -> Iterator[pl.DataFrame]:
    """The calling list from the top, in one frame unless it is very long."""
    calls = plan.shelf.scan("calls", plan.indexes)
    gains = np.sort(calls.select(GAIN).collect().to_series().to_numpy())[::-1]
    edges, rank = [np.inf, *gains[BAND_ROWS::BAND_ROWS], -np.inf], 1
    for upper, lower in itertools.pairwise(edges):
        band = best_first(calls.filter(pl.col(GAIN).is_between(lower, upper, closed="left")).collect()).drop(KEY)
        figures = band.select(ID, pl.col(RISK).round(6), pl.col(GAIN).round(2))
        band = figures.hstack([*plan.reasons.word(band), *band.drop(ID, RISK, GAIN, *UNWORDED)])
        # A shown column keeps its place even where its name is one of ours.
        taken = {"rank", *SCORE_COLUMNS.values(), "result", "week"}
        names = SCORE_COLUMNS | {name: f"{name} (shown)" for name in band.columns if name.lower() in taken}
        yield band.rename(names, strict=False).with_row_index("rank", rank)
        rank += band.height
