"""Reads one table of call results, in any of the languages that a workbook may have been written in."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from config.errors import InputError
from config.settings import Settings
from jobs.contacts.tables import read_whole
from pipeline.core.columns import ID, LINE
from pipeline.core.ids import refuse_rounded
from pipeline.policy.ledger import CALL_BACK_ON, ROW
from pipeline.policy.results import (
    CALL_BACK,
    OPTED_OUT,
    RESULT,
    UNCLEAR,
    WEEK,
    sounds_like_refusal,
    understood,
    week_meant,
)
from pipeline.report import workbook_words
from pipeline.report.catalogues import BUILT_IN, LANGUAGES, compiled_catalogue
from pipeline.report.translation import ENGLISH, Translator, translator
from pipeline.sources.dates import Order, parse_dates
from pipeline.sources.names import find_column
from pipeline.sources.spelling import fold, word_set, words_in
from pipeline.sources.table import Table

INFERRED = "inferred"
"""Whether a refusal was read from an agent's own words."""
_NOTE_WORDS = word_set(
    "note notes comment comments remark remarks nota notas comentario comentarios observaciones observacoes"
)


@dataclass(frozen=True)
class Vocabulary:
    headings: dict[str, list[str]]
    """Every name that each of the workbook's columns goes by."""
    results: dict[str, str]
    """The result that each word of a drop-down stands for."""
    shown: Sequence[str]
    """The headings of the customer's own details, which agents did not write."""

    @classmethod
    def of(cls, settings: Settings) -> Vocabulary:
        shipped = sorted(file.stem for file in (BUILT_IN / LANGUAGES).glob("*.po"))
        languages = [
            ENGLISH,
            translator(settings),
            *(Translator(catalogue=compiled_catalogue(each, settings)) for each in shipped),
        ]
        every = [workbook_words.headings(words) for words in languages]
        headings = {name: list(dict.fromkeys(each[name] for each in every)) for name in every[0]}
        headings[workbook_words.CUSTOMER_ID].append(settings.columns.id or "")
        results = {word: result for words in languages for result, word in workbook_words.result_words(words).items()}
        shown = [*settings.columns.show, *settings.columns.labels.values()]
        return cls(headings, results, [*shown, *(f"{name} (shown)" for name in shown)])

    def column(self, table: Table, name: str) -> str | None:
        unaccented = {fold(column): column for column in table.columns}
        found = (find_column(unaccented, fold(heading)) for heading in self.headings[name])
        return next((unaccented[column] for column in found if column), None)


def read_sheet(table: Table, vocabulary: Vocabulary, place: str, order: Order | None) -> pl.DataFrame | None:
    """ID, ROW, WEEK, RESULT, CALL_BACK_ON and INFERRED of the rows that say something. None if it is another table.

    `place` is the file's name and folder, which may give the week.
    """
    names = workbook_words.CUSTOMER_ID, RESULT, WEEK, workbook_words.CALL_BACK_ON
    ids, result, week, call_back = (vocabulary.column(table, name) for name in names)
    if not ids or not result:
        return None
    remarks = _remark_columns(table, vocabulary, last=max(filter(None, [result, week]), key=table.columns.index))
    cells = read_whole(table, sorted({ids, result, *filter(None, [week, call_back]), *remarks}))

    def cell(column: str | None) -> pl.Series:
        return cells[column].replace("", None) if column else pl.repeat(None, cells.height, dtype=pl.String, eager=True)

    refused_in_notes = [sounds_like_refusal(pl.lit(cell(column))) for column in (call_back, *remarks) if column != ids]
    rows = cells.select(
        pl.col(LINE).alias(ROW),
        cell(ids).alias(ID),
        week_meant(pl.lit(cell(week).fill_null(place))).alias(WEEK),
        _dates(cell(call_back), order).alias(CALL_BACK_ON),
        typed=cell(result),
        typed_date=cell(call_back),
        refused_in_notes=pl.any_horizontal(refused_in_notes),
    )
    meant, typed = understood(pl.col("typed"), vocabulary.results), pl.col("typed")
    is_inferred = meant.ne_missing(OPTED_OUT) & (
        pl.col("refused_in_notes") | (meant.is_null() & sounds_like_refusal(typed))
    )
    has_unread_date = pl.col("typed_date").is_not_null() & pl.col(CALL_BACK_ON).is_null()
    meaning = (
        pl.when(is_inferred | (meant == OPTED_OUT)).then(pl.lit(OPTED_OUT))
        .when(has_unread_date | (typed.is_not_null() & meant.is_null())).then(pl.lit(UNCLEAR))
        .when(typed.is_null() & pl.col(CALL_BACK_ON).is_not_null()).then(pl.lit(CALL_BACK))
        .otherwise(meant)
    )  # fmt: skip
    answers = rows.select(ID, ROW, WEEK, CALL_BACK_ON, meaning.alias(RESULT), is_inferred.alias(INFERRED))
    answers = answers.drop_nulls(RESULT)
    refuse_rounded(answers[ID], table.name)
    for row in answers.filter(pl.col(ID).is_null(), pl.col(RESULT) == OPTED_OUT)[ROW].head(1):
        raise InputError(f"{table.name}, row {row}, has a refusal but no id. Fill it in, so that the refusal counts.")
    return answers.drop_nulls(ID)


def _remark_columns(table: Table, vocabulary: Vocabulary, last: str) -> list[str]:
    """Those for notes, and any that an agent has added on the right."""
    own = [vocabulary.column(table, name) for name in (workbook_words.NOTES, workbook_words.AGENT)]
    noted = [name for name in table.columns if _NOTE_WORDS & set(words_in(name))]
    added = table.columns[table.columns.index(last) + 1 :]
    return [*filter(None, own), *(name for name in (*noted, *added) if name not in vocabulary.shown)]


def _dates(cells: pl.Series, order: Order | None) -> pl.Series:
    """A day and month that could be swapped are no date."""
    try:
        return parse_dates(cells, order)
    except InputError:
        day_first, month_first = parse_dates(cells, "day-first"), parse_dates(cells, "month-first")
        return day_first.set(day_first.ne_missing(month_first), None)
