from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from config.errors import InputError
from pipeline.core.columns import ID, KEY, WEIGHT
from pipeline.core.kernels.memo import Memo
from pipeline.core.keys import id_keys
from pipeline.features.related import computing, scanning
from pipeline.features.related.computing import compute_features
from pipeline.features.related.definitions import Feature, Kind, Peers, Related
from pipeline.features.related.lookup import Lookup
from pipeline.features.schema import AS_OF

DAY = date(2027, 1, 4)
FAILED = Kind(column="status", value="failed")


def feature(operation, days, column=None, kind=None, peers=None):
    return Feature(table="payments", operation=operation, days=days, column=column, kind=kind, peers=peers)


FEATURES = (
    *(feature(operation, 30, kind=kind) for operation in ("count", "days_since", "trend") for kind in (None, FAILED)),
    *(feature(operation, 30, "amount") for operation in ("sum", "mean", "last", "trend", "shift")),
    feature("count", 7),
    feature("share", 90, kind=FAILED),
    feature("mean", 90, "amount", FAILED),
    feature("change", 28, "amount"),
)


def computed(events, rows, features=FEATURES, **options):
    related = Related(name="payments", features=tuple(features), steps={"amount": 0.0001})
    return compute_features(related, events, rows, **options).features


def customers(ids, days=(DAY,)):
    return pl.DataFrame([(one, day, 1.0) for day in days for one in ids], [ID, AS_OF, WEIGHT], orient="row")


def payments(seed, count=1500):
    random = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "id": (random.random(count) ** 3 * 30).astype(int).astype(str),
            "date": [DAY + timedelta(int(days)) for days in random.integers(-300, 40, count)],
            "status": random.choice(["paid", "failed", " FAILED", ""], count),
            "amount": pl.Series(random.normal(20, 15, count).round(2)).scatter(range(0, count, 9), None),
        }
    )


def plainly(one, events, day):
    """The plain twin of the window kernel: one customer's events, looked through for each feature."""

    def window(days, skipped=0, kind=one.kind, column=one.column):
        aged = [((day - event["date"]).days, event) for event in events]
        return [
            (age, event[column] if column else 1)
            for age, event in aged
            if skipped <= age < days
            and (not kind or event["status"].strip().lower() == kind.value)
            and (not column or event[column] is not None)
        ]

    def total(*span, **options):
        return sum(value for _, value in window(*span, **options))

    def over(above, below):
        return above / below if above is not None and below and below > 0 else None

    def mean(*span):
        return over(total(*span), len(window(*span)))

    def last(*span):
        return max(((-age, value) for age, value in window(*span)), default=(0, None))[1]

    def trend():
        observed = max((age for age, _ in window(180, kind=None, column=None)), default=0) + 1 - 30
        is_known = observed >= 30 and len(window(180, 30)) >= 3
        return over(total(30) / 30, total(180, 30) / observed) if is_known else None

    return {
        "count": lambda: total(one.days),
        "sum": lambda: total(one.days),
        "mean": lambda: mean(one.days),
        "share": lambda: over(total(one.days), total(one.days, kind=None)),
        "last": lambda: last(one.days),
        "days_since": lambda: min((age for age, _ in window(one.days)), default=one.days),
        "trend": trend,
        "shift": lambda: over(mean(30), mean(180, 30)),
        "change": lambda: None if None in (last(45), last(73, 28)) else last(45) - last(73, 28),
    }[one.operation]()


@pytest.mark.parametrize("seed", range(2))
def test_every_feature_is_what_a_look_through_the_events_gives(events_of, seed):
    events, rows = (
        payments(seed),
        customers(map(str, range(1, 33)), [DAY]).vstack(customers("123", [DAY - timedelta(45)])),
    )
    found = computed(events_of(events), rows)
    for one in FEATURES:
        expected = [plainly(one, events.filter(id=who).to_dicts(), day) for who, day, _ in rows.iter_rows()]
        assert found[one.name].to_list() == pytest.approx(expected), one.name


@pytest.mark.parametrize("seed", range(2))
def test_order_files_formats_blocks_and_later_events_change_not_one_bit(events_of, monkeypatch, seed):
    events, rows = payments(seed), customers([str(one) for one in range(30)], [DAY - timedelta(20), DAY])
    features = [*FEATURES, feature("sum", 90, "amount", peers=Peers())]
    expected = computed(events_of(events.filter(pl.col("date") <= DAY)), rows, features)
    monkeypatch.setattr(computing, "MOST_CELLS", 500)
    monkeypatch.setattr(scanning, "MOST_HELD", 2500)
    monkeypatch.setattr("pipeline.features.related.batches._BATCH_ROWS", 100)
    parts = (events.sample(fraction=1, shuffle=True, seed=seed) if seed else events.sort("date")).iter_slices(600)
    found = computed(events_of(*parts, suffix="csv" if seed else "parquet"), rows, features)
    assert_frame_equal(found, expected, check_exact=True)


def counts(events_of, typed, known):
    events = events_of(pl.DataFrame({"id": typed}).with_columns(date=DAY))
    return computed(events, customers(known), [feature("count", 7)]).to_series().to_list()


@pytest.mark.parametrize(
    ("typed", "known", "expected"),
    [
        (["24916.0", " 24916", "c7", "0042", "x", None], ["24916", "C7", "42", "9"], [2, 1, 1, 0]),
        ([42, 42, 7, 8, None], ["0042", "7"], [2, 1]),
        ([42, 42, 7, 8, 6, 43, -(2**63), 2**63 - 1, None], ["42", "7"], [2, 1]),
        ([10**15, 7, 8, None], [str(10**15), "7"], [1, 1]),
        ([42.0, 7.0], ["42", "7"], [1, 1]),
        (["aB", "Ab", "Ab", "ab"], ["aB", "Ab"], [1, 2]),
        (["", None, "a"], [None, "a"], [0, 1]),
    ],
)
def test_ids_match_as_everywhere_else(events_of, typed, known, expected):
    assert counts(events_of, typed, known) == expected


def test_a_lookup_gives_each_customer_their_own_values_and_a_stranger_none(tmp_path):
    ids = pl.Series("id", ["a", "b", "c"])
    columns = pl.DataFrame({KEY: id_keys(ids), "size": [2.5, None, 0.0], "home": ["rented", "owned", None]})
    columns = columns.with_columns(blank=pl.lit(None, pl.String)).sort(KEY)
    asked = pl.DataFrame({"id": ["c", "x", " a", "b"]})
    found = Lookup.store(columns, "id", tmp_path).compute(asked)
    assert found.rows() == [(0.0, None, None), (None,) * 3, (2.5, "rented", None), (None, "owned", None)]
    assert Lookup.store(columns.clear(), "id", tmp_path).compute(asked).rows() == [(None,) * 3] * 4


def test_ids_that_a_spreadsheet_has_rounded_stop_the_run(events_of):
    with pytest.raises(InputError, match="rounded"):
        counts(events_of, ["5.69124E+11"], ["569124000001"])


def typed_dates(usable, *unusable, day=DAY):
    return pl.DataFrame({"date": [*[str(day)] * usable, *unusable]}).with_columns(id=pl.lit("1"))


def test_a_few_unreadable_dates_are_counted_once_and_blank_ones_are_not(events_of):
    recent = typed_dates(20, "31/02/2026", "soon", *[None, "0000-00-00", "N/A"] * 9)
    events = events_of(recent, typed_dates(200, *["soon"] * 8, day=date(2020, 1, 1)), suffix="csv")
    for _ in range(2):
        assert computed(events, customers("1"), [feature("count", 7)]).item() == 20
        assert events.set_aside.count == 10


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_one_file_with_many_unreadable_dates_is_refused_by_name(events_of, suffix):
    events = events_of(typed_dates(2_000), typed_dates(30, *["week 1"] * 10), suffix=suffix)
    with pytest.raises(InputError, match=rf"10 of the 40 events in part-1.{suffix} .* 'week 1' in 'date'"):
        computed(events, customers("1"), [feature("count", 7)])


def test_peers_share_a_date_and_a_category_and_former_customers_are_nobody_s_peers(events_of):
    ids = [str(one) for one in range(60)]
    plans = pl.Series(["small"] * 30 + ["large"] * 30, dtype=pl.Enum(["small", "large"]))
    rows = customers(ids).with_columns(plan=plans).with_columns(pl.Series(WEIGHT, [0.0] + [1.0] * 59))
    events = pl.DataFrame({"id": ids[1:] + ids[30:] * 3}).with_columns(date=DAY)
    found = computed(events_of(events), rows, [feature("count", 7, peers=Peers(column="plan", ratio=True))])
    assert found.to_series().to_list() == [0.0] + [1.0] * 59


def test_training_does_not_see_the_days_by_which_the_feed_always_lags(events_of):
    events = events_of(pl.DataFrame({"id": "1", "date": [DAY - timedelta(days) for days in range(10)]}))
    assert computed(events, customers("1"), [feature("count", 7)], unseen_days=2).item() == 5


@pytest.mark.parametrize("room", [2, 5_000])
def test_the_memo_answers_as_its_function_does_however_full_it_is(room):
    def answer(cells):
        return cells.to_numpy() % 7 - 1

    memo, random = Memo(answer, room), np.random.default_rng(0)
    for _ in range(3):
        cells = pl.Series(random.integers(0, 3_000, 4_000))
        assert (memo(cells) == answer(cells)).all()
