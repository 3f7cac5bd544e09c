"""Reads billing intervals, such as `year`, `Quarterly`, `every 6 months`, `P1Y` or `Pro (annual)`, as months."""

import re

import polars as pl

from pipeline.features.cells import per_value
from pipeline.features.tenure import MONTHS_IN
from pipeline.sources.spelling import fold, made_of, word_set, words_in

_DAY, _WEEK, _YEAR = MONTHS_IN["days"], MONTHS_IN["weeks"], MONTHS_IN["years"]
_SPELLINGS = {
    _DAY: "day days daily dia dias diario jour jours tage taglich",
    _WEEK: "wk week weeks weekly semana semanas semanal semaine semaines hebdomadaire woche wochen wochentlich",
    2 * _WEEK: "biweekly fortnight fortnightly quincenal quinzenal",
    1.0: "mo mth month months monthly mes meses mensual mensal mois mensuel mensuelle mese mesi mensile monat monate "
    "monatlich maand maandelijks",
    2.0: "bimonthly bimestre bimestral bimestriel bimestrale",
    3.0: "qtr quarter quarters quarterly trimestre trimestral trimestriel trimestrale quartal quartalsweise "
    "vierteljahrlich kwartaal",
    4.0: "cuatrimestral quadrimestral",
    6.0: "biannual biannually semester semestre semestral semestriel semestrale halbjahr halbjahrlich",
    _YEAR: "yr yrs year years yearly annual annually annum ano anos anual an ans annee annuel annuelle anno annuale "
    "jahr jahre jahrlich jaar jaarlijks",
    2 * _YEAR: "biennial biennially bienal",
    3 * _YEAR: "triennial triennially trienal",
}
_MONTHS = {word: months for months, words in _SPELLINGS.items() for word in words.split()}
_LETTERS = {"d": _DAY, "w": _WEEK, "m": 1.0, "q": 3.0, "y": _YEAR, "a": _YEAR}
_COUNTS = {"half": 0.5, "semi": 0.5, "one": 1, "two": 2, "other": 2, "bi": 2, "three": 3, "four": 4, "six": 6}
_CODE = re.compile(r"p?(\d{0,3}) ?([dwmqya])")
_USUAL_DAYS = {7: _WEEK, 14: 2 * _WEEK, 28: 4 * _WEEK, 30: 1, 31: 1, 90: 3, 91: 3, 180: 6, 360: 12, 365: 12, 366: 12}
_INTERVAL_WORDS = word_set(
    "interval intervals period cycle frequency freq cadence recurrence periodicity billed intervalo periodo ciclo "
    "frecuencia frequencia periodicidad periodicidade periodicite frequence intervall zahlweise turnus"
)
_BESIDE = word_set(
    "billing bill payment payments pay invoice charge plan price subscription recurring renewal unit units type every "
    "count length number in per de facturacion pago cobranca abrechnungs zahlungs"
)


def names_an_interval(name: str) -> bool:
    """Such as `Interval`, `billing_cycle.frequency` or `billing_period_unit`, and not `trial_period`."""
    own = ".".join(name.split(".")[-2:])
    vocabulary = _INTERVAL_WORDS | _BESIDE | word_set("days weeks months years year dias meses")
    return not _INTERVAL_WORDS.isdisjoint(made_of(own, vocabulary) or made_of(own.rpartition(".")[2], vocabulary))


def months_in(cells: pl.Series) -> pl.Series:
    """Null where a cell of an interval column is not understood. Among names of plans, `Basic` is paid monthly."""
    name, is_interval = cells.name, names_an_interval(cells.name)

    def read(distinct: pl.Series) -> pl.Series:
        months = (_in_words(cell) or (_in_code(fold(cell), name) if is_interval else None) for cell in distinct)
        return pl.Series(months, dtype=pl.Float64)

    months = per_value(cells, read).alias(name)
    return months if is_interval else months.fill_null(1.0)


def _in_words(cell: str) -> float | None:
    """Of two intervals, as in `annual, billed monthly`, the last is the one that is billed."""
    words = words_in(re.sub(r"^(semi|half)", r"\1 ", fold(cell)))
    for at in reversed(range(len(words))):
        if words[at] in _MONTHS:
            before = words[at - 1] if at else ""
            # In `Fibre 300 monthly` the number belongs to the plan.
            counts = re.fullmatch(r"[0-9]{1,3}", before) and (at == 1 or not words[at].endswith(("ly", "al")))
            return _times(int(before) if counts else _COUNTS.get(before, 1), _MONTHS[words[at]])
    return None


def _in_code(cell: str, column: str) -> float | None:
    """`Q`, `6m`, ISO 8601's `P1Y`, or a bare number, whose unit may be in the column's name."""
    if code := _CODE.fullmatch(cell):
        return _times(int(code[1] or 1), _LETTERS[code[2]])
    if not re.fullmatch(r"[1-9][0-9]{0,3}", cell):
        return None
    words, count = words_in(column), int(cell)
    if unit := next((_MONTHS[word] for word in words if word in _MONTHS), None):
        return unit / count if "per" in words else _times(count, unit)
    return float(_USUAL_DAYS.get(count, count))


def _times(count: float, unit: float) -> float | None:
    return float(_USUAL_DAYS[int(count)]) if unit == _DAY and count in _USUAL_DAYS else count * unit or None
