"""Reads a bill scorecard as a price list. A line's `typical` is what it adds to the average bill."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise, product

import numpy as np
import polars as pl

from pipeline.core.arrays import Floats
from pipeline.features.schema import OTHER
from pipeline.models.conditions import contains, described, is_flag
from pipeline.models.findings import Condition, Tariff, TariffLine
from pipeline.models.scorecard import Axis, Lookup, NumberAxis, Scorecard, Slope

Whom = tuple[Condition, ...]
_NOTHING = {"no", "none", "false"}
_MOST_PLANS = 60
_USUAL_SHARE = 0.02
_NEGLIGIBLE = 0.001
"""Of the average bill."""


def read_tariff(card: Scorecard, frame: pl.DataFrame, bill: str, mae: float) -> Tariff:
    """`base` is the bill of a customer who has every reference level and uses nothing."""
    plan = plan_column(frame, list(card.spreads), bill)
    categories = [name for name, spread in card.spreads.items() if spread.cuts is None]
    references = {name: _reference_level(frame[name], frame[bill] if name == plan else None) for name in categories}
    fees = _fees([*card.lookups, *(_fixed_part(slope, frame) for slope in card.slopes)], frame, references)
    base = card.intercept + fees.pop((), 0.0)
    least = _NEGLIGIBLE * np.abs(frame[bill].to_numpy()).mean()
    lines = [_fee_line(whom, fee, frame, references, plan) for whom, fee in fees.items() if abs(fee) > least]
    lines += [line for line in _rate_lines(card.slopes, frame) if abs(line.typical) > least]
    lines = sorted((line for line in lines if line.typical), key=lambda line: -abs(line.typical))
    return Tariff(base=base, plan=plan, lines=tuple(lines), mae=mae)


def plan_column(frame: pl.DataFrame, names: Sequence[str], bill: str) -> str | None:
    """The category that says most about the bill."""
    miss = (pl.nth(0) - pl.nth(0).median().over(pl.nth(1))).abs().mean()
    misses = {
        name: pl.DataFrame([frame[bill], frame[name]]).select(miss).item()
        for name in sorted(names)
        if frame[name].dtype == pl.Enum and 1 < frame[name].n_unique() <= _MOST_PLANS
    }
    return min(misses, key=misses.__getitem__, default=None)


def _reference_level(column: pl.Series, bills: pl.Series | None) -> str:
    """The cheapest usual level if `bills` are given; else the one that means "none", or the commonest."""
    levels = [
        level for level in _levels(column) if level != OTHER and (column == level).sum() > _USUAL_SHARE * len(column)
    ]
    if bills is not None and levels:
        return min(levels, key=lambda level: np.median(bills.filter(column == level).to_numpy()))
    return next((level for level in levels if level.casefold() in _NOTHING), (levels or _levels(column))[0])


def _levels(column: pl.Series) -> list[str]:
    assert isinstance(column.dtype, pl.Enum)
    return column.dtype.categories[:-1].to_list()


def _fixed_part(slope: Slope, frame: pl.DataFrame) -> Lookup:
    """What a slope adds at no usage. On an input of 0 and 1, the slope itself is a fee."""
    if is_flag(frame[slope.input]):
        return Lookup(axes=(NumberAxis(input=slope.input, cuts=(0,)),), values=(0, slope.per_unit[0], 0))
    return Lookup(axes=(slope.by,) if slope.by else (), values=[rate * (slope.low or 0) for rate in slope.per_unit])


def _fees(lookups: Sequence[Lookup], frame: pl.DataFrame, references: Mapping[str, str]) -> dict[Whom, float]:
    """What each condition adds to the reference customer's bill, and each pair beyond the sum of the two."""
    fees: dict[Whom, float] = defaultdict(float)
    for lookup in lookups:
        contrasts = [_contrasts(axis, frame, references) for axis in lookup.axes]
        table = np.reshape(lookup.values, [axis.size for axis in lookup.axes])
        for by_slot in contrasts:
            table = np.tensordot(table, list(by_slot.values()), axes=(0, 1))
        for conditions, amount in zip(product(*contrasts), table.ravel().tolist(), strict=True):
            fees[sum(conditions, ())] += amount
    return fees


def _contrasts(axis: Axis, frame: pl.DataFrame, references: Mapping[str, str]) -> dict[Whom, Floats]:
    """Weights over the axis's slots: for the reference, and for the change that each condition makes."""
    slot, name = np.eye(axis.size), axis.input
    if isinstance(axis, NumberAxis):
        steps = enumerate(axis.cuts)
        return {(): slot[0], **{(Condition(column=name, above=cut),): slot[at + 1] - slot[at] for at, cut in steps}}
    of_level = {level: slot[at] for level, at in zip(_levels(frame[name]), axis.slots, strict=False)}
    usual = of_level[references[name]]
    return {(): usual, **{(Condition(column=name, levels=(level,)),): own - usual for level, own in of_level.items()}}


def _fee_line(
    whom: Whom, amount: float, frame: pl.DataFrame, references: Mapping[str, str], plan: str | None
) -> TariffLine:
    ordered = sorted(whom, key=lambda condition: (condition.column != plan, not condition.levels))
    item, *given = (described(condition, frame[condition.column]) for condition in ordered)
    typical = amount * frame.select(contains(whom).mean()).item()
    return TariffLine(item=item, given=given, against=references.get(item.column), amount=amount, typical=typical)


def _rate_lines(slopes: Sequence[Slope], frame: pl.DataFrame) -> Iterator[TariffLine]:
    """Slopes that start at different knots are added up into tiers, each with its whole rate."""
    changes: dict[tuple[str, Whom], dict[float, float]] = defaultdict(dict)
    for slope in slopes:
        for whom, slot in _slot_conditions(slope.by, frame):
            if slope.per_unit[slot] and not is_flag(frame[slope.input]):
                changes[slope.input, whom][-np.inf if slope.low is None else slope.low] = slope.per_unit[slot]
    for (name, whom), by_knot in changes.items():
        if not (applies := frame.select(contains(whom)).to_series().to_numpy()).any():
            continue
        given = [described(condition, frame[condition.column]) for condition in whom]
        usage, rate = frame[name].fill_null(frame[name].median()).to_numpy(), 0.0
        for low, high in pairwise([*sorted(by_knot), np.inf]):
            rate += by_knot[low]
            units = usage.clip(low, high) - (low if np.isfinite(low) else 0)
            tier = Condition(column=name, above=_finite(low), up_to=_finite(high))
            typical = rate * float(np.mean(units * applies))
            yield TariffLine(item=tier, per_unit=True, given=given, amount=rate, typical=typical)


def _finite(bound: float) -> float | None:
    return bound if np.isfinite(bound) else None


def _slot_conditions(axis: Axis | None, frame: pl.DataFrame) -> list[tuple[Whom, int]]:
    if axis is None or (isinstance(axis, NumberAxis) and not axis.cuts):
        return [((), 0)]
    if isinstance(axis, NumberAxis):
        ranges = enumerate(pairwise([None, *axis.cuts, None]))
        return [((Condition(column=axis.input, above=low, up_to=high),), slot) for slot, (low, high) in ranges]
    levels = zip(_levels(frame[axis.input]), axis.slots, strict=False)
    return [((Condition(column=axis.input, levels=(level,)),), slot) for level, slot in levels]
