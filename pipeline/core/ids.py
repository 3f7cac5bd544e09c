"""The one rule by which an id in one source or week is matched with an id in another.

Exports and spreadsheets change how an id is spelled. Two ids match when they differ only in letter case, in the zeros
before a whole number, in a `.0` after it, or in the marks with which a spreadsheet keeps a cell as text. An id that a
spreadsheet has rounded (`5.69124E+11`) has lost digits and matches nobody, so it stops the run.
"""

import polars as pl

from config.errors import InputError
from pipeline.core.arrays import Keys
from pipeline.core.kernels.letters import is_ascii_without
from pipeline.core.keys import id_keys

ROUNDED = r"^[0-9]([.,][0-9]+)?[eE]\+[0-9]+$"
_INVISIBLE = " \t\r\n\u00a0\u200b\ufeff"
_KEPT_AS_TEXT = r"""^'|^="|"$"""
_MAY_BE_PADDED = r"""^[0'=\s\u200b\ufeff]|[.,]0+$|["\s\u200b\ufeff]$"""
_MARKS = " \t\r\n'=\".,+"
"""An ASCII id that is padded, quoted or rounded holds one of these. Most hold none, and need no closer look."""


def are_plain(ids: pl.Series) -> bool:
    return is_ascii_without(ids, _MARKS)


def canonical(ids: pl.Series) -> pl.Series:
    """The spelling that all matching ids share: `c7` gives `C7`, and `007` and `7.0` give `7`."""
    ids = ids.str.to_uppercase()
    if _are_canonical(ids) or not ids.str.contains(_MAY_BE_PADDED).any():
        return ids
    bare = ids.str.strip_chars(_INVISIBLE).str.replace_all(_KEPT_AS_TEXT, "")
    whole = bare.str.replace(r"^([0-9]+)[.,]0{1,2}$", "$1")
    unpadded = whole.str.strip_chars_start("0").replace("", "0")
    return unpadded.zip_with(whole.str.contains(r"^[0-9]+$").fill_null(False), whole)


def match_keys(ids: pl.Series, keys: Keys | None = None) -> Keys:
    """The hash of each id's canonical spelling. Where that is the id itself, its `keys` are returned as they are."""
    if not _are_canonical(ids):
        return id_keys(canonical(ids))
    return id_keys(ids) if keys is None else keys


def _are_canonical(ids: pl.Series) -> bool:
    """A quick look, which is sure only when it says yes. In ASCII the underscore comes before every small letter."""
    return is_ascii_without(ids, _MARKS, highest="_") and not ids.str.starts_with("0").any()


def respell(ids: pl.Series, known: pl.Series) -> pl.Series:
    """Each id as `known` spells it, so that the two can be joined. Nulls and the order are kept.

    An id stays as typed if `known` has it exactly, if it matches nobody there, or if it matches several.
    """
    strangers = ids.filter(~ids.is_in(known.implode())).drop_nulls().unique()
    if strangers.is_empty():
        return ids
    known = known.drop_nulls().unique()
    spellings = pl.DataFrame({"known": known, "canonical": canonical(known)}).unique("canonical", keep="none")
    found = pl.DataFrame({"typed": strangers, "canonical": canonical(strangers)}).join(spellings, on="canonical")
    return ids.replace(found["typed"], found["known"]) if found.height else ids


def has_twins(ids: pl.Series) -> bool:
    """Whether different ids match each other, as where a system tells `aB` from `Ab`."""
    distinct = ids.drop_nulls().unique()
    return canonical(distinct).n_unique() < len(distinct)


def refuse_rounded(ids: pl.Series, source: str) -> None:
    for rounded in () if are_plain(ids) else ids.filter(ids.str.contains(ROUNDED)).head(1):
        raise InputError(
            f"{source} has ids that a spreadsheet has rounded, such as {rounded}, so they match nobody. "
            "Export it again with the ids as text."
        )
