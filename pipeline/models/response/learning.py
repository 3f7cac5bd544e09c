"""Learns the response from the experiment so far: common rates every week, and differences now and then."""

import math
from collections.abc import Mapping, Sequence
from datetime import date, timedelta

import numpy as np
import polars as pl

from pipeline.core.arrays import Floats
from pipeline.core.columns import LEFT, OFFER, RISK
from pipeline.models.response.common_rate import common_rates
from pipeline.models.response.experiment import EXPECTED, TREATED, at_most, freshness
from pipeline.models.response.model import Contest, OfferResponse, Response
from pipeline.models.response.qini import qini
from pipeline.models.response.responder import Responder

_FEWEST_LEAVERS = 100
"""With fewer, not even a large difference between customers would show."""
_MOST_ROWS = 30_000
_GAIN_TO_WIN = 5.0
"""In held-out log likelihood: odds of about 150 to 1. Errors in the risks alone often gain a little."""
_GAIN_FOR_FULL_EFFECT = 12.0
"""A card that only just wins may have won by chance, and those whom it drops could not prove it wrong. It is shrunk."""
_LEAST_SUPPORT = -4.0
"""The controls may be too few to confirm the differences, but must not speak clearly against them."""
_AMPLE_LEAVERS, _MOST_CAUTION = 2_000, 2.0
"""Risks that were learned from fewer leavers have larger errors, so bars and doubts grow with their standard error."""
_MORE_LEAVERS = 1.3
_SOONEST, _LATEST = timedelta(weeks=2), timedelta(weeks=4)
"""The wait between contests: short while the leavers grow by `_MORE_LEAVERS` times, and otherwise long."""


def learn_response(
    rows: pl.DataFrame,
    beliefs: Mapping[str, float],
    inputs: Sequence[str],
    as_of: date,
    before: Response | None = None,
    training_leavers: float = _AMPLE_LEAVERS,
) -> Response:
    """`rows` is the experiment. Without `inputs`, everybody has the common rate.

    `training_leavers` says how many leavers the risks were learned from.
    """
    rows = rows.filter(pl.col(EXPECTED) > 0, pl.col(OFFER).is_in(list(beliefs)))
    if not rows[TREATED].any():
        return Response.assumed(beliefs)
    fitted = before.for_offers(beliefs) if before and inputs else Response.assumed(beliefs)
    caution = float(np.clip(math.sqrt(_AMPLE_LEAVERS / max(training_leavers, 1)), 1, _MOST_CAUTION))
    if inputs and _contest_is_due(rows, fitted.contest, as_of):
        fitted = _hold_contest(at_most(rows, _MOST_ROWS), beliefs, inputs, as_of, caution)
    differences, means = _differences(rows, fitted, as_of)
    offers = common_rates(rows, beliefs, as_of, differences, caution)
    for name, mean in means.items():
        offers[name] = _with_card(offers[name], fitted.offers[name], mean)
    return Response(offers=offers, levels=fitted.levels, contest=fitted.contest)


def _contest_is_due(rows: pl.DataFrame, last: Contest | None, as_of: date) -> bool:
    leavers = min(rows[LEFT].sum(), (~rows[LEFT]).sum())
    if leavers < _FEWEST_LEAVERS:
        return False
    if last is None:
        return True
    has_grown = rows[LEFT].sum() >= _MORE_LEAVERS * last.leavers * max(rows.height / _MOST_ROWS, 1)
    return as_of - last.held_on >= (_SOONEST if has_grown else _LATEST)


def _hold_contest(
    rows: pl.DataFrame, beliefs: Mapping[str, float], inputs: Sequence[str], as_of: date, caution: float
) -> Response:
    """Only the cards, their groups and the contest count in what this returns."""
    from pipeline.models.response.differences import Differences
    from pipeline.models.response.groups import find_groups

    differences = Differences(rows, inputs, list(beliefs), as_of)
    held_out, gain = differences.held_out() if differences.are_possible else (np.zeros(rows.height), 0.0)
    won = gain >= _GAIN_TO_WIN * caution and differences.control_support(held_out) > _LEAST_SUPPORT / caution**2
    rates = common_rates(rows, beliefs, as_of, caution=caution)
    common = rows[OFFER].replace_strict({name: one.rate.value for name, one in rates.items()}).to_numpy()
    contest = Contest(
        held_on=as_of,
        customers=rows.height,
        leavers=int(rows[LEFT].sum()),
        log_likelihood_gain=round(gain, 2),
        won=won,
        qini=qini(rows, rows[RISK].to_numpy() * (common + won * held_out)),
    )
    offers = dict(rates)
    strength = min(gain / (_GAIN_FOR_FULL_EFFECT * caution), 1)
    for name, card in differences.cards(strength).items() if won else ():
        offers[name] = offers[name].model_copy(update={"card": card, "groups": find_groups(card, rows)})
    read = {name for offer in offers.values() if offer.card for name in offer.card.spreads}
    levels = {name: tuple(kind.categories) for name in sorted(read) if isinstance(kind := rows.schema[name], pl.Enum)}
    return Response(offers=offers, levels=levels, contest=contest)


def _differences(rows: pl.DataFrame, fitted: Response, as_of: date) -> tuple[Floats, dict[str, float]]:
    """Each row's score less the mean score of those given its offer; and those means, for the offers with a card."""
    differences, means = np.zeros(rows.height), {}
    weights = rows[EXPECTED].to_numpy() * freshness(rows, as_of)
    for name, scores in Responder(fitted).save_rates(rows).items():
        given = (rows[TREATED] & (rows[OFFER] == name)).to_numpy()
        if fitted.offers[name].card and given.any():
            means[name] = float(np.average(scores[given], weights=weights[given]))
            differences[given] = scores[given] - means[name]
    return differences, means


def _with_card(common: OfferResponse, fitted: OfferResponse, mean_score: float) -> OfferResponse:
    """Moves the card, and its groups, so that it gives the common rate on average."""
    assert fitted.card
    shift = common.rate.value - mean_score
    card = fitted.card.model_copy(update={"intercept": round(fitted.card.intercept + shift, 6)})
    groups = [one.model_copy(update={"save_rate": round(one.save_rate + shift, 4)}) for one in fitted.groups]
    return common.model_copy(update={"card": card, "groups": tuple(groups)})
