"""Finds one customer, or the lines of one account, in the stored weeks."""

from collections.abc import Iterator, Sequence

import polars as pl

from jobs.store.week import WeekFolder
from pipeline.core.columns import ACCOUNT, KEY
from pipeline.core.ids import canonical, match_keys
from pipeline.core.keys import id_keys
from pipeline.policy.refusals import HAS_ACCOUNT


def spellings(weeks: Sequence[WeekFolder], customer: str) -> list[str]:
    """The id as each week spells it. Where a week has it exactly, one like it is somebody else's."""
    sought, found = canonical(pl.Series([customer])).item(), set()
    for week in weeks:
        alike = {one for ids in _scored_ids(week) for one in ids.filter(canonical(ids) == sought)}
        found |= alike if len(alike) == 1 else alike & {customer}
    return sorted(found)


def lines_of_account(weeks: Sequence[WeekFolder], account: str) -> list[str]:
    """The ids of the customers whom any of these weeks had on the account."""
    is_theirs = HAS_ACCOUNT & (pl.col(ACCOUNT) == pl.lit(match_keys(pl.Series([account]))[0], pl.UInt64))
    found: set[str] = set()
    for week in weeks:
        parts = sorted(week.accounts.glob("*.parquet"))
        if parts and len(keys := pl.scan_parquet(parts, glob=False).filter(is_theirs).collect()[KEY]):
            for ids in _scored_ids(week):
                found.update(ids.filter(pl.Series(id_keys(ids)).is_in(keys.implode())))
    return sorted(found)


def _scored_ids(week: WeekFolder) -> Iterator[pl.Series]:
    for part in sorted(week.scores.glob("*.parquet")):
        yield pl.read_parquet(part, columns=["customer_id"], glob=False).to_series()
