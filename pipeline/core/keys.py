"""Hashes that stay the same across versions and machines, which polars' own do not."""

import hashlib
from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pipeline.core.arrays import Codes, Flags, Floats, Keys, blocks
from pipeline.core.frames import Arrays

_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], dtype=np.uint64)
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_MISSING = 1 << 40
_FILTER_BITS = 24


def _scramble(words: Keys) -> Keys:
    """The SplitMix64 finaliser, in place."""
    words ^= words >> np.uint64(30)
    words *= np.uint64(0xBF58476D1CE4E5B9)
    words ^= words >> np.uint64(27)
    words *= np.uint64(0x94D049BB133111EB)
    words ^= words >> np.uint64(31)
    return words


def id_keys(ids: pl.Series) -> Keys:
    """A 64-bit hash of each id's UTF-8 bytes. There must be no nulls."""
    lengths = ids.str.len_bytes().to_numpy().astype(np.int64)
    joined = ids.str.join("").cast(pl.Binary).item() + bytes(8)
    word_at = np.ndarray(len(joined) - 7, dtype="<u8", buffer=joined, strides=(1,))
    starts = np.cumsum(lengths) - lengths
    keys: Keys = lengths.view(np.uint64) * _GOLDEN
    for block in blocks(len(keys)):
        _hash_words(keys[block], word_at, starts[block], lengths[block])
    return keys


def _hash_words(keys: Keys, word_at: Keys, starts: Codes, lengths: Codes) -> None:
    shortest, longest = int(lengths.min(initial=1 << 62)), int(lengths.max(initial=0))
    for done in range(0, longest, 8):
        rows = slice(None) if done < shortest else np.flatnonzero(lengths > done)
        if shortest == longest:
            words = word_at[starts[0] + done :: longest][: len(keys)] & _LOW_BYTES[min(longest - done, 8)]
        else:
            words = word_at[starts[rows] + done] & _LOW_BYTES.take(lengths[rows] - done, mode="clip")
        words ^= keys[rows]
        keys[rows] = _scramble(words)


def row_keys(rows: Arrays, columns: Sequence[str]) -> Keys:
    """A hash of each clean row's values in these columns."""
    keys, words = np.zeros(rows.frame.height, dtype=np.uint64), [_words(rows, name) for name in columns]
    for block in blocks(len(keys)):
        part = keys[block]
        for column in words:
            part ^= column[block]
            part *= _GOLDEN
            part ^= part >> np.uint64(32)
        _scramble(part)
    return keys


def _words(rows: Arrays, name: str) -> NDArray[np.unsignedinteger]:
    column = rows.frame.get_column(name)
    if column.dtype.is_float():
        return (np.fmin(rows[name], np.inf) if column.has_nulls() else rows[name]).view(np.uint64)
    if isinstance(column.dtype, pl.Enum):
        words = np.array([*range(len(column.dtype.categories)), _MISSING], dtype=np.uint64)
        return words.take(rows[name]) if column.has_nulls() else rows[name]
    return column.cast(pl.UInt64).fill_null(_MISSING).to_numpy()


def draw(keys: Keys, salt: str) -> Floats:
    """Each customer's own number in [0, 1). Different salts give independent draws."""
    seed = np.uint64(int.from_bytes(hashlib.sha256(salt.encode()).digest()[:8], "little"))
    draws = np.empty(len(keys))
    for block in blocks(len(keys)):
        np.multiply((_scramble(keys[block] ^ seed) >> np.uint64(11)).view(np.int64), 2.0**-53, out=draws[block])
    return draws


class KeySet:
    """Membership for millions of keys: a flag table turns most away before the binary search."""

    def __init__(self, keys: Keys) -> None:
        self.keys = np.sort(keys)
        self._shift = np.uint64(64 - min(_FILTER_BITS, len(keys).bit_length() + 5))
        self._maybe = np.zeros(1 << (64 - int(self._shift)), dtype=np.bool_)
        self._maybe[self.keys >> self._shift] = True

    def __reduce__(self) -> tuple[type[KeySet], tuple[Keys]]:
        """The table is quicker to build again than to send."""
        return KeySet, (self.keys,)

    def contains(self, keys: Keys) -> Flags:
        found = np.zeros(len(keys), dtype=np.bool_)
        found[self.find(keys)[0]] = True
        return found

    def find(self, keys: Keys) -> tuple[Codes, Codes]:
        """The rows whose key is in the set, and the place of each in `self.keys`."""
        if not len(self.keys):
            return np.zeros(0, dtype=np.intp), np.zeros(0, dtype=np.intp)
        rows = np.flatnonzero(self._maybe.take((keys >> self._shift).view(np.int64)))
        rows = rows[np.argsort(keys[rows])]
        sought = keys[rows]
        places = np.searchsorted(self.keys, sought)
        is_there = self.keys.take(places, mode="clip") == sought
        return rows[is_there], places[is_there]
