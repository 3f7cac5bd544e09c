"""How a run that nobody watches makes itself known: the heartbeat, and failures told to ops."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from typing import Literal

from config.errors import BusyError, CallsheetError
from config.settings import Settings
from jobs.delivery.failure_log import FailureLog
from jobs.delivery.receipts import is_superseded, pending
from jobs.delivery.redaction import public_cause
from jobs.logs import log
from jobs.store.workspace import Workspace
from pipeline.core.messages import Alert
from pipeline.core.weeks import week_name

HEARTBEAT_VARIABLE = "CALLSHEET_HEARTBEAT_URL"
RUN_FAILED = "run_failed"
UNDELIVERED = "delivery_pending"

_IGNORED_PINGS = ("OK (not found)", "OK (rate limited)")
"""Healthchecks gives these answers with status 200."""


class UndeliveredError(CallsheetError):
    exit_status = 3

    def __init__(self, week: str, unsent: Sequence[str]) -> None:
        super().__init__("\n".join([f"{week} is published, but this is not sent yet:", *unsent]))


@contextmanager
def signalling(settings: Settings, as_of: date) -> Iterator[None]:
    """Wraps a run. Ops hear of the first failure and of the first success after it; the fault itself passes on."""
    # A date mistyped into the future must not leave a failure that no run can clear.
    week = week_name(min(as_of, settings.today()))
    is_current = not _is_old(as_of, settings)
    if is_current:
        _ping("/start")
    try:
        yield
    except BusyError:
        raise  # The run that holds the lock does the signalling.
    except Exception as fault:
        _ping("/fail")
        kind, lasting = (UNDELIVERED, "") if isinstance(fault, UndeliveredError) else (RUN_FAILED, UNDELIVERED)
        advice = "The job's log has the details. Once the cause is mended, run `callsheet run`."
        _notify_ops([Alert(kind=kind, message=f"{public_cause(fault, settings)} {advice}")], lasting, week, settings)
        raise
    if is_current:
        is_undelivered = any(pending(newest, settings) for newest in Workspace(settings).weeks()[-1:])
        _ping("/fail" if is_undelivered else "")
        _notify_ops([], UNDELIVERED if is_undelivered else "", week, settings)


def _is_old(as_of: date, settings: Settings) -> bool:
    """Success for a week before the newest, or before one that failed, does not show that the job works again."""
    failed = FailureLog(settings).weeks_standing()
    return is_superseded(Workspace(settings).week(as_of), settings) or any(week_name(as_of) < week for week in failed)


def _ping(event: Literal["/start", "", "/fail"]) -> None:
    """Tells the heartbeat service, if there is one. A dead service never fails a run."""
    if not os.environ.get(HEARTBEAT_VARIABLE):
        return
    from jobs.delivery.http import request, secret_url

    try:
        url = secret_url(HEARTBEAT_VARIABLE)
        reply = request(HEARTBEAT_VARIABLE, url.copy_with(path=url.path.rstrip("/") + event) if event else url)
    except CallsheetError as fault:
        log.warning("The heartbeat was not received: %s", fault)
        return
    if reply.text.strip() in _IGNORED_PINGS:
        log.warning("The heartbeat was not counted: %s answered %r.", HEARTBEAT_VARIABLE, reply.text.strip())


def _notify_ops(standing: Sequence[Alert], lasting: str, week: str, settings: Settings) -> None:
    if owed := FailureLog(settings).owed(week, str(settings.folder), standing, lasting):
        from jobs.delivery import outbox

        for unsent in outbox.send(owed, settings):
            log.warning("Not sent: %s", unsent)
