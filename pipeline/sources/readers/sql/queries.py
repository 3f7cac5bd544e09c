"""What the databases share: how rows become frames, and the words for what goes wrong."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Sequence

import polars as pl

from config.errors import InputError, NotReadyError, SettingsError
from pipeline.sources.partitions import Request
from pipeline.sources.readers.header import column_names
from pipeline.sources.readers.values import column, record_frame

_BATCH_CELLS = 50_000


def query_of(request: Request) -> str:
    """Without its closing semicolon, so that it can stand inside another."""
    if not request.source.query:
        raise no_query(request.name)
    return re.sub(r";[;\s]*(--[^\n']*\s*)*$", "", request.source.query.strip())


def fetched_frames(header: list[str], fetch: Callable[[int], Sequence[Sequence[object]]]) -> Iterator[pl.DataFrame]:
    """The first frame is empty, so that a query with no rows still has its columns."""
    names = column_names(header)
    yield pl.DataFrame(schema=dict.fromkeys(names, pl.Null))
    while names and (rows := fetch(_BATCH_CELLS // len(names))):
        yield pl.DataFrame([column(*each) for each in zip(names, zip(*rows, strict=True), strict=True)])


def from_text(frame: pl.DataFrame, decimals: Collection[str], documents: Collection[str], name: str) -> pl.DataFrame:
    """Converts the decimal and JSON columns that a server sent as text."""
    columns: list[pl.Series] = []
    for cells in frame:
        if cells.name in decimals:
            columns.append(_decimals(cells.cast(pl.String)))
        elif cells.name in documents:
            columns += record_frame([{cells.name: text and json.loads(text)} for text in cells], name).get_columns()
        else:
            columns.append(cells)
    return pl.DataFrame(columns)


def _decimals(text: pl.Series) -> pl.Series:
    """Whole numbers stay text, since they may be ids with more digits than a float holds."""
    if text.str.contains(r"\.0*[1-9]").any():
        return text.cast(pl.Float64, strict=False)
    return text.str.replace(r"\.0*$", "")


def needs_extra(name: str, extra: str) -> SettingsError:
    return SettingsError(f"{name} needs the {extra} extra: install callsheet[{extra}].")


def no_query(name: str) -> SettingsError:
    return SettingsError(f'{name} needs a query, as in {{ path = "...", query = "SELECT * FROM customers" }}.')


def failed(
    request: Request, cause: object = "only a query that reads is allowed", *, may_pass: bool = False
) -> InputError:
    kind = NotReadyError if may_pass else InputError
    return kind(f"The query on {request.name} failed: {cause}.")


def timed_out(request: Request) -> NotReadyError:
    return NotReadyError(f"The query on {request.name} timed out (data.timeout_seconds is {request.timeout:g}).")
