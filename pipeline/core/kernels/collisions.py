"""Finds the rows whose hashes may be equal with one sort, in far less memory than a hash table takes."""

from collections.abc import Iterable

import numpy as np

from pipeline.core.arrays import Keys, blocks


def colliding_rows(parts: Iterable[Keys], rows: int, bucket: int, buckets: int) -> Keys:
    """The numbers, counted through all parts, of every row that shares its key, and of very few others.

    Only the keys in one of so many equal ranges are looked at.
    """
    width, row_bits = (1 << 64) // buckets + 1, np.uint64((1 << rows.bit_length()) - 1)
    lowest, highest = np.uint64(bucket * width), np.uint64(min((bucket + 1) * width, 1 << 64) - 1)
    # Only the part that is written to takes up memory.
    numbered, start, count = np.empty(rows, dtype=np.uint64), 0, 0
    for keys in parts:
        inside = np.flatnonzero((keys >= lowest) & (keys <= highest))
        # With the row's number in place of its last bits, sorting both pairs the keys and says where they are.
        numbered[count : count + len(inside)] = keys.take(inside) & ~row_bits | (inside + start).view(np.uint64)
        start, count = start + len(keys), count + len(inside)
    ordered, collides = numbered[:count], np.zeros(count, dtype=np.bool_)
    ordered.sort()
    for block in blocks(max(count - 1, 0)):
        is_pair = ordered[:-1][block] ^ ordered[1:][block] <= row_bits
        collides[:-1][block] |= is_pair
        collides[1:][block] |= is_pair
    return ordered[collides] & row_bits
