"""How a run that nobody watches makes itself known: the heartbeat, and failures told to ops."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from config.errors import BusyError, CallsheetError
from config.settings import Settings
from jobs.delivery.receipts import Ledger, pending
from jobs.delivery.web import beat
from jobs.logs import log
from jobs.workspace import Workspace
from pipeline.record import Alert
from pipeline.week import week_name

_QUOTED = re.compile(r"""(?<!\w)(?:'(?:\\.|[^\\])*?'|"(?:\\.|[^\\])*?")(?!\w)""", re.DOTALL)


@contextmanager
def signalling(settings: Settings) -> Iterator[None]:
    """Wraps a run. Ops hear of the first failure and of the first success after it; the fault itself passes on."""
    beat("/start")
    try:
        yield
    except BusyError:
        raise  # The run that holds the lock does the signalling.
    except Exception as fault:
        beat("/fail")
        _tell_ops([Alert(kind="run_failed", message=public_cause(fault, settings))], settings)
        raise
    is_undelivered = any(pending(week, settings) for week in Workspace(settings).weeks()[-1:])
    beat("/fail" if is_undelivered else "")
    _tell_ops([], settings)


def public_cause(fault: Exception, settings: Settings) -> str:
    """The fault in words that may leave the machine: no URL, and nothing quoted from a file but known column names."""
    if isinstance(fault, CallsheetError):
        names = _column_names(settings)
        cause = _QUOTED.sub(lambda quoted: quoted[0] if quoted[0][1:-1] in names else "[…]", str(fault))
        cause = re.sub(r"\w+://\S*[^\s.,:]", "[URL]", cause)
    elif isinstance(fault, OSError) and fault.strerror:
        cause = f"The system reported: {fault.strerror}."
    else:
        cause = f"An unexpected {type(fault).__name__} stopped the run."
    return f"{cause} The job's log has the details. Once it is mended, run `callsheet run`."


def _column_names(settings: Settings) -> set[str | None]:
    columns = settings.columns
    names = {columns.id, columns.churned, columns.bill, columns.tenure, *columns.show}
    with suppress(CallsheetError, OSError, ValueError):
        names.update(name for week in Workspace(settings).weeks()[-1:] for name in week.summary.model.inputs)
    return names


def _tell_ops(standing: Sequence[Alert], settings: Settings) -> None:
    try:
        owed = Ledger(settings, "failure").owed(week_name(settings.today()), str(settings.folder), standing)
    except CallsheetError as fault:
        log.warning("%s", fault)
        return
    if owed:
        from jobs.delivery import courier

        for unsent in courier.send(owed, settings):
            log.warning("Not sent: %s", unsent)
