"""Which account each line belongs to."""

import polars as pl

from pipeline.core.ids import match_keys, refuse_rounded
from pipeline.sources.numbers import means_no_number

_NO_ACCOUNT = ["0", "-1", "unknown"]


def account_keys(ids: pl.Series, own_keys: pl.Series) -> pl.Series:
    """A line with no account is one by itself."""
    refuse_rounded(ids, "The account column")
    ids = ids.str.strip_chars()
    is_blank = means_no_number(ids) | ids.str.to_lowercase().is_in(_NO_ACCOUNT)
    return own_keys.zip_with(is_blank.fill_null(True), pl.Series(match_keys(ids.fill_null(""))))
