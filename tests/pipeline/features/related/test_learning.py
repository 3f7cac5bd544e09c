from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from config.errors import InputError
from pipeline.core.columns import ID, KEY, LEFT, WEIGHT
from pipeline.core.keys import id_keys
from pipeline.features.related.joining import joined_columns
from pipeline.features.related.learning import learn_features
from pipeline.features.related.proposal import propose_related
from pipeline.features.schema import AS_OF, Cleaning

DAY = date(2027, 1, 4)
THEN = DAY - timedelta(90)
NO_INPUTS = Cleaning(columns=(), churn_inputs=(), bill_inputs=())


@pytest.fixture(scope="module")
def business():
    """Only failed payments of the last month say who leaves."""
    random, count = np.random.default_rng(0), 30_000
    ids = pl.Series(ID, [f"C{number}" for number in range(2_000)])
    events = pl.DataFrame(
        {
            "id": ids.gather(random.integers(len(ids), size=count)),
            "date": [DAY - timedelta(int(days)) for days in random.integers(0, 300, count)],
            "status": random.choice(["paid", "failed"], count, p=[0.85, 0.15]),
            "amount": random.uniform(5, 50, count).round(2),
            "note": [f"Spoke to person {number} today" for number in range(count)],
        }
    )
    failed = events.filter(pl.col("date").is_between(THEN - timedelta(29), THEN), status="failed")["id"]
    left = random.random(len(ids)) < 0.05 + 0.4 * ids.is_in(failed.implode()).to_numpy()
    rows = ids.to_frame().with_columns(pl.Series(KEY, id_keys(ids)), pl.Series(LEFT, left))
    return events, rows.with_columns(pl.lit(THEN).alias(AS_OF), pl.lit(1.0).alias(WEIGHT))


def learn(events, rows, is_dated=True):
    return learn_features([events], rows, NO_INPUTS, DAY, is_dated=is_dated)


def test_the_feature_that_matters_is_kept_and_little_else(events_of, business):
    events, rows = business
    (related,), values = learn(events_of(events), rows)
    assert values.columns[0] == "payments_status_failed_count_30d"
    assert len(related.features) <= 4
    assert "person" not in related.model_dump_json()


def test_kinds_may_be_numbered(events_of, business):
    events, rows = business
    coded = events.select("id", "date", type_code=pl.col("status").replace_strict({"paid": 10, "failed": 20}))
    assert learn(events_of(coded), rows)[1].columns[0] == "payments_type_code_20_count_30d"


def test_nothing_is_kept_from_events_that_say_nothing(events_of, business):
    events, rows = business
    assert learn(events_of(events), rows.with_columns(pl.col(LEFT).reverse()))[0] == ()


def test_a_protected_trait_is_no_kind_of_event(events_of, business):
    events, rows = business
    gender = pl.col("status").replace({"paid": "male", "failed": "female"})
    related, _ = learn(events_of(events.select("id", "date", gender=gender)), rows)
    assert "gender" not in str(related)


def test_events_that_would_mislead_are_refused(events_of, business):
    events, rows = business
    with pytest.raises(InputError, match="former customers too"):
        learn(events_of(events.filter(pl.col("id").is_in(rows.filter(~pl.col(LEFT))[ID].implode()))), rows)
    with pytest.raises(InputError, match="overlap"):
        learn(events_of(events, events.filter(pl.col("date") < DAY - timedelta(7))), rows)
    with pytest.raises(InputError, match="belongs to a customer"):
        learn(events_of(events.with_columns(id="crm-" + pl.col("id"))), rows)


def test_a_table_without_dates_gives_one_row_a_customer(table_of):
    table = table_of(
        pl.DataFrame({"id": ["7", "7", "7", "7", "8", ""], "item": ["tv", "tv", "box", "box ", "tv", "x"]})
    )
    columns, _ = joined_columns("extras", table, "id", (), None)
    assert sorted(columns.drop(KEY).rows()) == [("box", "3"), ("tv", "1")]


CUSTOMERS = pl.DataFrame({"id": [str(n) for n in range(1, 41)], "account": [f"A{n // 2}" for n in range(40)]})
DAYS = [DAY - timedelta(days) for days in range(60)]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        (
            {"id": range(1, 61), "customer": [1 + n % 20 for n in range(60)], "closed_at": DAYS, "opened_at": DAYS},
            {"id": "customer", "date": "opened_at"},
        ),
        ({"account": [f"A{n % 20}" for n in range(60)], "day": DAYS}, {"matches": "account", "date": "day"}),
        ({"id": [*range(1, 31)] * 2, "paid_on": range(46_300, 46_360)}, {"date": "paid_on"}),
        ({"id": [*range(1, 31)] * 2, "fecha": [*map(str, DAYS[:40]), *["?!"] * 20]}, {"date": "fecha"}),
        ({"id": [*range(1, 31)] * 2, "time_on_site": range(60)}, {}),
        ({"id": range(1, 41), "born": DAYS[:40]}, {}),
    ],
)
def test_init_finds_the_id_and_the_date_of_a_related_table(table_of, columns, expected):
    assert propose_related(table_of(pl.DataFrame(columns), suffix="csv"), CUSTOMERS) == expected
