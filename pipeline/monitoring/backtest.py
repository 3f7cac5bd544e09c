"""Judges the list of a past date by who then left, beside simple rules that get the same number of calls."""

from datetime import date
from typing import Literal

import numpy as np
import polars as pl

from config.calling import Calling
from pipeline.core.arrays import Floats
from pipeline.core.columns import KEY, LEFT, RISK, WEIGHT
from pipeline.core.keys import draw
from pipeline.core.metrics import auc, auc_estimate
from pipeline.core.record import Estimate, Record
from pipeline.features.related.definitions import Feature, features_by_name
from pipeline.features.schema import Cleaning
from pipeline.policy.economics import expected_gain, typical_terms
from pipeline.policy.offers import Pricing

LISTED_SHARE = 0.1
"""Rankings are compared on lists of this share of the customers."""
STEPS = 20
Ranking = Literal["model", "best_column", "newest", "largest_bills"]


class Calls(Record):
    """The calls that the settings would have made, with their gain as foreseen and by what then happened."""

    count: int
    leavers: int
    foreseen_gain: float
    gain: float


class PastList(Record):
    day: date
    customers: int
    leavers: int
    expected_leavers: float
    auc: Estimate
    reached: dict[Ranking, tuple[int, ...]]
    """For each way to rank, the leavers among the first twentieth of the customers, the first two, and so on."""
    foreseen: tuple[float, ...]
    """The same for the model, by its own risks."""
    best_column: str
    best_feature: Feature | None
    """What that input is, if it comes from a related table."""
    calls: Calls


def judge(day: date, scored: pl.DataFrame, training: pl.DataFrame, cleaning: Cleaning, calls: Calls) -> PastList:
    """`scored` has that day's customers with RISK, and the outcome in LEFT. `training` is what the model saw."""
    risk, left, lots = scored[RISK].to_numpy(), scored[LEFT].to_numpy(), draw(scored[KEY].to_numpy(), "ties")
    best = max(cleaning.churn_inputs, key=lambda name: _training_auc(training, name))
    rankings: dict[Ranking, Floats] = {"model": risk, "best_column": _by_column(scored[best], training)}
    if cleaning.tenure:
        rankings["newest"] = (-scored[cleaning.tenure]).fill_null(-np.inf).to_numpy()
    if cleaning.bill:
        rankings["largest_bills"] = scored[cleaning.bill].fill_null(-np.inf).to_numpy()

    def running_total(values: Floats, ranking: Floats) -> list[float]:
        ends = np.arange(1, STEPS + 1) * len(values) // STEPS
        totals: list[float] = np.append(0, np.cumsum(values[np.lexsort((lots, -ranking))]))[ends].tolist()
        return totals

    return PastList(
        day=day,
        customers=scored.height,
        leavers=int(left.sum()),
        expected_leavers=float(risk.sum()),
        auc=auc_estimate(risk, left),
        reached={name: tuple(map(int, running_total(left, ranking))) for name, ranking in rankings.items()},
        foreseen=tuple(running_total(risk, risk)),
        best_column=best,
        best_feature=features_by_name(cleaning.related).get(best),
        calls=calls,
    )


def calls_made(scored: pl.DataFrame, pricing: Pricing, limits: Calling) -> Calls:
    """On the average terms of the best offer, within the capacity and the budget."""
    (terms, loss), left = typical_terms(pricing, scored), scored[LEFT].to_numpy()
    foreseen = expected_gain(scored[RISK].to_numpy() * loss, terms)
    called = np.argsort(-foreseen, kind="stable")[: int((foreseen > 0).sum())][: limits.capacity]
    if limits.budget is not None and terms.offer:
        called = called[: int(limits.budget / terms.offer)]
    return Calls(
        count=len(called),
        leavers=int(left[called].sum()),
        foreseen_gain=float(foreseen[called].sum()),
        gain=float(expected_gain(left * loss, terms)[called].sum()),
    )


def _training_auc(training: pl.DataFrame, name: str) -> float:
    return auc(_by_column(training[name], training), training[LEFT].to_numpy(), training[WEIGHT].to_numpy())


def _by_column(values: pl.Series, training: pl.DataFrame) -> Floats:
    """A category ranks by its churn rate at training, and a number from whichever end left more."""
    then, left = training[values.name], training[LEFT].to_numpy()
    if not values.dtype.is_float():
        codes, codes_then = ((one.to_physical().cast(pl.Int64) + 1).fill_null(0).to_numpy() for one in (values, then))
        size = max(codes.max(), codes_then.max()) + 1
        rates = (np.bincount(codes_then, left, size) + left.mean()) / (np.bincount(codes_then, None, size) + 1)
        by_row: Floats = rates[codes]
        return by_row
    usual = then.median() if then.count() else 0.0
    direction = 1 if auc(then.fill_null(usual).to_numpy(), left) >= 0.5 else -1
    return (direction * values.fill_null(usual)).to_numpy()
