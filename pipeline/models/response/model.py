"""How customers respond to each offer, as it is stored."""

import math
from collections.abc import Mapping
from datetime import date
from typing import Self

from pipeline.core.record import Estimate, Record, Stored
from pipeline.models.findings import Condition
from pipeline.models.scorecard import Scorecard

STARTING_DOUBT = 0.3
"""The reach of the interval that a starting belief is given, until there is evidence."""
_USUAL_DIFFERENCE = 0.2
"""The standard deviation of customers' save rates, as it is believed before any evidence."""
_BEARING = 0.25
"""The precision that one foreseen leaver adds to the save rate of any one customer."""


class Group(Record):
    """Customers whose save rate stands apart from the others'."""

    conditions: tuple[Condition, ...]
    share: float
    """Of the customers in the experiment."""
    save_rate: float


class OfferResponse(Record):
    belief: float
    """The save rate that the settings assume."""
    rate: Estimate
    """The save rate of the customers who were lately given this offer."""
    evidence: float = 0.0
    """How many of those called would have left by now, going by their risks. Old calls count for less."""
    changed_on: date | None = None
    """When the offer most likely began to work differently, if it has."""
    card: Scorecard | None = None
    """Scores each customer's own save rate. It is there only once it has won on held-out customers."""
    groups: tuple[Group, ...] = ()
    """The card in a few rules, highest save rate first."""

    @classmethod
    def assumed(cls, belief: float) -> Self:
        low, high = belief - STARTING_DOUBT, min(belief + STARTING_DOUBT, 1.0)
        return cls(belief=belief, rate=Estimate(value=belief, low=low, high=high))

    @property
    def doubt(self) -> float:
        """About one standard error of the rate."""
        return (self.rate.high - self.rate.low) / 4

    @property
    def personal_doubt(self) -> float:
        """About one standard error of one customer's own rate, which only a part of the evidence bears on."""
        return math.hypot(self.doubt, (_USUAL_DIFFERENCE**-2 + _BEARING * self.evidence) ** -0.5)


class QiniPoint(Record):
    share: float
    """How much of the experiment is called, best first."""
    kept: Estimate
    """Extra stayers for each 1,000 customers in the experiment."""


class Qini(Record):
    points: tuple[QiniPoint, ...]
    area: Estimate
    """Extra stayers for each 1,000 over a random list, averaged over the lengths of the list."""


class Contest(Record):
    """A save rate for each customer against the common one, on customers that neither learned from."""

    held_on: date
    customers: int
    leavers: int
    log_likelihood_gain: float
    won: bool
    qini: Qini | None = None


class Response(Stored):
    offers: dict[str, OfferResponse]
    """By name. The single offer of [costs] is named ""."""
    levels: dict[str, tuple[str, ...]] = {}  # noqa: RUF012
    """The levels of each category that a card reads, in the card's order."""
    contest: Contest | None = None
    """The latest one."""

    @classmethod
    def assumed(cls, save_rates: Mapping[str, float]) -> Self:
        return cls(offers={name: OfferResponse.assumed(rate) for name, rate in save_rates.items()})

    def for_offers(self, beliefs: Mapping[str, float], *, personal: bool = True) -> Self:
        """An offer of which nothing has been learned gets its belief."""
        learned = {name: offer for name, offer in self.offers.items() if offer.evidence}
        if not personal:
            learned = {name: offer.model_copy(update={"card": None, "groups": ()}) for name, offer in learned.items()}
        offers = {name: learned.get(name) or OfferResponse.assumed(belief) for name, belief in beliefs.items()}
        return self.model_copy(update={"offers": offers})

    @property
    def is_personal(self) -> bool:
        """Whether save rates differ from customer to customer."""
        return any(offer.card for offer in self.offers.values())
