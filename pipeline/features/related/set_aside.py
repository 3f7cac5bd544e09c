"""Counts the rows of a table of events that cannot be used, and refuses a file that has many."""

from collections import defaultdict
from dataclasses import dataclass, field

import polars as pl

from config.errors import InputError
from pipeline.core.columns import LINE
from pipeline.sources.table import DESCRIPTIONS, Partition, Rows, Table

_FEW_ROWS, _MOST_SET_ASIDE = 5, 0.05
_NO_DATE = r"^[0:./ -]+$"
"""Some databases write 0000-00-00 for a blank."""


@dataclass(frozen=True)
class _Reading:
    used: int
    lost: int
    example: str | None


@dataclass
class SetAside:
    """Malformed rows, and those whose date cannot be read. A blank date is an event that has not happened."""

    _by_place: dict[int, _Reading] = field(default_factory=dict)

    @property
    def count(self) -> int:
        return sum(reading.lost for reading in self._by_place.values())

    def note(self, place: int, rows: Rows, date_column: str) -> None:
        """A partition that is read again is not counted twice."""
        faults = rows.faults
        if faults.height:
            is_malformed = pl.col("column").is_null() & (pl.col("cause") != DESCRIPTIONS)
            is_undated = (pl.col("column") == date_column) & ~pl.col("value").str.contains(_NO_DATE)
            faults = faults.filter(is_malformed | is_undated)
        self._by_place[place] = _Reading(rows.frame.height, faults.height, _example(faults))

    def refuse_many(self, table: Table) -> None:
        """Each file stands by itself, since one bad week would vanish among many good ones."""
        files = defaultdict[str, list[tuple[Partition, _Reading]]](list)
        for place, reading in sorted(self._by_place.items()):
            files[table.partitions[place].file].append((table.partitions[place], reading))
        for file, parts in files.items():
            lost, used = sum(one.lost for _, one in parts), sum(one.used for _, one in parts)
            # Rows outside the dates that were wanted count too, but it takes another reading to find them.
            if _are_many(lost, used + lost) and _are_many(lost, rows := sum(_rows_in(part) for part, _ in parts)):
                example = next(one.example for _, one in parts if one.example)
                raise InputError(
                    f"{lost:,} of the {rows:,} events in {file} cannot be read: {example}. Their customers would look "
                    "as if they had gone quiet. Export the file again, with dates such as 2027-01-31."
                )


def _are_many(lost: int, rows: int) -> bool:
    return lost > max(_FEW_ROWS, _MOST_SET_ASIDE * rows)


def _rows_in(partition: Partition) -> int:
    rows = partition.read()
    return rows.frame.height + rows.faults.height


def _example(faults: pl.DataFrame) -> str | None:
    if faults.is_empty():
        return None
    line, column, value, cause = faults[[LINE, "column", "value", "cause"]].row(0)
    return f"line {line} has {value[:40]!r} in {column!r}, which is {cause}" if column else f"line {line} has {cause}"
