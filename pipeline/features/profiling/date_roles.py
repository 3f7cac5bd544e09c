"""Tells which date column is the start, which the end, and which the date of a panel's rows."""

from datetime import date

import polars as pl

from pipeline.features.cells import per_value
from pipeline.features.date_columns import real_dates
from pipeline.features.labels import says_left
from pipeline.features.profiling.kinds import CUSTOMER_WORDS, MOSTLY, holds_dates
from pipeline.sources.dates import parse_dates
from pipeline.sources.spelling import word_set, words_in

DATE_WORDS = word_set("date dt at on ts time timestamp utc day fecha fec f data datum de del di da du d am of the")
BIRTH_WORDS = word_set(
    "birth birthday birthdate dob born nacimiento nascimento naissance nascita geburtsdatum geboortedatum"
)
FUTURE_WORDS = word_set(
    "renewal renew renews next due expiry expires expiration renovacion vencimiento proximo proxima renovacao "
    "renouvellement echeance rinnovo scadenza verlangerung"
)
_START_WORDS = word_set(
    "start started startdate begin began signup sign signed up join joined since opened open activation activated "
    "registered registration enrolled enrolment enrollment subscribed created creation acquired acquisition alta "
    "inicio ingreso registro inscripcion contratacion creacion adesao cadastro debut inscription souscription beginn "
    "eintritt vertragsbeginn startdatum anmeldung seit inizio attivazione iscrizione ingangsdatum"
)
_END_WORDS = word_set(
    "end enddate stop stopped withdrawn withdrawal withdrew unregistration close closing deleted fin termino fim fine "
    "ende enddatum einddatum vertragsende austritt encerramento"
)
_OF_THE_CUSTOMER = CUSTOMER_WORDS | word_set("subscription sub service membership plan policy contract effective first")
_NOT_A_DEPARTURE = FUTURE_WORDS | word_set("trial period promo promotion discount card contract term commitment last")

LEAST_OPEN = 0.05
"""A column that is filled in for nearly everybody is the end of a term, not of a customer."""
LEAST_AGREEMENT = 0.8
LEAST_DATES_A_CUSTOMER = 1.5
LEAST_SHARE_A_DATE = 0.1
"""In a panel, the usual date has rows for at least this share of all its customers."""


def date_columns(text: pl.DataFrame) -> pl.DataFrame:
    """The columns that hold dates, apart from words such as `No`, read well enough to tell their roles."""
    found = [per_value(cells, _parsed).alias(cells.name) for cells in text if holds_dates(cells)]
    return pl.DataFrame(found).select(real_dates(pl.nth(at)) for at in range(len(found)))


def choose_started(dates: pl.DataFrame) -> str | None:
    """`start_date` beats `created_at`, and `trial_start` is no start."""

    def merit(name: str) -> int:
        words = set(words_in(name)) - DATE_WORDS
        is_start = words & _START_WORDS and words <= _START_WORDS | _OF_THE_CUSTOMER
        if not is_start or dates[name].count() < MOSTLY * dates.height:
            return 0
        return 1 if words & {"created", "creation", "contract", "plan"} else 2

    return max(sorted(filter(merit, dates.columns)), key=merit, default=None)


def choose_ended(dates: pl.DataFrame, left: pl.Series | None, today: date) -> str | None:
    """With a status, the column that is filled in for those who left. Without one, the name must say so."""

    def merit(name: str) -> int:
        has_passed, words = (dates[name] <= today).fill_null(False), set(words_in(name))
        if not 0 < has_passed.sum() <= (1 - LEAST_OPEN) * dates.height:
            return 0
        by_name = 0 if words & _NOT_A_DEPARTURE else 2 if says_left(name) else int(bool(words & _END_WORDS))
        if left is None:
            return by_name
        both, has_notice = (has_passed & left).sum(), (dates[name] > today).fill_null(False)
        agrees = both >= LEAST_AGREEMENT * max(int(has_passed.sum()), int((left & ~has_notice).sum()))
        return (1 + by_name) * agrees

    # Of `cancel_at` and `canceled_at`, the one that more leavers have is the whole record.
    fitting = sorted(filter(merit, dates.columns))
    return max(fitting, key=lambda name: (merit(name), dates[name].count()), default=None)


def choose_row_date(dates: pl.DataFrame, ids: pl.Series) -> str | None:
    """The column by which the same customers come again and again."""

    def dates_a_customer(name: str) -> float:
        rows = pl.DataFrame({"id": ids, "day": dates[name]}).drop_nulls().unique()
        if dates[name].count() < MOSTLY * dates.height or names_an_event(name):
            return 0
        customers, usual_size = rows["id"].n_unique(), rows.group_by("day").len().select(pl.median("len")).item()
        return rows.height / customers if usual_size >= LEAST_SHARE_A_DATE * customers else 0

    best = max(sorted(dates.columns), key=dates_a_customer, default=None)
    return best if best and dates_a_customer(best) >= LEAST_DATES_A_CUSTOMER else None


def names_an_event(name: str) -> bool:
    """Whether a name speaks of something in a customer's life. `month_end` and `period_start` do not."""
    words = set(words_in(name))
    if words & {"month", "week", "period", "mes", "periodo"}:
        return False
    return bool(says_left(name) or words & (_START_WORDS | _END_WORDS | FUTURE_WORDS | BIRTH_WORDS))


def _parsed(cells: pl.Series) -> pl.Series:
    return parse_dates(cells, "day-first")
