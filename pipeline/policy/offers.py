"""What each offer costs and is worth, line by line. A new kind of cost or of eligibility belongs here."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from config.settings import Settings
from pipeline.core.columns import LOSS, RISK
from pipeline.models.response.responder import Responder
from pipeline.policy.formulas import Formulas, amount, condition

LOST_CUSTOMER = "costs.lost_customer"


@dataclass(frozen=True)
class Offer:
    name: str
    cost: float | str
    incentive: float | str
    eligible: str | None = None
    uptake: float = 1.0
    """The share of those who would have stayed anyway who are reached and take the incentive."""

    def setting(self, key: str) -> str:
        return f"offers.{self.name}.{key}" if self.name else f"costs.{'offer' if key == 'cost' else key}"

    def column(self, figure: str) -> str:
        """The name of one of the figures that `price_offers` adds for this offer."""
        return f"__{figure} of {self.name}"


def offers_in(settings: Settings, uptakes: Mapping[str, float]) -> tuple[Offer, ...]:
    """`uptakes` are those that call results have shown."""
    costs = settings.costs
    several = tuple(
        Offer(name, costs.offer if one.cost is None else one.cost, one.incentive, one.eligible, uptakes.get(name, 1.0))
        for name, one in settings.offers.items()
    )
    return several or (Offer("", costs.offer, costs.incentive, uptake=uptakes.get("", 1.0)),)


def formulas_in(settings: Settings) -> dict[str, str]:
    keys = ("cost", "incentive", "eligible")
    values = {offer.setting(key): getattr(offer, key) for offer in offers_in(settings, {}) for key in keys}
    values[LOST_CUSTOMER] = settings.costs.lost_customer
    return {setting: value for setting, value in values.items() if isinstance(value, str)}


@dataclass(frozen=True)
class Pricing:
    lost_customer: float | str
    offers: tuple[Offer, ...]
    formulas: Formulas
    responder: Responder

    def price_offers(self, scored: pl.DataFrame) -> pl.DataFrame:
        """Adds LOSS and, for each offer, the line's `save_rate`, `cost`, `incentive` and whether it is `eligible`."""
        inputs, own_rates = self.formulas.inputs(scored), self.responder.own_save_rates(scored)
        columns = [amount(self.lost_customer, inputs, LOST_CUSTOMER).alias(LOSS)]
        for offer in self.offers:
            figures = {
                "save_rate": pl.lit(own_rates.get(offer.name, self.responder.response.offers[offer.name].rate.value)),
                "cost": amount(offer.cost, inputs, offer.setting("cost")),
                "incentive": amount(offer.incentive, inputs, offer.setting("incentive")),
                "eligible": condition(offer.eligible, inputs, offer.setting("eligible")),
            }
            columns += [figure.alias(offer.column(name)) for name, figure in figures.items()]
        return scored.with_columns(columns)


def revenue_kept(offer: Offer) -> pl.Expr:
    """Gain is risk × response: what the line would lose, times the share of that which the call prevents."""
    return pl.col(RISK) * pl.col(LOSS) * pl.col(offer.column("save_rate"))


def expected_incentive(offer: Offer) -> pl.Expr:
    """It is paid to those whom it keeps, and to those who take it and would have stayed anyway."""
    if not offer.incentive:
        return pl.lit(0.0)
    kept = pl.col(RISK) * pl.col(offer.column("save_rate")).clip(0)
    return pl.col(offer.column("incentive")) * (kept + offer.uptake * (1 - pl.col(RISK)))
