"""Who must not be called this week: refusals, the cool-down, and the results that agents hand back."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import polars as pl

from config.data import Source
from config.errors import InputError, SettingsError
from config.settings import Settings
from jobs.sources import id_column, open_source
from jobs.workspace import Workspace
from pipeline.calling.results import NOT_REACHED, OPTED_OUT, RESULT, WEEK, meaning
from pipeline.record import Alert
from pipeline.snapshot.formats.stores import hash_files
from pipeline.snapshot.keys import KeySet, id_keys
from pipeline.snapshot.names import find_column, require_column
from pipeline.snapshot.schema import KEY
from pipeline.snapshot.sources import open_table
from pipeline.snapshot.table import LINE, Table
from pipeline.week import WeekFolder, week_name

OPT_OUTS = "opt_outs.parquet"
"""The keys of everybody who ever asked not to be called. Each week copies it forward."""
_SEAL = ".workbook"
_WEEK_NAME = re.compile(r"\d{4}-W\d\d")
_RESULTS = pl.Schema({KEY: pl.UInt64, WEEK: pl.String, RESULT: pl.String})


@dataclass(frozen=True)
class Contacts:
    do_not_call: KeySet
    cooling: KeySet
    opted_out: pl.DataFrame
    tables: dict[str, Table]
    alerts: list[Alert]


def read_contacts(workspace: Workspace, as_of: date, scratch: Path) -> Contacts:
    settings = workspace.settings
    weeks = workspace.weeks() if settings.columns.id else []
    editions = [*weeks, *map(WeekFolder, sorted(workspace.replaced.glob("*")))]
    tables: dict[str, Table] = {}
    alerts: list[Alert] = []
    results = [pl.DataFrame(schema=_RESULTS)]
    for file in _result_files(settings, editions) if settings.columns.id else ():
        source = Source(path=str(file))
        table = open_table(source, settings.data, settings.folder, scratch, wanted=["customer_id", RESULT])
        tables[f"results {len(tables) + 1}"] = table
        results.append(_read_results(table, file, settings))
        alerts += _unusable(table, results[-1])
    answered = pl.concat(results)

    remembered = [pl.read_parquet(file, glob=False) for week in editions if (file := week.path / OPT_OUTS).exists()]
    opted_out = pl.concat([answered.filter(pl.col(RESULT) == OPTED_OUT).select(KEY), *remembered]).unique().sort(KEY)
    refused = opted_out[KEY]
    if settings.data.do_not_call:
        tables["do_not_call"] = open_source(settings.data.do_not_call, settings, scratch, as_of)
        refused = pl.concat([refused, read_do_not_call(tables["do_not_call"], settings)])
    return Contacts(KeySet(refused.to_numpy()), _cooling(weeks, answered, settings, as_of), opted_out, tables, alerts)


def read_do_not_call(table: Table, settings: Settings) -> pl.Series:
    if settings.columns.id is None:
        raise SettingsError("data.do_not_call needs columns.id: without ids nobody can be withheld.")
    column = id_column(table, settings)
    # A bare list has no header, so what looks like one may be the first id.
    is_bare = column is None and len(table.columns) == 1
    column = column or (table.columns[0] if is_bare else require_column(table, settings.columns.id, "the id"))
    ids = _read_whole(table, [column])[column]
    ids = pl.concat([ids, pl.Series([column] if is_bare else [], dtype=pl.String)]).drop_nulls().str.strip_chars()
    # Such lists are typed by hand, and calling somebody who refused is worse than missing a call.
    return pl.Series(KEY, id_keys(pl.concat([ids, ids.str.to_uppercase(), ids.str.to_lowercase()])))


def seal_workbook(week: WeekFolder) -> None:
    """Lets later weeks pass over a workbook that nobody has written in."""
    (week.path / _SEAL).write_text(hash_files([week.workbook]))


def _result_files(settings: Settings, weeks: Sequence[WeekFolder]) -> Iterator[Path]:
    for week in weeks:
        seal = week.path / _SEAL
        if week.workbook.exists() and (not seal.exists() or seal.read_text() != hash_files([week.workbook])):
            yield week.workbook
    handed_back = sorted((settings.folder / settings.calling.results).rglob("*"))
    yield from (
        file
        for file in handed_back
        if file.is_file() and file.suffix.lower() in (".xlsx", ".csv") and file.name[0] not in ".~"
    )


def _read_whole(table: Table, columns: Sequence[str]) -> pl.DataFrame:
    """A row that cannot be read may be a refusal, so it stops the run."""
    pieces = [piece.read(text=columns) for piece in table.pieces]
    for fault in pl.concat(rows.faults for rows in pieces).head(1).iter_rows(named=True):
        raise InputError(f"{table.name}, line {fault[LINE]}: {fault['cause']}. Mend it, so that no refusal is missed.")
    return pl.concat(rows.frame for rows in pieces)


def _read_results(table: Table, file: Path, settings: Settings) -> pl.DataFrame:
    own_id = find_column(table.columns, "customer_id") or settings.columns.id or ""
    ids, typed = require_column(table, own_id, "the id"), require_column(table, RESULT, "the call's result")
    week = find_column(table.columns, WEEK)
    frame = _read_whole(table, [ids, typed, *([week] if week else [])])
    frame = frame.filter(frame[ids].is_not_null() & (frame[typed].str.strip_chars() != ""))
    in_name = _WEEK_NAME.search(f"{file.name} {file.parent.name}")
    return frame.select(
        pl.Series(KEY, id_keys(frame[ids].str.strip_chars())),
        (frame[week].str.strip_chars() if week else pl.lit(in_name and in_name[0], pl.String)).alias(WEEK),
        meaning(pl.lit(frame[typed])).alias(RESULT),
    )


def _unusable(table: Table, results: pl.DataFrame) -> Iterator[Alert]:
    if unknown := results[RESULT].null_count():
        advice = f'Those customers count as reached. Write "{OPTED_OUT}" or "{NOT_REACHED}" where that is meant.'
        message = f"{table.name} has {unknown:,} call results that are not understood. {advice}"
        yield Alert(kind="call_results", subject=table.name, message=message)
    elif results.filter(pl.col(RESULT) == NOT_REACHED)[WEEK].null_count():
        advice = "Keep the workbook's `week` column, or put the week, such as 2027-W01, in the file's name."
        message = f"{table.name} does not say which week it is about, so nobody in it returns to the list. {advice}"
        yield Alert(kind="call_results", subject=table.name, message=message)


def _cooling(weeks: Sequence[WeekFolder], answered: pl.DataFrame, settings: Settings, as_of: date) -> KeySet:
    """Later weeks count too, so that rebuilding an old one lists nobody twice."""
    keys = [pl.Series(KEY, dtype=pl.UInt64)]
    for week in weeks:
        name = week.path.name
        monday = date.fromisoformat(name)
        if name == week_name(as_of) or abs((as_of - monday).days) > settings.cooldown_days + 7:
            continue
        if abs((as_of - week.summary.as_of).days) < settings.cooldown_days and week.selected.exists():
            attempts = answered.filter(pl.col(WEEK) == name).group_by(KEY)
            missed = attempts.agg(pl.col(RESULT).eq_missing(NOT_REACHED).all()).filter(RESULT)[KEY]
            selected = pl.read_parquet(week.selected, columns=[KEY], glob=False)[KEY]
            keys.append(selected.filter(~selected.is_in(missed.implode())))
    return KeySet(pl.concat(keys).to_numpy())
