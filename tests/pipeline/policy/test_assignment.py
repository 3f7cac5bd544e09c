import numpy as np
import polars as pl
import pytest

from pipeline.core.columns import ACCOUNT, OFFER, PROBABILITY
from pipeline.core.keys import id_keys
from pipeline.models.response.model import Response
from pipeline.policy.accounts import AT_RISK
from pipeline.policy.assignment import WANTED, Exploration, assign_offers
from pipeline.policy.offers import Offer

ACCOUNTS = 40_000


@pytest.mark.parametrize(
    ("gains", "chances"),
    [
        # One standard error of a customer's rate is worth 25.
        ((50, 30, 5), (1 / 2.1, 1 / 2.1, 0.1 / 2.1)),
        ((20, -1, None), (1, 0, 0)),
        # At a hopeful rate a call keeps 30 more, so a loss of 15 is half way to the threshold.
        ((-15, -31, None), (0.1 * 0.5 / 2, 0, 0)),
        ((None, None, None), (0, 0, 0)),
    ],
)
def test_each_offer_is_given_as_often_as_its_logged_probability_says(gains, chances):
    offers = [Offer(name, 0, 0) for name in "abc"]
    accounts = pl.DataFrame({ACCOUNT: id_keys(pl.Series(np.arange(ACCOUNTS)).cast(pl.String)), AT_RISK: 100.0})
    for offer, gain in zip(offers, gains, strict=True):
        figures = {"gain": gain, "spend": 30 - (gain or 0), "save_rate": 0.3}
        accounts = accounts.with_columns(
            pl.lit(figures[name], pl.Float64).alias(offer.column(name)) for name in figures
        )
    exploration = Exploration("2027-W01", 0.1, 1, Response.assumed(dict.fromkeys("abc", 0.3)))
    selected = assign_offers(accounts, offers, exploration).filter(WANTED)
    for name, chance in zip("abc", chances, strict=True):
        given = selected.filter(pl.col(OFFER) == name)
        assert given.height / ACCOUNTS == pytest.approx(chance, rel=0.1)
        assert given[PROBABILITY].to_numpy() == pytest.approx(chance)
