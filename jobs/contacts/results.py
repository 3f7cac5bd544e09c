"""Reads the call results that agents hand back, and says what could not be understood."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl
import xxhash

from config.data import Source
from config.errors import InputError
from config.settings import Settings
from jobs.contacts.result_files import result_files
from jobs.contacts.result_sheets import INFERRED, Vocabulary, read_sheet
from jobs.store.week import WeekFolder
from pipeline.core.columns import ID
from pipeline.core.messages import Alert, Fact, alert, message
from pipeline.policy.ledger import CALL_BACK_ON, FILE, ROW
from pipeline.policy.results import NOT_REACHED, RESULT, UNCLEAR, WEEK, mentions_refusal
from pipeline.report.wording.sentences import worded
from pipeline.report.workbook_words import CUSTOMER_ID
from pipeline.sources.opening import open_table
from pipeline.sources.stores import hash_files
from pipeline.sources.table import SeveralSheetsError, Table

_TABLE_SUFFIX = re.compile(r"\.([ct]sv|xls[xmb]?|ods|numbers|jsonl?|parquet|zip|gz|bz2|xz|zst)", re.IGNORECASE)
_ANSWERS = pl.Schema(
    {
        ID: pl.String,
        ROW: pl.Int64,
        WEEK: pl.String,
        CALL_BACK_ON: pl.Date,
        RESULT: pl.String,
        INFERRED: pl.Boolean,
        FILE: pl.String,
    }
)
_MOST_ROWS_NAMED = 10


@dataclass
class Results:
    frame: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=_ANSWERS))
    tables: list[Table] = field(default_factory=list)
    alerts: list[Alert] = field(default_factory=list)
    fingerprints: dict[str, str] = field(default_factory=dict)
    """For each file, a hash of its content and of the settings by which it is read."""

    @property
    def settled(self) -> dict[str, str]:
        """The fingerprints of the files that need no mending."""
        faulty = {one.subject for one in self.alerts}
        return {name: fingerprint for name, fingerprint in self.fingerprints.items() if name not in faulty}

    def alert(self, name: str, code: str, **facts: Fact) -> None:
        """Each file has one alert, with all that is wrong with it."""
        earlier = [part for one in self.alerts if one.subject == name for part in one.parts]
        parts = [*earlier, new] if (new := message(code, file=name, **facts)) not in earlier else earlier
        self.alerts = [
            *(one for one in self.alerts if one.subject != name),
            worded(alert("call_results", name, *parts)),
        ]

    def alert_rows(self, code: str, answers: pl.DataFrame) -> None:
        for (name,), theirs in answers.group_by(FILE, maintain_order=True):
            rows = [f"row {row}" for row in theirs[ROW].head(_MOST_ROWS_NAMED)]
            more = theirs.height - len(rows)
            self.alert(str(name), code, rows=(*rows, f"{more:,} more") if more else tuple(rows))


def read_results(
    settings: Settings, editions: Sequence[WeekFolder], scratch: Path, taken_in: Mapping[str, str] | None = None
) -> Results:
    """`taken_in` has the fingerprints of files that the ledger holds. While they stay the same, they are not read."""
    results, files = Results(), list(result_files(settings, editions)) if settings.columns.id else []
    if not files:
        return results
    vocabulary, answers = Vocabulary.of(settings), [results.frame]
    reading = xxhash.xxh3_64_hexdigest(repr((vocabulary, settings.data.date_order)).encode())
    for file in files:
        name = (file.relative_to(settings.folder) if file.is_relative_to(settings.folder) else file).as_posix()
        results.fingerprints[name] = f"{hash_files([file])}-{reading}"
        if taken_in and taken_in.get(name) == results.fingerprints[name]:
            continue
        tables = _open_sheets(file, vocabulary, settings, scratch)
        if not tables:
            results.alert(name, "results.no_table", folder=str(Path(name).parent))
        for table in tables:
            place = " ".join(reversed(Path(name).parts))
            if (rows := read_sheet(table, vocabulary, place, settings.data.date_order)) is not None:
                results.tables.append(table)
                answers.append(rows.with_columns(pl.lit(name).alias(FILE)))
            elif _may_hold_refusals(table, file):
                advice = f"Give it the columns customer_id and {RESULT}, or move it out of {file.parent}."
                raise InputError(f"{table.name} seems to hold refusals, which cannot be read. {advice}")
            else:
                results.alert(name, "results.no_table", folder=str(Path(name).parent))
    results.frame = pl.concat(answers)
    results.alert_rows("results.not_understood", results.frame.filter(pl.col(RESULT) == UNCLEAR))
    missed = results.frame.filter(pl.col(RESULT) == NOT_REACHED, pl.col(CALL_BACK_ON).is_null())
    published = [week.path.stem for week in editions]
    results.alert_rows("results.no_week", missed.filter(~pl.col(WEEK).is_in(published).fill_null(False)))
    return results


def _open_sheets(file: Path, vocabulary: Vocabulary, settings: Settings, scratch: Path) -> list[Table]:
    """Agents copy a sheet to share it out, so every sheet with results counts. A file that is no table has none."""

    def open_sheet(sheet: str | None) -> Table:
        source, wanted = (
            Source(path=str(file), sheet=sheet),
            [*vocabulary.headings[CUSTOMER_ID], *vocabulary.headings[RESULT]],
        )
        return open_table(source, settings.data, settings.folder, scratch, wanted=wanted)

    try:
        return [open_sheet(None)]
    except SeveralSheetsError as several:
        return [open_sheet(sheet) for sheet in several.sheets]
    except InputError as fault:
        if _TABLE_SUFFIX.fullmatch(file.suffix) and file.stat().st_size:
            raise InputError(f"{fault} It may hold refusals: mend it, or move it out of {file.parent}.") from None
        return []


def _may_hold_refusals(table: Table, file: Path) -> bool:
    cells = (
        cells
        for partition in table.partitions
        for cells in partition.read(text=table.columns).frame.select(pl.col(str))
    )
    return mentions_refusal(pl.concat([pl.Series([file.stem, *table.columns]), *cells]))
