from datetime import date

import polars as pl
import pytest

from config.errors import InputError
from pipeline.sources.dates import looks_like_dates, parse_dates


def test_the_usual_spellings_of_a_date_are_understood():
    spellings = ["2027-01-04", "2027/1/4", "2027-01-04T10:30:00Z", "20270104", "4 Jan 2027", "04-JAN-27", "46391"]
    spellings += ["January 4th, 2027", "4 de enero de 2027"]
    assert parse_dates(pl.Series(spellings)).to_list() == [date(2027, 1, 4)] * len(spellings)


@pytest.mark.parametrize("cells", [[], [None], ["", "soon", "2027-02-30", "31/31/2027"]])
def test_what_is_no_date_is_null(cells):
    dates = parse_dates(pl.Series(cells, dtype=pl.String))
    assert (dates.dtype, dates.to_list()) == (pl.Date, [None] * len(cells))


def test_one_clear_date_settles_the_order_for_its_column():
    assert parse_dates(pl.Series(["03/04/2027", "25/04/2027"]))[0] == date(2027, 4, 3)
    assert parse_dates(pl.Series(["03/04/2027", "04/25/2027"]), "day-first")[0] == date(2027, 3, 4)


@pytest.mark.parametrize("cells", [["03/04/2027"], ["03/04/2027", "25/04/2027", "04/25/2027"]])
def test_an_unsettled_order_needs_the_setting(cells):
    with pytest.raises(InputError, match=r"'left_on'.*data\.date_order"):
        parse_dates(pl.Series("left_on", cells))
    assert parse_dates(pl.Series(cells), "month-first")[0] == date(2027, 3, 4)


def test_dates_and_months_look_like_dates_and_codes_and_amounts_do_not():
    dates = ["2026-11", "Nov 2026", "20270104", "03/04/2027", "4 de enero de 2027", "2027-01-04 10:30"]
    others = ["20991399", "46391", "1.234,50", "1,234.50", "10.1.10.20", "Marketing", "555-12-3456", "2026"]
    assert looks_like_dates(pl.Series(dates + others)).to_list() == [True] * len(dates) + [False] * len(others)


@pytest.mark.parametrize("kind", [pl.String, pl.Int64, pl.Float64])
def test_unix_times_and_other_numbers_are_dates_as_text_or_stored(kind):
    counts = pl.Series([1799020800, 1799107199, 1799020800123, 46391, 20270104, 202701, 0, 253402300799, None])
    assert parse_dates(counts.cast(kind)).to_list() == [date(2027, 1, 4)] * 5 + [date(2027, 1, 1), None, None, None]


def test_a_month_is_its_first_day():
    months = ["2026-11", "2026/11", "11/2026", "Nov 2026", "noviembre de 2026", "Nov-26"]
    assert parse_dates(pl.Series(months)).to_list() == [date(2026, 11, 1)] * len(months)


def test_spellings_may_be_mixed_and_the_dates_that_mark_open_accounts_stay_dates():
    cells = ["9999-12-31", "1900-01-01 00:00", None, "25/04/2027 9:30 PM", "2027-01-04T23:30:00-05:00", "2027-01-045"]
    days = [date.max, date(1900, 1, 1), None, date(2027, 4, 25), date(2027, 1, 4), None]
    assert parse_dates(pl.Series(cells)).to_list() == days


def test_microseconds_and_long_columns_of_few_days_are_read():
    cells = pl.Series(["1799020800000000", "4 Jan 2027", "13/01/2027", None] * 3000)
    assert parse_dates(cells).to_list() == [date(2027, 1, 4), date(2027, 1, 4), date(2027, 1, 13), None] * 3000
