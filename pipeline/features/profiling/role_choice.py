"""Finds the customer's id, the account, the tenure and codes among columns that nobody has described."""

import re

import polars as pl

from pipeline.features.profiling.kinds import (
    CUSTOMER_WORDS,
    FEW_VALUES,
    ID_WORDS,
    NEARLY_ALL,
    WHOLE_NUMBER,
    Cells,
    Kind,
)
from pipeline.sources.numbers import parse_numbers
from pipeline.sources.spelling import made_of, word_set, words_in

MOST_ROWS_A_CUSTOMER = 40
LEAST_LEADING_ZEROS = 0.02

_NO_CUSTOMER = re.compile(r"^$|row|index|unnamed|column|record|invoice|factura|order|ticket|transaction|session|fila")
_TENURE = word_set("tenure lifetime antiguedad seniority anciennete permanencia antiguidade kundendauer")
_UNITS = word_set("months month days weeks years meses dias anos mois jours monate tage length age duration")
_AS_CUSTOMER = CUSTOMER_WORDS | word_set("service book subscription subscribed membership signup company")
_LINKS = word_set("in on as a with since active en de como als")
_CODES = re.compile(r"(?:^| )(?:id|cod|code|codigo|zip|cp|plz|cep|postal|postcode|zipcode|pincode|areacode)(?: |$)")
_ID_FILLERS = word_set("code cod codigo de del")
_LINE_WORDS = word_set(
    "subscription sub line contract service policy seat sim linea suscripcion contrato servicio poliza assinatura "
    "abonnement ligne contrat vertrag"
)
_ACCOUNT_WORDS = CUSTOMER_WORDS | word_set(
    "household company org organization organisation billing parent hogar compte konto"
)


def choose_id(rows: pl.DataFrame, kinds: dict[str, Kind]) -> str | None:
    def merit(cells: pl.Series) -> int:
        words = made_of(cells.name, ID_WORDS | CUSTOMER_WORDS | _ID_FILLERS)
        column = Cells.of(cells)
        is_named = bool(words & CUSTOMER_WORDS and words - CUSTOMER_WORDS) or words == {"id"}
        if column.filled < NEARLY_ALL * len(cells) or kinds[cells.name] in ("date", "personal"):
            return 0
        if column.distinct < NEARLY_ALL * column.filled:
            # An export may hold several rows of one customer.
            return int(is_named and column.distinct > max(FEW_VALUES, column.filled / MOST_ROWS_A_CUSTOMER))
        if words & CUSTOMER_WORDS and (is_named or kinds[cells.name] == "id"):
            return 4
        is_id = kinds[cells.name] == "id" and not _NO_CUSTOMER.search("".join(words_in(cells.name)))
        return 3 if is_named else 2 * (is_id and ("id" in words_in(cells.name) or not _counts_rows(column)))

    merits = {cells.name: merit(cells) for cells in rows}
    return max(sorted(name for name in merits if merits[name]), key=merits.__getitem__, default=None)


def repeated_ids(rows: pl.DataFrame) -> list[str]:
    """The columns that are named like a customer's or an account's id, and hold some of them more than once."""

    def is_repeated(cells: pl.Series) -> bool:
        words, column = made_of(cells.name, ID_WORDS | _ACCOUNT_WORDS | _ID_FILLERS), Cells.of(cells)
        is_named = words & _ACCOUNT_WORDS or words == {"id"}
        return bool(is_named) and max(FEW_VALUES, len(cells) / MOST_ROWS_A_CUSTOMER) < column.distinct < column.filled

    return sorted(cells.name for cells in rows if is_repeated(cells))


def choose_account(rows: pl.DataFrame, id_column: str) -> str | None:
    """`rows` has one row an id. Several of them share an account."""
    named = (
        name for name in repeated_ids(rows) if name != id_column and (ID_WORDS | _ID_FILLERS) & set(words_in(name))
    )
    return min(named, key=lambda name: rows[name].n_unique(), default=None)


def names_a_line(id_column: str) -> bool:
    """Whether an id is a subscription's, so that one person may have several."""
    return not _LINE_WORDS.isdisjoint(words_in(id_column))


def _counts_rows(cells: Cells) -> bool:
    """Row numbers would name other customers next week."""
    return cells.share(parse_numbers(cells.values).is_between(0, cells.filled / NEARLY_ALL)) == 1


def choose_tenure(numbers: list[str]) -> str | None:
    def merit(name: str) -> int:
        words = made_of(name.rpartition(".")[2], _TENURE | _UNITS | _AS_CUSTOMER | _LINKS)
        if words & _UNITS == {"age"} and "account" not in words:
            return 0
        return 2 if words & _TENURE else int(bool(words & _UNITS and words & _AS_CUSTOMER))

    return max(sorted(filter(merit, numbers)), key=merit, default=None)


def is_code(cells: pl.Series) -> bool:
    column = Cells.of(cells)
    is_named = bool(_CODES.search(" ".join(words_in(cells.name))))
    has_leading_zeros = column.share(column.values.str.contains(r"^0\d\d+$")) > LEAST_LEADING_ZEROS
    return column.mostly(WHOLE_NUMBER) and (is_named or has_leading_zeros)
