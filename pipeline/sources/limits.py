"""Limits far above real use, so that a wrong or damaged file is refused before it fills memory or disk."""

from config.errors import InputError

MAX_COLUMNS = 2_000
MAX_ROW_BYTES = 1_000_000
"""For a row of a text file, and for a cell of any other."""
MAX_UNPACKED_BYTES = 50 * 10**9
MAX_IN_MEMORY_BYTES = 10**9
"""For the formats that can only be read whole: workbooks, unpacked, and JSON documents."""
MAX_PACKING_RATIO = 200
"""Customer tables pack about ten to one."""
MAX_BLANK_CELLS = 5_000_000
"""In a sheet, beyond what its filled cells account for."""
MAX_PAGES = 100_000
_ANY_RATIO_BYTES = 100 * 10**6


def check_columns(name: str, count: int) -> None:
    if count > MAX_COLUMNS:
        raise InputError(f"{name} has {count:,} columns or more; the limit is {MAX_COLUMNS:,}. Export fewer columns.")


def check_length(name: str, length: int, place: str) -> None:
    if length > MAX_ROW_BYTES:
        raise InputError(f"{name}: {place} is longer than the limit of {MAX_ROW_BYTES:,} bytes. Shorten or remove it.")


def check_unpacked(name: str, size: int, packed: int | None = None) -> None:
    limit = min(MAX_UNPACKED_BYTES, max(_ANY_RATIO_BYTES, MAX_PACKING_RATIO * (packed or MAX_UNPACKED_BYTES)))
    if size > limit:
        raise InputError(
            f"{name} unpacks to more than its limit of {limit // 10**6:,} MB. If it is sound, give it as a plain file."
        )


def check_fits_memory(name: str, size: int) -> None:
    if size > MAX_IN_MEMORY_BYTES:
        raise InputError(
            f"{name} holds more than {MAX_IN_MEMORY_BYTES // 10**6:,} MB, the limit for its format. "
            "Export it as CSV or Parquet."
        )
