"""Takes one customer's rows out of a stored file. Each file is replaced whole."""

from collections.abc import Callable, Collection
from functools import partial
from io import BytesIO
from pathlib import Path
from zipfile import BadZipFile

import polars as pl

from config.errors import InputError
from jobs.store.files import write_atomically
from jobs.store.migrations.ledger import OPT_OUTS
from pipeline.core.columns import ID, KEY
from pipeline.core.keys import id_keys
from pipeline.core.spreadsheets import as_text

_OWN_TABLES = ("calling_list.csv", "on_notice.csv", "bill_review.csv", "rejected.csv")


def erase_from(file: Path, ids: pl.Series, id_headings: Collection[str]) -> bool:
    """Whether the file held any of these spellings of one customer's id."""
    erasers: dict[str, Callable[[Path, pl.Series], bytes | None]] = {
        ".parquet": _parquet_without,
        ".csv": _csv_without,
        ".xlsx": partial(_workbook_without, id_headings),
    }
    without = erasers.get(file.suffix.lower())
    if not without or file.name == OPT_OUTS or file.name.startswith(("~", ".")):
        return False
    if (content := without(file, ids)) is None:
        return False
    write_atomically(file, content)
    return True


def _parquet_without(file: Path, ids: pl.Series) -> bytes | None:
    stored = pl.scan_parquet(file, glob=False)
    sought = {KEY: pl.Series(id_keys(ids)), ID: ids, "customer_id": ids}
    columns = stored.collect_schema()
    tests = [
        pl.col(name).is_in(values.implode()) for name, values in sought.items() if columns.get(name) == values.dtype
    ]
    if not tests or stored.filter(pl.any_horizontal(tests)).head(1).collect().is_empty():
        return None
    content = BytesIO()
    stored.remove(pl.any_horizontal(tests)).collect().write_parquet(content)
    return content.getvalue()


def _csv_without(file: Path, ids: pl.Series) -> bytes | None:
    """Only the run's own files, which are UTF-8 with commas. A copy that somebody saved is theirs."""
    if file.name not in _OWN_TABLES:
        return None
    rows = pl.read_csv(file, infer_schema=False, glob=False, encoding="utf8-lossy", truncate_ragged_lines=True)
    if "customer_id" not in rows.columns:
        return None
    kept = rows.remove(pl.col("customer_id").is_in(pl.concat([ids, as_text(ids)]).implode()))
    return kept.write_csv().encode() if kept.height < rows.height else None


def _workbook_without(id_headings: Collection[str], file: Path, ids: pl.Series) -> bytes | None:
    """The row is emptied and keeps its place, so that alerts still name the other rows rightly."""
    from openpyxl import load_workbook

    try:
        book, sought, is_changed = load_workbook(file), set(ids), False
    except BadZipFile, KeyError:
        raise InputError(f"{file} is damaged, and may hold the customer. Mend or delete it, and erase again.") from None
    for sheet in book.worksheets:
        places = [place for place, cell in enumerate(sheet[1]) if cell.value in id_headings]
        for row in sheet.iter_rows(min_row=2):
            if any(str(row[place].value) in sought for place in places):
                is_changed = True
                for cell in row:
                    cell.value = None
    if not is_changed:
        return None
    content = BytesIO()
    book.save(content)
    return content.getvalue()
