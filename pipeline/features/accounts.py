"""Which account each line belongs to."""

import polars as pl

from pipeline.core.ids import match_keys, refuse_rounded
from pipeline.core.keys import KeySet
from pipeline.sources.numbers import NO_NUMBER

_NO_ACCOUNT = [*NO_NUMBER, "0", "-1", "unknown"]


def account_keys(ids: pl.Series, own_keys: pl.Series) -> pl.Series:
    """A line with no account is one by itself."""
    refuse_rounded(ids, "The account column")
    keys = match_keys(ids.fill_null(""))
    is_blank = KeySet(match_keys(pl.Series(_NO_ACCOUNT))).contains(keys)
    return own_keys.zip_with(pl.Series(is_blank), pl.Series(keys))
