"""What a call is worth on one set of terms for everybody, as a look back at past customers takes them."""

from dataclasses import dataclass

import polars as pl

from pipeline.core.arrays import Floats
from pipeline.core.columns import LOSS
from pipeline.policy.offers import Pricing, expected_incentive, revenue_kept


@dataclass(frozen=True)
class Terms:
    offer: float
    """What a call costs, its expected incentive included."""
    save_rate: float


def typical_terms(pricing: Pricing, scored: pl.DataFrame) -> tuple[Terms, Floats]:
    """The average terms of the offer that pays most over these rows, and what losing each row would cost."""
    priced, gains = pricing.price_offers(scored), {}
    for offer in pricing.offers:
        spend, save_rate = pl.col(offer.column("cost")) + expected_incentive(offer), pl.col(offer.column("save_rate"))
        terms = Terms(*priced.select(spend.mean(), save_rate.mean()).row(0))
        gains[terms] = priced.select((revenue_kept(offer) - spend).clip(0).sum()).item()
    return max(gains, key=gains.__getitem__), priced[LOSS].to_numpy()


def expected_gain[Amount: (float, Floats)](at_risk: Amount, terms: Terms) -> Amount:
    """`at_risk` is risk × lost_customer."""
    return at_risk * terms.save_rate - terms.offer


def threshold(terms: Terms, loss: float) -> float:
    """The risk above which a call pays. At 1, none does."""
    return min(1.0, terms.offer / (terms.save_rate * loss)) if terms.save_rate * loss > 0 else 1.0
