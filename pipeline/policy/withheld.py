"""Who must not be listed this week, whatever a call would gain, and who has asked to be rung again."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from pipeline.core.arrays import Keys
from pipeline.core.columns import ACCOUNT, DATE, KEY
from pipeline.core.ids import match_keys
from pipeline.core.keys import KeySet, id_keys
from pipeline.policy.ledger import MATCH, SEEN_ON, STANDS, People, keys_of
from pipeline.policy.past_calls import Rest
from pipeline.policy.refusals import HAS_ACCOUNT, IS_ACCOUNT


@dataclass(frozen=True)
class Leavers:
    people: People
    last_days: tuple[pl.Series, pl.Series]
    """In the order of the keys of `people.typed`, and of `people.matching`."""

    @classmethod
    def of(cls, departures: pl.DataFrame) -> Leavers:
        standing = departures.filter(STANDS).select(KEY, MATCH, pl.coalesce(DATE, SEEN_ON))
        typed, matching = standing.filter(pl.col(MATCH).is_null()), standing.drop_nulls(MATCH)
        return cls(People.of(standing), (typed.sort(KEY)[DATE], matching.sort(MATCH)[DATE]))

    def last_day(self, keys: Keys, matches: Keys) -> pl.Series:
        """Null for those who have neither left nor given notice."""
        days = pl.repeat(None, len(keys), dtype=pl.Date, eager=True)
        found = self.people.typed.find(keys), self.people.matching.find(matches)
        for (rows, places), last_days in zip(found, self.last_days, strict=True):
            days = days.scatter(rows, last_days.gather(places)) if len(rows) else days
        return days


@dataclass(frozen=True)
class Withheld:
    as_of: date
    leavers: Leavers
    refused: People
    refused_accounts: KeySet
    cooling: People
    cooling_accounts: KeySet
    call_backs: People
    call_back_accounts: KeySet

    @classmethod
    def on(cls, as_of: date, refusals: pl.DataFrame, departures: pl.DataFrame, rest: Rest) -> Withheld:
        lines = refusals.filter(~IS_ACCOUNT)
        listed_accounts = keys_of(refusals.filter(IS_ACCOUNT), MATCH)
        return cls(
            as_of=as_of,
            leavers=Leavers.of(departures),
            refused=People.of(lines),
            refused_accounts=KeySet(np.concatenate([listed_accounts, _accounts_of(lines)])),
            cooling=People.of(rest.cooling),
            cooling_accounts=KeySet(_accounts_of(rest.cooling)),
            call_backs=People.of(rest.call_backs),
            call_back_accounts=KeySet(_accounts_of(rest.call_backs)),
        )

    def of(self, ids: pl.Series, keys: Keys, accounts: Keys | None, started: pl.Series | None) -> pl.DataFrame:
        """The Boolean columns left, on_notice, do_not_call, cooldown and call_back, for one partition."""
        knows_anybody = self.leavers.people or self.refused or self.cooling or self.call_backs
        matches = match_keys(ids, keys) if knows_anybody else keys

        last_day = self.leavers.last_day(keys, matches)
        if started is not None:
            came_back = (started > last_day).fill_null(False)
            last_day = last_day.set(came_back, None)
        refused, cooling = self.refused.contains(keys, matches), self.cooling.contains(keys, matches)
        asked = self.call_backs.contains(keys, matches)
        if accounts is not None:
            # An account stays withheld when the line that refused, or was selected, has left the snapshot.
            refused |= self.refused_accounts.contains(accounts)
            cooling |= self.cooling_accounts.contains(accounts)
            asked |= self.call_back_accounts.contains(accounts)
        is_free = last_day.is_null().to_numpy() & ~refused & ~cooling
        return pl.DataFrame(
            {
                "left": (last_day <= self.as_of).fill_null(False),
                "on_notice": (last_day > self.as_of).fill_null(False),
                "do_not_call": refused,
                "cooldown": cooling,
                "call_back": is_free & asked,
            }
        )

    def leaving_on(self, ids: pl.Series) -> pl.Series:
        keys = id_keys(ids)
        return self.leavers.last_day(keys, match_keys(ids, keys))


def _accounts_of(lines: pl.DataFrame) -> Keys:
    return keys_of(lines.filter(HAS_ACCOUNT), ACCOUNT)
