"""Tells what a column holds. Its values decide; its name only settles what they leave open."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl

from pipeline.core.arrays import Floats
from pipeline.sources.dates import looks_like_dates
from pipeline.sources.numbers import NULL_SPELLINGS, means_no_number, parse_numbers
from pipeline.sources.spelling import word_set, words_in

Kind = Literal["number", "category", "empty", "constant", "date", "id", "personal", "text"]

UNUSABLE: tuple[Kind, ...] = ("empty", "constant", "date", "id", "personal", "text")
FEW_VALUES = 20
MOSTLY, NEARLY_ALL = 0.8, 0.9
LEAST_BLANKS, LEAST_BLANK_SHARE = 5, 0.02
MOST_SLIPS, MOST_SLIPS_IN_FLAGS, MOST_WORDS = 0.1, 0.01, 3
MOST_ROWS_AN_ID = 5
LEAST_EXPECTED_REPEATS, MOST_OF_EXPECTED_REPEATS = 7, 0.15
LONG_CODE = 1e7
WHOLE_NUMBER = r"^\d+(?:[.,]0)?$"

ID_WORDS = word_set("id uuid guid key ref no nr nro num number numero rut dni cpf ssn iban imei imsi")
CUSTOMER_WORDS = word_set(
    "customer cust client cliente user usuario account acct cuenta subscriber member kunde kunden abonado"
)
_FILLERS = CUSTOMER_WORDS | word_set(
    "first last full given family middle company business contact billing home work de del do 1 2"
)
_NAMES = word_set(
    "name surname forename firstname lastname fullname customername nombre nombres apellido apellidos nome "
    "sobrenome cognome nom prenom vorname nachname naam username"
)
_PHONES = word_set("mobile cell celular movil tel msisdn whatsapp handy fax number no num numero")
_PHONE_STEMS = ("phone", "telef", "fono")
_ADDRESS_STEMS = ("address", "addr", "street", "direccion", "domicilio", "calle", "adresse", "strasse", "endereco")

_DATE_WORDS = word_set(
    "date fecha datum timestamp ts at on since created updated start started end ended signup joined canceled "
    "cancelled renewal renews expires"
)
_WORDS_OF_AMOUNTS = word_set("on end start renewal")
"""These name amounts as often as dates, so only Unix time, which few amounts resemble, is a date under them."""
_PERIOD_WORDS = word_set("month week day period snapshot year yyyymm ym as of mes periodo mois monat")
_SPREADSHEET_DAYS, _MONTH_NUMBERS, _UNIX_TIMES = (20_000, 60_000), (199_000, 210_000), (5e8, 3e15)
_MAY_BE_A_DATE = r"^.{6}"
_MAIL = r"^[^@\s]+@[^@\s]+\.[a-z]+$"
_PHONE = r"^(?:\+\d[\d ().-]{7,}|\(\d{2,4}\)[\d .-]{6,}|\d{3}[-.]\d{3}[-.]\d{4})$"


@dataclass(frozen=True)
class Cells:
    """A column as typed, without its blanks. Each different cell is held, and looked at, once."""

    name: str
    values: pl.Series
    counts: pl.Series
    rows: int

    @classmethod
    def of(cls, column: pl.Series) -> Cells:
        counted = column.drop_nulls().rename("cell").value_counts()
        text = counted["cell"].str.strip_chars()
        cells = cls(column.name, text, counted["count"], len(column))
        return cells.where(~text.str.to_lowercase().is_in(sorted(NULL_SPELLINGS)))

    @property
    def filled(self) -> int:
        return int(self.counts.sum())

    @property
    def distinct(self) -> int:
        return self.values.n_unique()

    def where(self, holds: pl.Series) -> Cells:
        return replace(self, values=self.values.filter(holds), counts=self.counts.filter(holds))

    def share(self, holds: pl.Series) -> float:
        """Of the filled cells."""
        return self.where(holds).filled / max(self.filled, 1)

    def mostly(self, pattern: str) -> bool:
        return self.share(self.values.str.contains(f"(?i){pattern}")) >= MOSTLY


def kind_of(column: pl.Series) -> Kind:
    """`column` is text, with one row a customer."""
    return _kind(Cells.of(column))


def holds_dates(column: pl.Series) -> bool:
    """Apart from cells such as `No` and `0`, which stand for no date."""
    cells = Cells.of(column)
    stated = cells.where(cells.values.str.contains("[1-9]"))
    if _spells_dates(stated):
        return True
    return bool(set(words_in(cells.name)) & (_DATE_WORDS | _PERIOD_WORDS)) and _kind(stated) == "date"


def holds_numbers(column: pl.Series) -> bool:
    """For a column that the settings take for numbers, where it is enough that most cells are."""
    cells = Cells.of(column)
    return cells.share(parse_numbers(cells.values).is_not_null()) > 1 / 2 or _numbers(cells) is not None


def _kind(cells: Cells) -> Kind:
    distinct = cells.values.str.to_lowercase().n_unique()
    if distinct == 0:
        return "empty"
    if distinct == 1:
        # A box that is ticked or left blank says something; a few stray blanks do not.
        is_a_box = cells.rows - cells.filled >= max(LEAST_BLANKS, LEAST_BLANK_SHARE * cells.rows)
        return "category" if is_a_box else "constant"
    if _spells_dates(cells):
        return "date"
    if cells.mostly(_MAIL) or (distinct > FEW_VALUES and _is_personal(cells)):
        return "personal"
    if (numbers := _numbers(cells)) is not None:
        return _kind_of_numbers(cells, numbers)
    if distinct >= NEARLY_ALL * cells.rows and not cells.mostly(r"\s"):
        return "id"
    is_scattered = distinct > max(FEW_VALUES, cells.filled / 2)
    return "text" if is_scattered or cells.mostly(r"^https?://") else "category"


def _spells_dates(cells: Cells) -> bool:
    # Most columns fail the first test, which is far quicker.
    return cells.mostly(_MAY_BE_A_DATE) and cells.share(looks_like_dates(cells.values)) >= MOSTLY


def _numbers(cells: Cells) -> Cells | None:
    """The cells as numbers, if the rest is a few slips or a few words such as "unknown"."""
    if not cells.values.str.contains(r"\p{N}").any():
        return None
    stated = cells.where(~means_no_number(cells.values))
    parsed = parse_numbers(stated.values)
    words, numbers = stated.where(parsed.is_null()), replace(stated, values=parsed).where(parsed.is_not_null())
    has_few_slips = words.filled <= (MOST_SLIPS if numbers.distinct > 2 else MOST_SLIPS_IN_FLAGS) * stated.filled
    has_few_words = words.values.str.to_lowercase().n_unique() <= MOST_WORDS and numbers.distinct > FEW_VALUES
    return numbers if numbers.filled and (has_few_slips or has_few_words) else None


def _kind_of_numbers(cells: Cells, numbers: Cells) -> Kind:
    values = np.unique(numbers.values.to_numpy())
    words = set(words_in(cells.name))
    if _counts_time(words, values):
        return "date"
    if len(values) <= FEW_VALUES or not cells.mostly(WHOLE_NUMBER):
        return "number" if len(values) > 1 else "category"
    if len(values) < NEARLY_ALL * numbers.filled:
        return "id" if "id" in words and len(values) > numbers.filled / MOST_ROWS_AN_ID else "number"
    # Amounts that lie this close together would often coincide; ids never do.
    expected, repeats = len(values) / (3 * np.median(np.diff(values))), numbers.filled - len(values)
    never_repeats = expected >= LEAST_EXPECTED_REPEATS and repeats <= MOST_OF_EXPECTED_REPEATS * expected
    is_long_code = values[0] >= LONG_CODE and values[-1] < 10 * values[0]
    is_named = "id" in words or (bool(words & ID_WORDS) and words <= ID_WORDS | CUSTOMER_WORDS)
    return "id" if never_repeats or is_long_code or is_named else "number"


def _counts_time(words: set[str], values: Floats) -> bool:
    """Whether sorted numbers are a spreadsheet's days, months as in 202611, or Unix time. 0 may stand for no date."""
    values = values[values > 0]

    def lie_within(bounds: tuple[float, float]) -> bool:
        return bool(len(values) and bounds[0] < values[0] <= values[-1] < bounds[1])

    names_a_period = bool(words & _PERIOD_WORDS) and words <= _PERIOD_WORDS | _DATE_WORDS
    if names_a_period or words & _DATE_WORDS - _WORDS_OF_AMOUNTS:
        are_months = lie_within(_MONTH_NUMBERS) and np.isin(values % 100, range(1, 13)).all()
        if are_months or lie_within(_SPREADSHEET_DAYS):
            return True
    return bool(names_a_period or words & _DATE_WORDS) and lie_within(_UNIX_TIMES)


def _is_personal(cells: Cells) -> bool:
    words = set(words_in(cells.name)) - _FILLERS
    joined = "".join(words_in(cells.name))
    if cells.mostly(_PHONE) and not cells.mostly(r"^\+\d+\.\d+$"):
        return True
    if any(stem in joined for stem in _PHONE_STEMS) or (words - ID_WORDS and words <= _PHONES):
        return cells.mostly(r"^(?:\D{0,2}\d){7,15}$") and not cells.mostly(r"^\d+[.,]\d{2,}$")
    is_named = (bool(words) and words <= _NAMES | {"paterno", "materno"}) or any(
        stem in joined for stem in _ADDRESS_STEMS
    )
    if CUSTOMER_WORDS & set(words_in(cells.name)) and not words:
        return cells.mostly(r"\p{L} \p{L}")
    return is_named and cells.mostly(r"\p{L}")
