from datetime import date, timedelta

import polars as pl
import pytest

from pipeline.core.columns import KEY, LEFT
from pipeline.monitoring.feed import FEED, Feed, among

DAY = date(2027, 1, 4)


def on(days, first_key=0):
    return pl.DataFrame([(first_key + key, DAY + timedelta(day)) for key, day in enumerate(days)], FEED, orient="row")


def test_the_window_runs_from_the_day_after_scoring_to_the_horizon():
    customers = pl.DataFrame({KEY: range(6)}, schema={KEY: pl.UInt64})
    known = Feed(on([-3, 0, 1, 90, 91])).outcomes(customers, DAY, DAY + timedelta(90))
    assert known.select(KEY, LEFT).rows() == [(2, True), (3, True), (4, False), (5, False)]


@pytest.mark.parametrize(
    ("days", "silence", "stopped"),
    [
        pytest.param(list(range(-90, 1)) * 30, 14, True, id="a busy feed two weeks silent"),
        pytest.param(list(range(-90, 1)) * 30, 8, False, id="a busy feed a week behind"),
        pytest.param(range(-90, 1, 5), 21, False, id="a small business's quiet weeks"),
        pytest.param(range(-90, 1, 5), 70, True, id="a small business silent for too long"),
        pytest.param([-60, -30, 0] * 900, 29, False, id="a feed dated by the month"),
        pytest.param([-60, -30, 0] * 900, 40, True, id="a monthly feed that missed one"),
        pytest.param([], 7, False, id="a new feed with no rows"),
        pytest.param([], 14, True, id="a feed that never got a row"),
    ],
)
def test_only_a_silence_that_nothing_explains_is_a_stopped_feed(days, silence, stopped):
    alert = Feed(on(days)).stopped(DAY + timedelta(silence), DAY, began=DAY, daily_leavers=30)
    assert (alert is not None) == stopped


def test_a_feed_that_is_behind_but_moving_has_not_stopped():
    feed = Feed(on(list(range(-90, 1)) * 30))
    assert feed.stopped(DAY + timedelta(15), DAY - timedelta(7), DAY, 30) is None


@pytest.mark.parametrize(
    ("keys", "found"), [([], []), ([2, 0, 2, 9], [0, 2]), ([None, 1], [1]), (range(1, 99), [1, 2])]
)
def test_rows_are_picked_by_key_in_their_own_order_whichever_side_is_longer(keys, found):
    assert among(on([5, 6, 7]), pl.Series(keys, dtype=pl.UInt64))[KEY].to_list() == found
