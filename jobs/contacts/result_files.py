"""Finds the files in which agents may have written results."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from pathlib import Path

from config.settings import Settings
from jobs.store.week import WeekFolder
from pipeline.sources.stores import hash_files

WORKBOOK = "calling_list.xlsx"
_SEAL = ".workbook"
_LITTER = re.compile(r"[.~].*|thumbs\.db|desktop\.ini", re.IGNORECASE)
_SPREADSHEET = re.compile(r"\.([ct]sv|xls[xmb]?|ods|numbers)", re.IGNORECASE)
_HEADERS = ".headers"
_OWN_TABLES = {"bill_review.csv", "rejected.csv"}
_OWN_LISTS = {"calling_list.csv", "on_notice.csv"}
_OWN_HEADER = re.compile(rb"(rank,customer_id|customer_id,leaving_on)\b(?!.*,\W*(result|resultados?|)\W*(,|$))", re.I)
"""For a week whose headers were not recorded."""


def seal_workbook(week: WeekFolder) -> None:
    """Lets later weeks pass over the workbooks that nobody has written in, and the lists that gained no column."""
    for workbook in week.path.rglob(WORKBOOK):
        workbook.with_name(_SEAL).write_text(hash_files([workbook]))
        lists = filter(Path.exists, map(workbook.with_name, sorted(_OWN_LISTS)))
        workbook.with_name(_HEADERS).write_bytes(b"\n".join(map(_header, lists)))


def result_files(settings: Settings, editions: Sequence[WeekFolder]) -> Iterator[Path]:
    """Workbooks that were saved where they are, copies saved beside them, and whatever is in the results folder."""
    for week in editions:
        beside = sorted([*week.path.iterdir(), *week.path.glob("teams/*/*")])
        yield from (
            file for file in beside if _is_work(file) and _SPREADSHEET.fullmatch(file.suffix) and not _is_ours(file)
        )
    yield from filter(_is_work, sorted((settings.folder / settings.calling.results).rglob("*")))


def _is_work(file: Path) -> bool:
    return file.is_file() and not _LITTER.fullmatch(file.name)


def _is_ours(file: Path) -> bool:
    """Whether it is as the run wrote it."""
    if file.name == WORKBOOK:
        seal = file.with_name(_SEAL)
        return seal.exists() and seal.read_text() == hash_files([file])
    if file.name in _OWN_LISTS:
        recorded = file.with_name(_HEADERS)
        if recorded.exists():
            return _header(file) in recorded.read_bytes().split(b"\n")
        return bool(_OWN_HEADER.match(_header(file)))
    return file.name in _OWN_TABLES


def _header(file: Path) -> bytes:
    with file.open("rb") as content:
        return content.readline().removeprefix(BOM_UTF8).strip()
