"""Third step, for each piece: settle its decisions, write its part of every output, and count."""

import io
from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl

from pipeline.calling.selection import CALLED, SELECTED, Cutoff, with_gain, within_capacity
from pipeline.columns import keep_rows
from pipeline.models.predictor import UNSEEN_FOLD
from pipeline.partitions.plan import Plan
from pipeline.partitions.scoring import DRAW, FRESH_OUTCOME
from pipeline.partitions.tally import Tally, count
from pipeline.snapshot.schema import ID, KEY, LEFT
from pipeline.snapshot.table import LINE
from pipeline.week import CONTROL, DECISION, EXPECTED_BILL, FOLD, GAIN, LOSS, RISK, SEEN

SCORE_COLUMNS = {ID: "customer_id", RISK: "risk", EXPECTED_BILL: "expected_bill", GAIN: "expected_gain"}
REPEATED = "the same id comes again further down, and that row was scored"


@dataclass(frozen=True)
class Settled:
    """What the pieces have agreed on."""

    cutoff: Cutoff | None
    sample_below: float
    labelled_below: float


def scores_part(index: int) -> str:
    return f"part-{index:05}.parquet"


def finish_piece(settled: Settled, plan: Plan, index: int) -> Tally:
    shelf, model = plan.shelf, plan.predictor.model
    repeated, every_row = shelf.get("repeats", index), shelf.take("figures", index)
    # Only a full list needs the keys, to order equal gains.
    every_row = every_row.hstack(shelf.get("keys", index)) if settled.cutoff else every_row
    current = _without(every_row, repeated)
    current = current.with_columns(plan.loss.of(current)) if plan.loss.is_flat else current
    figures = within_capacity(with_gain(current, plan.costs), settled.cutoff)
    details = within_capacity(_without(shelf.take("details", index), repeated), settled.cutoff)
    faults = shelf.take("faults", index).filter(~pl.col(LINE).is_in(repeated[LINE].implode()))

    _write_scores(figures, shelf.address(scores_part(index)))
    shelf.put("selected", index, details.filter(SELECTED).select(KEY, DECISION, RISK, LOSS))
    shelf.put("rejected", index, _rejected(plan.pieces[index].file, faults, repeated))

    inputs = [details[column.name] for column in model.cleaning.columns]
    sampled = details.select(
        LINE,
        ID,
        KEY,
        LEFT,
        *inputs,
        RISK,
        LOSS,
        DECISION,
        CONTROL,
        DRAW,
        FOLD,
        (pl.col(FOLD) != UNSEEN_FOLD).alias(SEEN),
    )
    shelf.put("sample", index, sampled.filter(pl.col(DRAW) < settled.sample_below).drop(FOLD))
    shelf.put("labelled", index, sampled.filter(FRESH_OUTCOME, pl.col(DRAW) < settled.labelled_below).drop(FOLD))

    calls = details.filter(CALLED)
    reasons, headings = plan.reasons.find(calls)
    shown = [calls[name] for name in dict.fromkeys([model.cleaning.bill, *plan.show]) if name]
    shelf.put("calls", index, calls[[KEY, ID, RISK, GAIN]].hstack([*reasons, *shown]))

    odd_bills = _without(shelf.take("odd", index), repeated).drop(LINE) if model.bills else None
    if odd_bills is not None:
        shelf.put("odd_bills", index, odd_bills)
    return count(model, figures, every_row.height - figures.height, faults, headings, odd_bills)


def _without(rows: pl.DataFrame, repeated: pl.DataFrame) -> pl.DataFrame:
    """`rows` are in the order of their lines, and each line comes once."""
    if repeated.is_empty() or rows.is_empty():
        return rows
    lines, unwanted = rows[LINE].to_numpy(), repeated[LINE].cast(rows[LINE].dtype).to_numpy()
    places, kept = np.searchsorted(lines[:-1], unwanted), np.ones(rows.height, dtype=np.bool_)
    kept[places[lines[places] == unwanted]] = False
    return keep_rows(rows, kept)


def _write_scores(figures: pl.DataFrame, address: str) -> None:
    scores = figures.select(*SCORE_COLUMNS, decision=DECISION).rename(SCORE_COLUMNS)
    scores.write_parquet(
        address,
        compression="snappy",
        statistics=False,
        row_group_size=1 << 20,
        data_page_size=1 << 16,
        metadata=_as_text(),
    )


@cache
def _as_text() -> dict[str, str]:
    """Parquet stores an Enum as text. Described as text, it is read as text, and no row has to be spelled out."""
    empty, kinds = io.BytesIO(), dict.fromkeys(SCORE_COLUMNS.values(), pl.Float64)
    pl.DataFrame(schema=kinds | {"customer_id": pl.String, "decision": pl.String}).write_parquet(empty)
    return pl.read_parquet_metadata(empty.getvalue())


def _rejected(file: str, faults: pl.DataFrame, repeated: pl.DataFrame) -> pl.DataFrame:
    both = pl.concat([faults, repeated.with_columns(cause=pl.lit(REPEATED))], how="diagonal").sort(LINE, "column")
    return both.select(
        pl.lit(file).alias("file"),
        pl.col(LINE).alias("line"),
        pl.col(ID).alias("customer_id"),
        "column",
        "value",
        "cause",
    )
