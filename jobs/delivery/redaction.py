"""Words a fault so that it may leave the machine, with no secret and no customer's data in it."""

import re
from contextlib import suppress

from config.errors import CallsheetError
from config.settings import Settings
from jobs.store.workspace import Workspace

_QUOTED = re.compile(r"""(?<!\w)(?:'(?:\\.|[^\\])*?'|"(?:\\.|[^\\])*?")(?!\w)""", re.DOTALL)


def plain_cause(fault: Exception) -> str:
    """A library's own words may quote a row, so only the kind of an unforeseen fault is given."""
    if isinstance(fault, CallsheetError):
        return str(fault)
    if isinstance(fault, OSError) and fault.strerror:
        return f"The system reported: {fault.strerror}."
    return f"An unexpected {type(fault).__name__} stopped the run."


def public_cause(fault: Exception, settings: Settings) -> str:
    """The fault in words that may leave the machine: no URL, and nothing quoted from a file but known column names."""
    names = _column_names(settings)
    cause = _QUOTED.sub(lambda quoted: quoted[0] if quoted[0][1:-1] in names else "[…]", plain_cause(fault))
    return re.sub(r"\w+://\S*[^\s.,:]", "[URL]", cause)


def _column_names(settings: Settings) -> set[str | None]:
    columns = settings.columns
    names = {columns.id, columns.churned, columns.bill, columns.tenure, *columns.show}
    names |= {columns.account, columns.team, columns.started, columns.ended, columns.as_of, columns.offer}
    with suppress(CallsheetError, OSError, ValueError):
        names.update(name for week in Workspace(settings).weeks()[-1:] for name in week.state.model.inputs)
    return names
