"""Hashes that stay the same across versions and machines, which polars' own do not."""

import hashlib
from collections.abc import Sequence

import numpy as np
import polars as pl

from pipeline.arrays import Flags, Floats, Keys

_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], dtype=np.uint64)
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
    keys = lengths.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    shortest = lengths.min(initial=1 << 62)
    for done in range(0, lengths.max(initial=0), 8):
        rows = slice(None) if done < shortest else np.flatnonzero(lengths > done)
        word = word_at[starts[rows] + done] & _LOW_BYTES[np.minimum(lengths[rows] - done, 8)]
        keys[rows] = _scramble(keys[rows] ^ word)
    return keys


def row_keys(frame: pl.DataFrame, columns: Sequence[str]) -> Keys:
    """A hash of each clean row's values in these columns."""
    keys = np.zeros(frame.height, dtype=np.uint64)
    for name in columns:
        values = frame[name].to_physical()
        if values.dtype.is_float():
            words = values.fill_null(np.inf).to_numpy().view(np.uint64)
        else:
            words = values.cast(pl.UInt64).fill_null(1 << 40).to_numpy()
        keys ^= words
        keys *= np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(32)
    return _scramble(keys)


def draw(keys: Keys, salt: str) -> Floats:
    """Each customer's own number in [0, 1). Different salts give independent draws."""
    seed = np.uint64(int.from_bytes(hashlib.sha256(salt.encode()).digest()[:8], "little"))
    draws: Floats = np.multiply((_scramble(keys ^ seed) >> np.uint64(11)).view(np.int64), 2.0**-53)
    return draws


class KeySet:
    """Membership for millions of keys: a flag table turns most away before the binary search."""

    def __init__(self, keys: Keys) -> None:
        self.keys = np.sort(keys)
        self._shift = np.uint64(64 - min(_FILTER_BITS, len(keys).bit_length() + 5))
        self._maybe = np.zeros(1 << (64 - int(self._shift)), dtype=np.bool_)
        self._maybe[self.keys >> self._shift] = True

    def holds(self, keys: Keys) -> Flags:
        if not len(self.keys):
            return np.zeros(len(keys), dtype=np.bool_)
        found: Flags = self._maybe.take((keys >> self._shift).view(np.int64))
        rows = np.flatnonzero(found)
        rows = rows[np.argsort(keys[rows])]
        found[rows] = self.keys.take(np.searchsorted(self.keys, keys[rows]), mode="clip") == keys[rows]
        return found
