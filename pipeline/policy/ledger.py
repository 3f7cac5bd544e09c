"""What the ledger remembers of customers. It holds hashes of ids, and never an id or anything that an agent typed."""

from dataclasses import dataclass

import polars as pl

from pipeline.core.arrays import Flags, Keys
from pipeline.core.columns import ACCOUNT, DATE, KEY, OFFER, TEAM
from pipeline.core.keys import KeySet
from pipeline.policy.results import RESULT, WEEK

MATCH = "match"
"""The hash of the id's canonical spelling. It is null where only the id as typed, KEY, is meant."""
WHO = pl.coalesce(MATCH, KEY)
"""Tells whether two entries are about the same customer."""
FILE, ROW = "file", "row"
SEEN_ON = "seen_on"
"""The date of the run that first read the entry."""
ENDED_ON, REASON = "ended_on", "reason"
"""When and why the entry ceased to withhold its customer."""
ORIGIN = "origin"
LIST, ACCOUNT_LIST, FEED, SNAPSHOT, EARLIER, ERASED = "list", "account list", "feed", "snapshot", "earlier", "erased"
"""Origins. EARLIER is what the weeks' folders held when the ledger was begun."""
CALL_BACK_ON = "call_back_on"
LISTED_IN, LISTED_ON = "listed_in", "listed_on"
"""The week and the date of the list that a result is about. WEEK is the week as the agent's file gives it."""

STANDS = pl.col(ENDED_ON).is_null()

_CUSTOMER = {KEY: pl.UInt64(), MATCH: pl.UInt64()}
_ENTRY = _CUSTOMER | {FILE: pl.String(), SEEN_ON: pl.Date(), ENDED_ON: pl.Date(), REASON: pl.String()}
_LISTING = {ACCOUNT: pl.UInt64(), TEAM: pl.String(), OFFER: pl.String()}

REFUSALS = pl.Schema(_ENTRY | {ORIGIN: pl.String(), ACCOUNT: pl.UInt64()})
DEPARTURES = pl.Schema(_ENTRY | {ORIGIN: pl.String(), DATE: pl.Date()})
"""One row a customer. DATE is their latest day of leaving, or null where it could not be read."""
CALL_RESULTS = pl.Schema(
    _ENTRY
    | _LISTING
    | {ROW: pl.Int64(), WEEK: pl.String(), RESULT: pl.String(), CALL_BACK_ON: pl.Date()}
    | {LISTED_IN: pl.String(), LISTED_ON: pl.Date()}
)
SELECTIONS = pl.Schema(_CUSTOMER | _LISTING)
"""One row for each line of an account that was selected, for a call or as a control."""


def conform(frame: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """Exactly the schema's columns, null where the frame lacks one."""
    lacking = (pl.lit(None, kind).alias(name) for name, kind in schema.items() if name not in frame.columns)
    return frame.with_columns(lacking).select(schema.names()).cast(schema)


def keys_of(frame: pl.DataFrame, column: str | pl.Expr) -> Keys:
    return frame.select(column).to_series().drop_nulls().to_numpy()


def is_among(frame: pl.DataFrame, others: pl.DataFrame, column: str | pl.Expr = WHO) -> pl.Series:
    """For each row, whether `others` has the same hash. It is far quicker than a join of long frames."""
    sought, known = keys_of(frame, column), keys_of(others, column)
    if len(known) > 4 * len(sought):
        # Looking up is quicker than sorting, so the long side is thinned first.
        known = known[KeySet(sought).contains(known)]
    return pl.Series(KeySet(known).contains(sought))


@dataclass(frozen=True)
class People:
    """A set of customers, each known by their id as typed or by any spelling that matches it."""

    typed: KeySet
    matching: KeySet

    @classmethod
    def of(cls, entries: pl.DataFrame) -> People:
        return cls(KeySet(keys_of(entries.filter(pl.col(MATCH).is_null()), KEY)), KeySet(keys_of(entries, MATCH)))

    def __bool__(self) -> bool:
        return bool(len(self.typed.keys) or len(self.matching.keys))

    def contains(self, keys: Keys, matches: Keys) -> Flags:
        return self.typed.contains(keys) | self.matching.contains(matches)
