"""A table's customers as typed, or a stable sample of them, gathered one partition at a time."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

import polars as pl

from pipeline.core.columns import ID, KEY, LINE
from pipeline.core.keys import draw, id_keys
from pipeline.features.cells import Faults, per_value
from pipeline.features.cleaning import clean_ids
from pipeline.features.computed import beside, without
from pipeline.sources.names import fold_name
from pipeline.sources.numbers import means_no_number
from pipeline.sources.table import FAULTS, Partition, Rows, Table

MOST_ROWS = 200_000

_PARTITION, _RANK, _PLACE = "__partition", "__rank", "__place"


@dataclass(frozen=True)
class Sample:
    table: Table
    text: pl.DataFrame
    """LINE, KEY and, where there are ids, ID; then the columns as String."""
    computed: dict[str, pl.Series] = field(default_factory=dict)
    """Numbers of the same rows that are not read from the table."""

    @property
    def has_ids(self) -> bool:
        return ID in self.text

    def at(self, places: pl.Series, computed: Sequence[pl.Series] = ()) -> Sample:
        """The rows at these places, each as often as it is named."""
        return replace(self, text=self.text[places], computed={values.name: values for values in computed})

    def numbers(self, names: Collection[str]) -> dict[str, pl.Series]:
        """These columns of the same rows, read again as numbers: only the table knows its decimal mark."""
        own = without(names, self.computed)
        if not own or self.text.is_empty():
            return pl.DataFrame(schema=dict.fromkeys(own, pl.Float64)).to_dict() | self.computed
        return self._read_again(lambda partition: partition.read(numbers=own)).frame.to_dict() | self.computed

    def dates(self, names: Collection[str]) -> Rows:
        """Likewise as dates, since only the table knows its order of day and month. LINE is the place in the sample."""
        if not names or self.text.is_empty():
            blanks = (pl.lit(None, pl.Date).alias(name) for name in names)
            return Rows(self.text.select(_places(LINE), *blanks), pl.DataFrame(schema=FAULTS))
        return self._read_again(lambda partition: partition.read(dates=names))

    def _read_again(self, read: Callable[[Partition], Rows]) -> Rows:
        frames, faults = list[pl.DataFrame](), list[pl.DataFrame]()
        for (index,), places in self.text.select(_PARTITION, LINE, _places(_PLACE)).group_by(_PARTITION):
            rows = read(self.table.partitions[index])
            for found, frame in ((frames, rows.frame), (faults, rows.faults)):
                found.append(frame.join(places, on=LINE).drop(LINE, _PARTITION).rename({_PLACE: LINE}))
        return Rows(pl.concat(frames).sort(LINE), pl.concat(faults).select(FAULTS.names()).sort(LINE))


def take_sample(
    table: Table,
    columns: Sequence[str],
    id_column: str | None = None,
    label: str | None = None,
    most: int = MOST_ROWS,
    up_to: tuple[str, date] | None = None,
) -> Sample:
    """Labelled rows come first, and a customer's rows stay together, the last one first. Order changes no choice.

    `up_to` is a date column and the last date to take.
    """
    kept: list[pl.DataFrame] = []
    for index, partition in enumerate(table.partitions):
        rows = partition.read(text=columns).frame
        if up_to:
            days = beside(rows.select(LINE), partition.read(dates=[up_to[0]]).frame)[up_to[0]]
            rows = rows.filter((days <= up_to[1]).fill_null(True))
        rows = _keyed(rows, columns, id_column)
        rank = pl.Series(draw(rows[KEY].to_numpy(), "history"))
        if label:
            rank += per_value(rows[label], means_no_number).fill_null(True).cast(pl.Float64)
        rows = rows.with_columns(rank.alias(_RANK), pl.lit(index, pl.Int64).alias(_PARTITION))
        if kept and kept[0].height == most:
            rows = rows.filter(pl.col(_RANK) <= kept[0][_RANK][-1])
        rows = pl.concat([*kept, rows]).sort(_RANK, _PARTITION, LINE, descending=[False, True, True])
        kept = [rows.head(most).rechunk()]
    return Sample(table, kept[0].drop(_RANK))


def _places(name: str) -> pl.Expr:
    return pl.int_range(pl.len()).alias(name)


def _keyed(rows: pl.DataFrame, columns: Sequence[str], id_column: str | None) -> pl.DataFrame:
    if id_column:
        rows = rows.with_columns(clean_ids(rows[id_column], Faults(rows[LINE])).alias(ID)).drop_nulls(ID)
        return rows.with_columns(pl.Series(KEY, id_keys(rows[ID])))
    cells = (pl.selectors.by_name(name).fill_null("") for name in sorted(columns, key=fold_name))
    return rows.with_columns(pl.Series(KEY, id_keys(rows.select(pl.concat_str(cells, separator="\t")).to_series())))
