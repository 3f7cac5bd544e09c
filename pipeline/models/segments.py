"""Subgroup discovery: the few short rules that contain the most excess risk.

A beam search finds one rule at a time, among the customers that no earlier rule covers (sequential covering).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from operator import attrgetter

import numpy as np
import polars as pl

from pipeline.core.arrays import Codes, Flags, Floats
from pipeline.core.columns import LEFT, WEIGHT
from pipeline.features.schema import Category, Cleaning, Number
from pipeline.models.conditions import candidates, contains, described
from pipeline.models.findings import Condition, Segment
from pipeline.models.fitting.clusters import independent_share
from pipeline.models.fitting.folds import thinned

_MOST_SEGMENTS = 5
_MOST_CONDITIONS = 3
_BEAM = 8
_MOST_ROWS = 30_000
_LEAST_ROWS = 20
_LEAST_SHARE = 0.01
_ODDS_RATIOS = (2.5, 1.3)
"""Sharp rules are taken first, so that a broad, mild one cannot swallow them. Below the last, a rule is too mild."""
_MOST_OVERLAP = 0.5
_BREVITY = 0.8
"""A rule keeps this share of its evidence for each condition, so a longer one must be clearly better."""
_PROOF = math.log(20)
"""The evidence needed once the search is paid for: noise passes on fewer than one table in twenty."""


@dataclass(frozen=True)
class _Rule:
    conditions: tuple[Condition, ...]
    evidence: float
    """The log likelihood ratio of its churn against the usual rate, less the price of searching for it."""
    rate: float


def matches(segment: Segment) -> pl.Expr:
    """True for the segment's members; never null."""
    return contains(segment.conditions).alias("matches")


def memberships(segments: Sequence[Segment], frame: pl.DataFrame) -> list[Flags]:
    """Each segment's rows, and lastly the rows in none of them. Empty without segments."""
    members = [frame.select(matches(segment)).to_series().to_numpy() for segment in segments]
    return [*members, ~np.any(members, axis=0)] if members else []


def find_segments(frame: pl.DataFrame, cleaning: Cleaning) -> tuple[Segment, ...]:
    """At most five segments, strongest first; none where noise explains every difference."""
    inputs = sorted((each for each in cleaning.columns if each.name in cleaning.churn_inputs), key=attrgetter("name"))
    frame = frame.filter(pl.col(WEIGHT) > 0)
    search = _Search(thinned(frame, _MOST_ROWS), inputs)
    left, weights = frame[LEFT].to_numpy(), frame[WEIGHT].to_numpy()
    segments: list[Segment] = []
    while len(segments) < _MOST_SEGMENTS and (rule := search.next_rule()):
        search.uncovered &= ~search.members(rule.conditions)
        conditions = tuple(
            described(one, frame[one.column], is_tenure=one.column == cleaning.tenure)
            for one in _merged(rule.conditions)
        )
        inside = weights * frame.select(contains(conditions)).to_series().to_numpy()
        share, churn_rate = inside.sum() / weights.sum(), np.average(left, weights=inside)
        segments.append(Segment(conditions=conditions, share=share, churn_rate=churn_rate))
    return tuple(segments)


class _Choices:
    """One input's conditions. Rows that meet the same ones share a slot, so one count serves them all."""

    def __init__(self, conditions: list[Condition], values: pl.Series) -> None:
        self.conditions = conditions
        self.lengths = np.array([_length([condition]) for condition in conditions])
        distinct = values.unique().sort(nulls_last=True).to_frame()
        met = distinct.select(contains([each]).alias(str(index)) for index, each in enumerate(conditions)).to_numpy()
        opens_slot = np.append(True, (met[1:] != met[:-1]).any(axis=1))
        position = values.rank("dense").fill_null(distinct.height).to_numpy() - 1
        self.slots: Codes = (np.cumsum(opens_slot) - 1)[position]
        self.met: Floats = met[opens_slot].T.astype(np.float64)

    def totals(self, rows: Codes, amounts: Sequence[Floats]) -> list[Floats]:
        """Each of the rows' amounts, summed for every condition."""
        slots = self.slots[rows]
        return [self.met @ np.bincount(slots, amount, self.met.shape[1]) for amount in amounts]


class _Search:
    def __init__(self, frame: pl.DataFrame, inputs: Sequence[Number | Category]) -> None:
        self.frame = frame
        self.left: Flags = frame[LEFT].to_numpy()
        self.weights: Floats = frame[WEIGHT].to_numpy()
        self.independent = independent_share(frame)
        self.uncovered = np.ones(frame.height, dtype=bool)
        tried = [(candidates(column, frame[column.name]), frame[column.name]) for column in inputs]
        self.choices = [_Choices(conditions, values) for conditions, values in tried if conditions]
        self.price = math.log(1 + sum(len(choices.conditions) for choices in self.choices))
        self.least_size = _LEAST_SHARE * self.weights.sum()
        overall = self.rate(self.uncovered)
        self.least_rates = [ratio * overall / (1 + (ratio - 1) * overall) for ratio in _ODDS_RATIOS]

    def members(self, conditions: Sequence[Condition]) -> Flags:
        return self.frame.select(contains(conditions)).to_series().to_numpy()

    def rate(self, rows: Flags) -> float:
        return float(np.average(self.left[rows], weights=self.weights[rows])) if rows.any() else 0.0

    def next_rule(self) -> _Rule | None:
        usual = self.rate(self.uncovered)
        if not 0 < usual < 1:
            return None
        found: list[_Rule] = []
        parents: list[tuple[Condition, ...]] = [()]
        for _ in range(_MOST_CONDITIONS):
            grown = _ranked([rule for parent in parents for rule in self._extensions(parent, usual)])
            found += grown
            parents = [rule.conditions for rule in grown[:_BEAM]]
            # A first threshold was chosen alone; with its partner known, another may be better.
            parents += [pair[1:] for pair in parents[:3] if len(pair) == 2]
        proven = [rule for rule in _ranked(found) if rule.evidence > _PROOF]
        for least in self.least_rates:
            for rule in proven:
                if rule.rate >= least and self._fits(rule, least, usual):
                    return rule
        return None

    def _fits(self, rule: _Rule, least_rate: float, usual: float) -> bool:
        """Whether it is risky enough, mostly new, and better than itself with any condition dropped."""
        members = self.members(rule.conditions)
        overlap = np.average(~self.uncovered[members], weights=self.weights[members])
        if self.rate(members) < least_rate or overlap > _MOST_OVERLAP:
            return False
        for shorter in combinations(rule.conditions, len(rule.conditions) - 1):
            totals = [amount.sum(keepdims=True) for amount in self._amounts(self._open_rows(shorter))]
            if self._evidence(totals, usual, _length(shorter))[0] >= rule.evidence:
                return False
        return True

    def _extensions(self, parent: tuple[Condition, ...], usual: float) -> list[_Rule]:
        """The parent with the best condition on each input."""
        rows = self._open_rows(parent)
        amounts = self._amounts(rows)
        rules = []
        for choices in self.choices:
            size, leavers, _ = totals = choices.totals(rows, amounts)
            evidence = self._evidence(totals, usual, _length(parent) + choices.lengths)
            if size[best := int(evidence.argmax())]:
                rules.append(_Rule((*parent, choices.conditions[best]), evidence[best], leavers[best] / size[best]))
        return rules

    def _open_rows(self, conditions: Sequence[Condition]) -> Codes:
        return np.flatnonzero(self.members(conditions) & self.uncovered)

    def _amounts(self, rows: Codes) -> list[Floats]:
        weights = self.weights[rows]
        return [weights, weights * self.left[rows], weights**2]

    def _evidence(self, totals: Sequence[Floats], usual: float, length: float | Floats) -> Floats:
        size, leavers, squares = totals
        rows = self.independent * size**2 / np.maximum(squares, 1e-300)
        rate = np.clip(leavers / np.maximum(size, 1e-300), usual, 1 - 1e-12)
        surprise = rate * np.log(rate / usual) + (1 - rate) * np.log((1 - rate) / (1 - usual))
        is_large = (size >= self.least_size) & (rows >= _LEAST_ROWS)
        evidence: Floats = rows * surprise * is_large * _BREVITY ** (length - 1) - length * self.price
        return evidence


def _length(conditions: Sequence[Condition]) -> float:
    """A second level counts as half a condition."""
    return sum(1.5 if len(condition.levels) > 1 else 1.0 for condition in conditions)


def _ranked(rules: Sequence[_Rule]) -> list[_Rule]:
    """Best first, without the same conditions twice."""
    distinct = {frozenset(rule.conditions): rule for rule in rules if len(set(rule.conditions)) == len(rule.conditions)}
    return sorted(distinct.values(), key=lambda rule: -round(rule.evidence, 6))


def _merged(conditions: Sequence[Condition]) -> tuple[Condition, ...]:
    """One condition for each column, which admits what all of that column's conditions admit."""
    merged = []
    for column in dict.fromkeys(condition.column for condition in conditions):
        own = [condition for condition in conditions if condition.column == column]
        merged.append(
            Condition(
                column=column,
                above=max((each.above for each in own if each.above is not None), default=None),
                up_to=min((each.up_to for each in own if each.up_to is not None), default=None),
                levels=tuple(level for level in own[0].levels if all(level in each.levels for each in own)),
            )
        )
    return tuple(merged)
