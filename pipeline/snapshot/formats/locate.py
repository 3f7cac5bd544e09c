"""Turns a path, a glob or a folder, here or on S3, into the files of one table."""

import glob
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from pathlib import Path, PurePosixPath

from config.errors import InputError, NotReadyError
from pipeline.snapshot.dates import Order
from pipeline.snapshot.formats.newest import date_in, is_dated, newest
from pipeline.snapshot.formats.stores import Store
from pipeline.snapshot.names import listed

_NO_DATA = re.compile(
    r"(^|/)(\.|~\$|_[^/]*/|_SUCCESS|_metadata|_common_metadata|_committed|_started|__MACOSX|readme|thumbs\.db)"
    r"|\.(tmp|part|partial|filepart|crdownload|crc|md5|sha\d*|done|ok|lock|log|bak)$",
    re.IGNORECASE,
)
_PARQUET = re.compile(r"\.(parquet|parq|pq)$", re.IGNORECASE)
_PART = re.compile(r"(?<![a-z])(part|chunk|shard)(?![a-z])", re.IGNORECASE)
# A folder split by `signup_date=` is one table; one split by `date=` holds a table for each date.
_OTHER_KEY = re.compile(
    r"(^|/)(?!(date|dt|ds|day|week|month|year|(as_?of|snap|export|extract|load|run)\w*)=)\w+=[^/]*", re.I
)


@dataclass(frozen=True)
class Located:
    name: str
    files: dict[str, str]
    """Each file's address, by its name within the table."""
    dated: date | None
    is_folder: bool = False


def locate(path: str, store: Store, as_of: date | None, order: Order | None) -> Located:
    """A name that exists is taken as it is, even if it looks like a glob."""
    name = PurePosixPath(path).name or path
    if store.is_file(path):
        return Located(name, {name: store.address(path)}, date_in(name, order))
    if inside := store.files_in(path):
        return _in_folder(path, inside, store, as_of, order)
    if not glob.has_magic(path):
        raise NotReadyError(f"{path} does not exist, or is an empty folder.")
    fixed = path[: re.split(r"[*?\[]", path)[0].rfind("/") + 1]
    names = _data_files(match.removeprefix(fixed) for match in store.matches(path))
    if not names:
        raise NotReadyError(f"No file matches {path}.")
    chosen, dated = newest(names, path, as_of, order)
    if len(chosen) == 1:
        found = locate(fixed + chosen[0], store, as_of, order)
        return Located(chosen[0], found.files, found.dated or dated, found.is_folder)
    if not all(_PARQUET.search(each) and (_PART.search(each) or "=" in each) for each in chosen):
        raise _several(path, chosen, dated)
    return Located(path, {each: store.address(fixed + each) for each in chosen}, dated, is_folder=True)


def _in_folder(path: str, inside: list[str], store: Store, as_of: date | None, order: Order | None) -> Located:
    if any(each.startswith("_temporary/") for each in inside):
        raise NotReadyError(f"{path} is still being written.")
    if any(each.startswith("_delta_log/") for each in inside):
        raise InputError(f"{path} is a Delta table, whose files hold old rows too. Export it as plain Parquet.")
    names = _data_files(inside)
    if not names:
        raise NotReadyError(f"{path} holds no data file.")
    name, dated = Path(path).name or path, date_in(Path(path).name, order)
    parts = [each for each in names if _PARQUET.search(each)]
    is_table = len(parts) * 2 >= len(names)
    names = parts if is_table else names
    dating = {each: _OTHER_KEY.sub("", each) for each in names}
    if not is_table or any(is_dated(each) and not _is_random(each) for each in dating.values()):
        chosen, newest_date = newest(sorted(set(dating.values())), path, as_of, order)
        names, dated = [each for each in names if dating[each] in set(chosen)], newest_date or dated
        name = f"{name}/{names[0].split('/')[0]}"
    if not is_table and len(names) > 1:
        raise _several(path, names, dated)
    return Located(name, {each: store.address(f"{path.rstrip('/')}/{each}") for each in names}, dated, is_table)


def _is_random(name: str) -> bool:
    """Writers name parts with random digits, which can pass for a date."""
    return bool(re.search(r"[0-9a-f]{8}-?[0-9a-f]{4}-?[0-9a-f]{4}-?[0-9a-f]{4}", name)) and not is_dated(
        name.rpartition("/")[0]
    )


def _data_files(names: Iterable[str]) -> list[str]:
    """Part 2 comes before part 10."""
    kept = (name for name in names if not _NO_DATA.search(name))
    return sorted(kept, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))


def _several(path: str, names: list[str], dated: date | None) -> InputError:
    which = f"several files dated {dated}" if dated else "several files with no date in their names"
    return InputError(
        f"{path} has {which}: {listed(names)}. Name one of them, or give each export its own date, as in "
        "customers_2027-01-04.csv. If they are parts of one Parquet table, name their folder."
    )
