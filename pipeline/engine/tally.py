"""The small result of a partition: counts and sums that add up across partitions."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Self

from pipeline.engine.counts import CellCount, RowCounts
from pipeline.models.reasons import Heading
from pipeline.policy.gain_histogram import CallSums, GainHistogram


class Summable:
    def __add__(self, other: Self) -> Self:
        return type(self)(*(getattr(self, one.name) + getattr(other, one.name) for one in fields(self)))  # type: ignore[arg-type]


class Highest(float):
    def __add__(self, other: float) -> Highest:
        return Highest(max(self, other))


class SumsBy[Name](dict[Name, CallSums]):
    def __missing__(self, name: Name) -> CallSums:
        return CallSums()

    def __add__(self, other: Self) -> SumsBy[Name]:
        return SumsBy({name: self[name] + other[name] for name in self | other})


@dataclass(frozen=True)
class Group(Summable):
    customers: int = 0
    leavers: float = 0.0
    """The sum of their risks."""
    at_risk: float = 0.0
    """The sum of risk × lost_customer."""


@dataclass(frozen=True)
class Money(Summable):
    count: int = 0
    total: float = 0.0


@dataclass(frozen=True)
class RowTally(Summable):
    duplicates: int
    rejected: int
    decisions: Counter[str]
    cells: Counter[tuple[str, str]]

    @property
    def counts(self) -> RowCounts:
        scored = self.decisions.total()
        return RowCounts(
            read=scored + self.duplicates + self.rejected,
            scored=scored,
            duplicates=self.duplicates,
            rejected=self.rejected,
            present=scored - self.decisions["left"],
            cells=tuple(CellCount(column=name, cause=why, count=n) for (name, why), n in sorted(self.cells.items())),
        )


@dataclass(frozen=True)
class RiskTally(Summable):
    present: Group
    reachable: int
    histogram: GainHistogram
    """Of those who are reachable."""
    likely: CallSums
    """Reachable, and more likely to leave than to stay."""
    worth_a_call: int
    paying: int
    """Reachable accounts that are worth a call: the list, were there no limits."""
    losses: Money
    highest_risk: Highest
    best_call: Highest
    """The most that a possible call would bring in, before its cost."""


@dataclass(frozen=True)
class CallTally(Summable):
    listed: CallSums
    lines: int
    by_offer: SumsBy[str]
    by_team: SumsBy[str | None]
    beyond_limits: Counter[str | None]
    """By team."""
    explored: int
    call_backs: int

    def teams(self, named: Iterable[str]) -> list[str | None]:
        """Those in the settings, any others that have calls, and lastly None if some calls belong to no team."""
        others = sorted(self.by_team.keys() - set(named), key=lambda name: (name is None, name))
        return [*named, *others]


@dataclass(frozen=True)
class SegmentTally(Summable):
    present: Group
    listed: int
    called: CallSums
    worth_a_call: int


@dataclass(frozen=True)
class Segments:
    each: tuple[SegmentTally, ...]

    def __add__(self, other: Self) -> Segments:
        return Segments(tuple(mine + theirs for mine, theirs in zip(self.each, other.each, strict=True)))


@dataclass(frozen=True)
class BillTally(Summable):
    billed: Money = Money()
    over: Money = Money()
    under: Money = Money()


@dataclass(frozen=True)
class Tally(Summable):
    rows: RowTally
    risks: RiskTally
    calls: CallTally
    segments: Segments
    bills: BillTally
    reasons: Counter[Heading]
