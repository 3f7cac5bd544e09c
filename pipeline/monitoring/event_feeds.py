"""Checks each feed of events against how it arrived at training, since missing events look like customers going quiet.

A plain fault stops the run. One that the business itself could explain, or that lies in the past, is an alert.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from pipeline.core.messages import Message, message
from pipeline.features.related.feeds import REACH_DAYS, Feed, silence, weekly

_FEWEST_MISSING = 20
"""Fewer missing events than this may be chance."""
_LEAST_KEPT, _HALF, _NEXT_TO_NONE = 0.7, 0.5, 0.1
_LOST_IDS = 0.2
_RECENT_WEEKS = 2


@dataclass(frozen=True)
class FeedFault:
    gate: str
    stops: bool
    what: Message


def find_fault(feed: Feed, as_of: date) -> FeedFault | None:
    """The first that holds, since a late feed is also a thin one."""
    checks = (_late(feed, as_of), _unmatched(feed), _begins_late(feed, as_of), _thin(feed, as_of), _narrow(feed))
    return next((fault for check in checks for fault in check), None)


def _late(feed: Feed, as_of: date) -> Iterator[FeedFault]:
    days, profile = silence(feed.arrivals), feed.profile
    if days > profile.tolerated_silence:
        missing = profile.mean_week / 7 * (days - profile.lag)
        stops = days >= 7 + profile.lag and missing >= _FEWEST_MISSING
        since = as_of - timedelta(days - 1)
        yield FeedFault("events-late", stops, message("events.late", table=feed.name, since=since, days=days))


def _unmatched(feed: Feed) -> Iterator[FeedFault]:
    """Events of former customers and of strangers are normal; what is not is that customers lose theirs."""
    start = silence(feed.arrivals)
    events, matched = weekly(feed.arrivals[start:]), weekly(feed.matched[start:])
    if not len(events) or events[0] - matched[0] < _FEWEST_MISSING:
        return
    share = float(matched[0] / events[0])
    # Older events belong to more former customers, so the last week should match at least as well as those before.
    before = matched[1:].sum() / max(int(events[1:].sum()), 1)
    kept_of_events = share / before if share + 4 * math.sqrt(before * (1 - before) / events[0]) < before else 1.0
    kept_of_customers = _kept_reach(feed) if 1 - share >= _LOST_IDS else 1.0
    if (kept := min(kept_of_events, kept_of_customers)) < 1 - _LOST_IDS:
        what = message("events.unmatched", table=feed.name, share=1 - share)
        yield FeedFault("events-unmatched", kept < _HALF, what)


def _begins_late(feed: Feed, as_of: date) -> Iterator[FeedFault]:
    """Such as an export of the last week alone, for a model that counts 90 days."""
    profile, days = feed.profile, len(np.trim_zeros(feed.arrivals, "b"))
    needed = min(feed.days_needed, profile.days)
    lacking = needed - days - profile.tolerated_silence
    if lacking > 0 and profile.mean_week / 7 * lacking >= _FEWEST_MISSING:
        what = message("events.begin_late", table=feed.name, first=as_of - timedelta(days - 1), needed=needed)
        yield FeedFault("events-cut-off", days < _LEAST_KEPT * needed, what)


def _thin(feed: Feed, as_of: date) -> Iterator[FeedFault]:
    """A week with far fewer events than the quietest one that training saw."""
    start, profile = silence(feed.arrivals), feed.profile
    weeks = weekly(np.trim_zeros(feed.arrivals[: feed.days_needed + start + 7]))
    if not len(weeks) or not profile.typical_week:
        return
    # The business may have grown or shrunk since training.
    growth = np.clip(1, np.median(weeks) / profile.typical_week, weeks.max() / profile.typical_week)
    lowest = float(profile.quietest_week * growth)
    for age in np.flatnonzero((weeks < _HALF * lowest) & (lowest - weeks >= _FEWEST_MISSING)):
        last_day = as_of - timedelta(start + 7 * int(age))
        what = message("events.thin", table=feed.name, until=last_day, count=int(weeks[age]), lowest=lowest)
        yield FeedFault("events-cut-off", bool(age < _RECENT_WEEKS and weeks[age] < _NEXT_TO_NONE * lowest), what)


def _narrow(feed: Feed) -> Iterator[FeedFault]:
    """Such as a file in the order of customers that ends halfway. Only a steady feed shows it."""
    is_steady = feed.profile.quietest_week >= _HALF * feed.profile.typical_week > 0
    if is_steady and (kept := _kept_reach(feed)) < _LEAST_KEPT:
        what = message("events.narrow", table=feed.name, share=feed.reach, usual=feed.profile.reach, days=REACH_DAYS)
        yield FeedFault("events-cut-off", kept < _HALF, what)


def _kept_reach(feed: Feed) -> float:
    """The share of customers with a recent event, against training's; 1 where chance explains the difference."""
    usual = feed.profile.reach
    is_sure = (usual - feed.reach) * feed.customers >= max(_FEWEST_MISSING, 4 * math.sqrt(usual * feed.customers))
    return feed.reach / usual if is_sure else 1.0
