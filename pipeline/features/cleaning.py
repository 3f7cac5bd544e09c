"""Applies the cleaning learned at training. A customer's clean row depends on nothing but their own cells."""

from collections.abc import Mapping, Sequence

import polars as pl

from config.columns import Columns
from config.errors import InputError
from pipeline.core.columns import ID, KEY, LEFT, LINE, NOTICE, STARTED
from pipeline.core.ids import ROUNDED, are_plain
from pipeline.core.kernels.lines import is_not_among
from pipeline.core.keys import id_keys
from pipeline.features.cells import Faults, as_text, clean_category, clean_number, per_value
from pipeline.features.date_columns import DateColumns
from pipeline.features.formulas import evaluate_formula
from pipeline.features.labels import read_labels
from pipeline.features.notices import notice_columns, on_notice
from pipeline.features.schema import Category, Cleaning, Number
from pipeline.sources.names import find_column, quoted, require_column
from pipeline.sources.numbers import NULL_SPELLINGS, means_no_number
from pipeline.sources.table import Partition, Rows, Table

NO_ID = "the id is blank"
ROUNDED_ID = "a spreadsheet has rounded the id"
NOT_AN_OUTCOME = "not a known outcome"

_NO_IDS = sorted({spelled for text in NULL_SPELLINGS for spelled in (text, text.upper())} | {"NaN", "None"})


class Cleaner:
    """Matches a table's columns with a model's once, and then cleans any of its partitions.

    `numbers` are more columns to bring, under these names. With `scoring_only` the id and the bill may be absent.
    `texts` are more to bring as typed: each new name, and the column that it stands for.
    """

    def __init__(
        self,
        cleaning: Cleaning,
        columns: Columns,
        table: Table,
        *,
        numbers: Sequence[str] = (),
        texts: Mapping[str, str] | None = None,
        scoring_only: bool = False,
    ) -> None:
        modelled = [column.name for column in cleaning.columns]
        self._aliases = {name: found for name in numbers if (found := find_column(modelled, name))}
        extras = [_extra(columns, name) for name in numbers if name not in self._aliases]
        self._columns = (*cleaning.columns, *extras)
        self._shown = [] if scoring_only else [name for name in columns.show if name not in (*modelled, *numbers)]
        self._left, self._stayed, self._is_status = columns.left, cleaning.stayed, cleaning.left_by_dates

        roles = dict.fromkeys(self._shown, "listed in columns.show")
        roles |= {column.name: "an input of the model" for column in cleaning.columns if column.formula is None}
        roles |= {column.name: "read by a formula in the settings" for column in extras}
        roles |= {columns.id: "the customer's id, columns.id"} if columns.id else {}
        self._found = _match(table, roles, optional=(columns.id, cleaning.bill) if scoring_only else ())
        self._texts = {
            name: require_column(table, column, "named in the settings") for name, column in (texts or {}).items()
        }
        self._notices = {f"{NOTICE} {name}": name for name in ([] if scoring_only else notice_columns(table, columns))}
        self._texts |= self._notices
        self._has_starts, self._dates = columns.started is not None, DateColumns.of(table, columns)
        self._id = self._found.get(columns.id or "")
        self._label = find_column(table.columns, columns.churned) if columns.churned else None
        self._partitions, self._files = len(table.partitions), len({partition.file for partition in table.partitions})

    @property
    def has_ids(self) -> bool:
        return self._id is not None

    def clean(self, partition: Partition, only_lines: pl.Series | None = None) -> Rows:
        """The clean frame, duplicates still in, and what was set aside."""
        read = self._read(partition)
        row_faults = Faults(read.frame[LINE])
        ids = clean_ids(read.frame[self._id], row_faults) if self._id else self._row_numbers(read.frame, partition)
        raw = read.frame.with_columns(ids.alias(ID))
        raw = raw.drop_nulls(ID) if ids.null_count() else raw
        raw = raw if only_lines is None else raw.filter(pl.Series(~is_not_among(raw[LINE], only_lines)))

        faults = Faults(raw[LINE])
        frame = raw.select(LINE, ID).with_columns(pl.Series(KEY, id_keys(raw[ID])), self._outcomes(raw, faults))
        for column in self._columns:
            found = self._found.get(column.name)
            cells = raw[found] if found else pl.repeat(None, raw.height, dtype=pl.Float64, eager=True)
            frame = frame.hstack([clean_column(column, cells, frame, faults)])
        frame = frame.with_columns(
            *(pl.col(found).alias(name) for name, found in self._aliases.items()),
            *(as_text(raw[self._found[name]]).alias(name) for name in self._shown),
            *(raw[name] for name in (*self._texts, *[STARTED] * self._has_starts)),
        )
        if self._notices:
            notices = [raw[typed].alias(name) for typed, name in self._notices.items()]
            frame = frame.with_columns(on_notice(notices, raw.get_column(STARTED, default=None)).alias(NOTICE))

        unread = read.faults
        if unread.height:
            as_trained = {found: name for name, found in self._found.items() if name not in self._shown}
            rejected = read.frame[LINE].filter(ids.is_null())
            unread = unread.filter(~pl.col(LINE).is_in(rejected.implode()))
            unread = unread.with_columns(pl.col("column").replace(as_trained))
        return Rows(frame, pl.concat([unread, *row_faults.found, *faults.found]))

    def _read(self, partition: Partition) -> Rows:
        modelled = {self._found[column.name]: column for column in self._columns if column.name in self._found}
        numbers = {name for name, column in modelled.items() if isinstance(column, Number) and not column.flag}
        numbers -= {self._id, self._label}
        text = {*filter(None, [self._id, self._label]), *(self._found[name] for name in self._shown), *modelled}
        text = (text | set(self._texts.values())) - numbers
        starts = {self._dates.started} if self._dates.started else set()
        rows = partition.read(sorted(text), sorted(numbers), sorted(starts - text - numbers))

        # One reading gives a column in one form, so a column that is wanted in a second is read again.
        as_typed = _read_again(partition, rows.frame, text=sorted(numbers.intersection(self._texts.values())))
        dated = _read_again(partition, rows.frame, dates=sorted(starts & (text | numbers)))
        more = [as_typed[column].alias(name) for name, column in self._texts.items()]
        more += [dated.with_columns(self._dates.start.alias(STARTED))[STARTED]] if self._has_starts else []
        return Rows(rows.frame.with_columns(more), rows.faults)

    def _row_numbers(self, raw: pl.DataFrame, partition: Partition) -> pl.Series:
        if self._partitions == 1:
            return pl.int_range(1, raw.height + 1, eager=True).cast(pl.String)
        lines = raw[LINE].cast(pl.String)
        return lines if self._files == 1 else f"{partition.file}:" + lines

    def _outcomes(self, raw: pl.DataFrame, faults: Faults) -> pl.Series:
        if self._label is None:
            return pl.repeat(None, raw.height, dtype=pl.Boolean, eager=True).alias(LEFT)
        cells = raw[self._label]
        left = per_value(cells, lambda distinct: read_labels(distinct.alias(cells.name), self._left, self._stayed))
        if left.null_count() > cells.null_count():
            faults.add(left.is_null() & ~per_value(cells, means_no_number), cells, cells.name, NOT_AN_OUTCOME)
        return (left.set(~left, None) if self._is_status else left).alias(LEFT)


def _read_again(
    partition: Partition, rows: pl.DataFrame, text: Sequence[str] = (), dates: Sequence[str] = ()
) -> pl.DataFrame:
    return rows.with_columns(partition.read(text=text, dates=dates).frame) if text or dates else rows


def clean_ids(cells: pl.Series, faults: Faults) -> pl.Series:
    """As typed but for surrounding spaces; null, and a rejected row, where a cell names nobody."""
    is_plain = are_plain(cells)
    ids = cells if is_plain else cells.str.strip_chars()
    blank = ids.is_in(_NO_IDS).fill_null(True)
    rounded = pl.zeros(len(ids), pl.Boolean, eager=True) if is_plain else ids.str.contains(ROUNDED).fill_null(False)
    faults.add(blank, cells, None, NO_ID)
    faults.add(rounded, cells, None, ROUNDED_ID)
    nobody = blank | rounded
    return ids.set(nobody, None) if nobody.any() else ids


def clean_column(column: Number | Category, cells: pl.Series, so_far: pl.DataFrame, faults: Faults) -> pl.Series:
    """A derived column is worked out from the columns cleaned `so_far`, and ignores `cells`."""
    if column.formula is not None:
        cells = evaluate_formula(column.formula, so_far, f"columns.derived.{column.name}")
    return clean_number(column, cells, faults) if isinstance(column, Number) else clean_category(column, cells, faults)


def _extra(columns: Columns, name: str) -> Number:
    found = find_column(columns.valid, name)
    return Number(name=name).within(*columns.valid[found]) if found else Number(name=name)


def _match(table: Table, roles: dict[str, str], optional: Sequence[str | None]) -> dict[str, str]:
    found = {name: find_column(table.columns, name) for name in roles}
    absent = [name for name in roles if found[name] is None and name not in optional]
    if len(absent) == 1:
        require_column(table, absent[0], roles[absent[0]])
    if absent:
        raise InputError(
            f"{table.name} lacks the columns {', '.join(f'{name!r} ({roles[name]})' for name in absent)}. "
            f"Its columns are {quoted(table.columns)}. "
            "Export them again or, if they are gone for good, mend the settings and run `callsheet train`."
        )
    return {name: column for name, column in found.items() if column is not None}
