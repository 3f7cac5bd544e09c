"""Finds the customer whom each id in a related table names, by the rule of `pipeline/core/ids.py`."""

from collections.abc import Callable
from functools import cached_property
from threading import Lock

import numpy as np
import polars as pl

from pipeline.core.arrays import Codes, Keys
from pipeline.core.ids import match_keys, refuse_rounded
from pipeline.core.kernels.memo import Memo
from pipeline.core.kernels.number_table import NumberTable
from pipeline.core.keys import id_keys
from pipeline.sources.table import Table

NOBODY = -1
_ROOM_FOR_IDS, _ROOM_IN_SMALL_TABLES = 1_000_000, 10_000


class Customers:
    """Numbers the distinct ids of some rows from 0, in the order of their keys. Threads may share it."""

    def __init__(self, ids: pl.Series, events: Table) -> None:
        """`events` is the table whose ids will be looked up."""
        ids = tidy(ids)
        self._keys, firsts, numbers = np.unique(id_keys(ids), return_index=True, return_inverse=True)
        self.numbers: Codes = numbers
        """Of the customer on each row."""
        self._ids, self._source = ids.gather(firsts), events.name
        # Room for the ids of strangers costs fresh memory, which a small table does not repay.
        self._room = max(len(self), _ROOM_FOR_IDS if len(events.partitions) > 1 else _ROOM_IN_SMALL_TABLES)
        self._finders: dict[bool, Callable[[pl.Series], Codes]] = {}
        self._lock = Lock()

    def __len__(self) -> int:
        return len(self._keys)

    def find(self, ids: pl.Series) -> Codes:
        """The number of the customer whom each id names, or NOBODY."""
        is_whole = ids.dtype.is_integer() and ids.dtype not in (pl.UInt64, pl.Int128)
        with self._lock:
            if is_whole not in self._finders:
                self._finders[is_whole] = self._number_finder() if is_whole else self._memo(self._ids, self._ids != "")
        return self._finders[is_whole](ids.cast(pl.Int64 if is_whole else pl.String))

    def _number_finder(self) -> Callable[[pl.Series], Codes]:
        numbers = self._ids.cast(pl.Int64, strict=False)
        is_exact = numbers.cast(pl.String).eq_missing(self._ids)
        if is_exact.all() and NumberTable.can_hold(numbers.to_numpy()):
            return NumberTable(numbers.to_numpy(), np.arange(len(self)))
        return self._memo(numbers, is_exact)

    def _memo(self, own: pl.Series, is_exact: pl.Series) -> Memo:
        """Most events spell an id just as the customers' table does, and need no rule."""
        memo = Memo(self._by_rule, self._room)
        memo.remember(own.filter(is_exact), np.flatnonzero(is_exact.to_numpy()))
        return memo

    def _by_rule(self, cells: pl.Series) -> Codes:
        ids = tidy(cells)
        refuse_rounded(ids, self._source)
        keys = id_keys(ids)
        found = positions(self._keys, keys)
        if self._loose is not None:
            loose_keys, owners = self._loose
            places = positions(loose_keys, match_keys(ids, keys))
            found = np.where((found == NOBODY) & (places != NOBODY), owners[places], found)
        return np.where((ids == "").to_numpy(), NOBODY, found)

    @cached_property
    def _loose(self) -> tuple[Keys, Codes] | None:
        """The keys of the canonical spellings, sorted, and whose they are. None if spelling tells customers apart."""
        keys, owners = np.unique(match_keys(self._ids, self._keys), return_index=True)
        return (keys, owners) if len(keys) == len(self) else None


def tidy(ids: pl.Series) -> pl.Series:
    """As text, without surrounding spaces. A blank is the empty text."""
    return ids.cast(pl.String).fill_null("").str.strip_chars()


def positions(known: Keys, keys: Keys) -> Codes:
    """Where each key stands among the sorted `known` ones, or NOBODY."""
    places = np.full(len(keys), NOBODY)
    if len(known):
        # A binary search is several times as fast for keys that come in order.
        order = np.argsort(keys)
        places[order] = np.searchsorted(known, keys[order]).clip(max=len(known) - 1)
        places[known[places] != keys] = NOBODY
    return places
