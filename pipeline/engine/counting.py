"""Counts a finished partition into its tally."""

from collections import Counter

import polars as pl

from pipeline.core.columns import CALL_BACK, CONTROL, DECISION, EXPLORED, GAIN, LOSS, OFFER, RISK, SAVE_RATE, TEAM
from pipeline.engine.scoring import BILL, blank_flag, segment_flag
from pipeline.engine.tally import (
    BillTally,
    CallTally,
    Group,
    Highest,
    Money,
    RiskTally,
    RowTally,
    Segments,
    SegmentTally,
    SumsBy,
)
from pipeline.features.cells import NEW_CATEGORY
from pipeline.features.related.definitions import features_by_name
from pipeline.models.model import Model
from pipeline.policy.accounts import LEADS, LINES
from pipeline.policy.assignment import SPEND
from pipeline.policy.gain_histogram import CallSums, GainHistogram
from pipeline.policy.selection import REACHABLE, SELECTED, decision

BLANK = "blank"
PUBLISHED_DECISION = pl.when(SELECTED & ~pl.col(LEADS)).then(decision("same_account")).otherwise(DECISION)
"""Only one line of a selected account bears its decision."""
_PRESENT = pl.col(DECISION) != "left"
_IS_PAYING = "__is_paying"
_PAYS = (pl.col(GAIN) > 0).alias(_IS_PAYING)
_IS_BEYOND = (pl.col(DECISION) == "over_capacity") & pl.col(LEADS) & ~pl.col(CONTROL)
_PRICED = [RISK, LOSS, SAVE_RATE, SPEND, GAIN, LINES, LEADS, REACHABLE]


def count_rows(model: Model, figures: pl.DataFrame, faults: pl.DataFrame, duplicates: int) -> RowTally:
    by_cause = faults.drop_nulls("column").group_by("column", "cause").len()
    cells = Counter({(column, cause): cases for column, cause, cases in by_cause.iter_rows()})
    # A feature of events is blank for a customer who has none, which is no fault of the file.
    computed = features_by_name(model.cleaning.related)
    for at, column in enumerate(model.cleaning.columns):
        if blank_flag(at) in figures and column.name not in computed:
            emptied = sum(cells[name, cause] for name, cause in cells if name == column.name and cause != NEW_CATEGORY)
            cells[column.name, BLANK] = int(figures[blank_flag(at)].sum()) - emptied
    decisions = Counter(dict(figures.select(PUBLISHED_DECISION).to_series().value_counts().iter_rows()))
    return RowTally(duplicates, faults["column"].null_count(), decisions, +cells)


def count_risks(figures: pl.DataFrame) -> RiskTally:
    present = figures.select(RISK, LOSS, _PAYS, DECISION).filter(_PRESENT)
    reachable = figures[_PRICED].filter(REACHABLE)
    return RiskTally(
        present=_group(present),
        reachable=reachable.height,
        histogram=GainHistogram.of(reachable),
        likely=CallSums.of(reachable.filter(pl.col(RISK) >= 0.5)),
        worth_a_call=int(present[_IS_PAYING].sum()),
        paying=reachable.select((_PAYS & pl.col(LEADS)).sum()).item(),
        losses=_money(present, LOSS),
        highest_risk=Highest(present.select(pl.col(RISK).max()).item() or 0),
        best_call=Highest(reachable.select((pl.col(GAIN) + pl.col(SPEND)).max()).item() or 0),
    )


def count_calls(called: pl.DataFrame, contenders: pl.DataFrame) -> CallTally:
    called = called[[*_PRICED, OFFER, TEAM, EXPLORED, CALL_BACK]]
    beyond = contenders[TEAM].filter(contenders.select(_IS_BEYOND).to_series())
    return CallTally(
        listed=CallSums.of(called),
        lines=called.height,
        by_offer=SumsBy(CallSums.by(OFFER, called)),
        by_team=SumsBy(CallSums.by(TEAM, called)),
        beyond_limits=Counter(dict(beyond.value_counts().iter_rows())),
        explored=int((called[EXPLORED] & called[LEADS] & ~called[CALL_BACK]).sum()),
        call_backs=int((called[CALL_BACK] & called[LEADS]).sum()),
    )


def count_segments(model: Model, figures: pl.DataFrame, called: pl.DataFrame) -> Segments:
    is_present = figures.select(_PRESENT).to_series()
    valued = figures.select(RISK, LOSS, _PAYS)

    def count(flag: str) -> SegmentTally:
        members, listed = valued.filter(figures[flag] & is_present), called[_PRICED].filter(called[flag])
        return SegmentTally(_group(members), listed.height, CallSums.of(listed), int(members[_IS_PAYING].sum()))

    return Segments(tuple(count(segment_flag(at)) for at in range(len(model.segments))))


def count_bills(figures: pl.DataFrame, odd_bills: pl.DataFrame | None) -> BillTally:
    if odd_bills is None:
        return BillTally()
    gap = pl.col("difference")
    over, under = (odd_bills.filter(side).select(gap.abs()) for side in (gap > 0, gap < 0))
    return BillTally(_money(figures, BILL), _money(over, "difference"), _money(under, "difference"))


def _group(lines: pl.DataFrame) -> Group:
    return Group(lines.height, *lines.select(pl.col(RISK).sum(), pl.col(LOSS).dot(RISK)).row(0))


def _money(rows: pl.DataFrame, amounts: str) -> Money:
    return Money(*rows.select(count=pl.col(amounts).count(), total=pl.col(amounts).cast(pl.Float64).sum()).row(0))
