"""Faults that a user can mend. Their messages are shown as they are, with no traceback."""


class CallsheetError(Exception):
    """The job cannot go on; nothing was published."""

    exit_status = 1


class SettingsError(CallsheetError):
    """The settings or the command line are wrong."""

    exit_status = 2


class InputError(CallsheetError):
    """A source cannot be read, or cannot be trusted."""


class NotReadyError(InputError):
    """This week's export is absent, stale, unfinished or unreachable, so trying later may work."""


class BusyError(CallsheetError):
    """Another command is changing the workspace."""
