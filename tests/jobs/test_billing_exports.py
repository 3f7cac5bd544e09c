"""Exports of billing systems: prices for mixed periods, and customers who cancel at the end of theirs."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from config.columns import Columns
from config.errors import InputError, SettingsError
from pipeline.features.intervals import months_in
from pipeline.features.monthly_bill import NO_MONTHLY_BILL, with_monthly_bill
from pipeline.features.notices import named_as_notices, on_notice
from pipeline.features.profiling.proposal import propose
from tests.exports import edit, lives, set_up, subscriptions
from tests.histories import customers, table_of
from tests.weeks import MONDAY, calls, decided, run, scores

MONTHS = pl.Series(np.random.default_rng(1).choice([1, 3, 12], 600, p=[0.6, 0.1, 0.3]))
UNITS = pl.Series(np.random.default_rng(2).integers(1, 5, 600))
PRICE = pl.col("bill") * MONTHS


def spelled(monthly, quarterly, yearly):
    return MONTHS.replace_strict({1: monthly, 3: quarterly, 12: yearly})


def bills(frame, folder):
    table = table_of(frame, folder)
    columns = propose(table, Columns(), MONDAY)
    return with_monthly_bill(table, columns).partitions[0].read(numbers=[columns.bill]).frame[columns.bill]


@pytest.mark.parametrize(
    "export",
    [
        {"Amount": PRICE, "Interval": spelled("month", "month", "year"), "Interval Count": spelled(1, 3, 1)},
        {"plan_amount": PRICE, "billing_period": spelled(1, 3, 1), "billing_period_unit": spelled("m", "m", "y")},
        {"price": PRICE, "cycle.interval": spelled("month", "month", "year"), "cycle.frequency": spelled(1, 3, 1)},
        {"price": PRICE, "Billing Cycle": spelled("Monthly", "Every 3 months", "Annually")},
        {"Importe": PRICE, "Periodicidad": spelled("Mensual", "Trimestral", "Anual")},
        {"Preis": PRICE, "Zahlweise": spelled("monatlich", "vierteljährlich", "jährlich")},
        {"fee": PRICE, "billing_period": spelled(30, 90, 365)},
        {"fee": PRICE, "payment_frequency_per_year": spelled(12, 4, 1)},
        {"price": PRICE, "product": spelled("Fibre 300", "Fibre 300 quarterly", "fibre_300_annual")},
        {"price": pl.col("bill") * 12, "interval": pl.lit("year")},
        {"unit_price": PRICE / UNITS.max(), "period": spelled("P1M", "P3M", "P1Y"), "seats": pl.lit(UNITS.max())},
        # These are monthly already, whatever stands beside them.
        {"price": "bill", "contract": spelled("Month-to-month", "One year", "Two year"), "seats": UNITS},
        {"price": "bill", "billing_cycle": spelled("monthly", "quarterly", "annual"), "trial_period": MONTHS},
        {"price": "bill", "billing_cycle": pl.int_range(pl.len()) % 28 + 1},
        {"MRR": "bill", "Amount": PRICE, "Interval": spelled("month", "quarter", "year"), "Quantity": UNITS},
    ],
    ids=" ".join,
)
def test_the_bill_is_monthly_however_the_export_gives_the_period(export, tmp_path):
    found = bills(customers().with_columns(**export).drop("bill"), tmp_path)
    assert found.to_list() == pytest.approx(customers()["bill"].to_list(), abs=0.001)


@pytest.mark.parametrize("amount", [pl.col("bill"), pl.col("bill") * UNITS], ids=["for one", "for all"])
def test_the_quantity_counts_once(amount, tmp_path):
    found = bills(customers().with_columns(Amount=amount, Quantity=UNITS).drop("bill"), tmp_path)
    assert found.to_list() == pytest.approx((customers()["bill"] * UNITS).to_list(), abs=0.001)


@pytest.mark.parametrize(
    ("name", "codes"), [("billing_cycle", ("K1", "K2", "K3")), ("Currency", ("brl", "jpy", "usd"))]
)
def test_periods_in_a_private_code_and_currencies_far_apart_are_a_question(name, codes, tmp_path):
    export = customers().with_columns(spelled(*codes).alias(name), price=PRICE).drop("bill")
    with pytest.raises(SettingsError, match=rf"'{name}', which holds '{codes[0]}'.*--bill price"):
        bills(export, tmp_path)


def test_spellings_of_intervals():
    months = {"Semi-Annually": 6, "semiannual": 6, "2 Years": 24, "6m": 6, "30 days": 1, "annual, billed monthly": 1}
    months |= {"lifetime": None, "0 months": None, "": None}
    assert months_in(pl.Series("interval", list(months))).to_list() == list(months.values())


def test_a_later_export_with_an_unknown_period_gets_no_bill_and_one_without_periods_stops(tmp_path):
    columns = Columns(bill="price", bill_interval="interval")
    later = pl.DataFrame({"price": [120, 500, 30], "interval": ["year", "lifetime", "quarter"]})
    rows = with_monthly_bill(table_of(later, tmp_path), columns).partitions[0].read(numbers=["price"])
    assert rows.frame["price"].to_list() == [10, None, 10]
    assert rows.faults.rows() == [(3, "interval", "lifetime", NO_MONTHLY_BILL)]
    with pytest.raises(InputError, match="no column 'interval'"):
        with_monthly_bill(table_of(later.drop("interval"), tmp_path), columns).partitions[0].read(numbers=["price"])


@pytest.mark.parametrize(
    ("name", "notice", "open_ones"),
    [
        ("Canceled At (UTC)", "2026-12-20 10:00", ["", "1970-01-01", "2019-03-01"]),
        ("subscription.cancel_at", "1800000000", ["0"]),
        ("Fecha de solicitud de baja", "03/04/2026", ["No"]),
        ("Cancel At Period End", "TRUE", ["FALSE", ""]),
        ("pendingCancellation", "1", ["0"]),
        ("will_renew", "false", ["true", ""]),
        ("Status", "non_renewing", ["active", "past_due", "1"]),
        ("state", "pending-cancel", ["pending", "not cancelling"]),
        ("scheduled_change.action", "cancel", ["pause", ""]),
    ],
)
def test_a_date_a_flag_or_a_status_shows_notice(name, notice, open_ones):
    decoys = ["ended", "notice_period", "cancelled_order", "cancellation_fee", "last_cancel_date", "auto_renew"]
    assert named_as_notices([*decoys, name], Columns(ended="ended")) == [name]
    cells = pl.Series(name, [notice, None, *open_ones])
    started = pl.repeat(MONDAY - timedelta(2000), len(cells), eager=True)
    assert pl.select(on_notice([cells], started)).to_series().to_list() == [True] + [False] * (len(cells) - 1)


def test_yearly_customers_are_worth_no_more_and_those_who_have_cancelled_are_not_called(tmp_path):
    everybody, place = subscriptions(lives(1200)).rename({"canceled_at": "Ended At"}), pl.int_range(pl.len())
    is_open, is_yearly = pl.col("Ended At").is_null(), place % 3 == 0
    monthly = pl.col("plan").replace_strict({"Basic": 20, "Plus": 30, "Max": 50})
    everybody = everybody.with_columns(
        (is_open & (place % 20 == 0)).alias("Cancel At Period End"),
        pl.when(is_open & (place % 20 == 1)).then(MONDAY - timedelta(1)).otherwise("Ended At").alias("Canceled At"),
        Amount=monthly * pl.when(is_yearly).then(12).otherwise(1),
        Interval=pl.when(is_yearly).then(pl.lit("year")).otherwise(pl.lit("month")),
    ).filter(pl.col("created_at") < MONDAY - timedelta(1))
    set_up(everybody, tmp_path, ended="Ended At")
    edit(tmp_path, "# lost_customer = 300.0", 'lost_customer = "24 * Amount" #')
    week = run(tmp_path)

    leaving = everybody.filter(is_open, pl.col("Cancel At Period End") | pl.col("Canceled At").is_not_null())
    assert decided(week, "on_notice") == set(pl.read_csv(week.on_notice)["customer_id"]) == set(leaving["id"])
    assert calls(week).height
    scored = scores(week).join(everybody, left_on="customer_id", right_on="id")
    assert scored["expected_bill"].to_list() == pytest.approx(scored.select(monthly).to_series().to_list(), rel=0.05)
    assert scored["expected_gain"].max() < 24 * 50
