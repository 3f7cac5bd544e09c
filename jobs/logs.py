"""Logs for a person at a terminal, for cron (silent when all is well), or for a collector (JSON)."""

import json
import logging
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

log = logging.getLogger("callsheet")

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class _Lines(logging.Handler):
    """Looks its stream up for each line, because a progress bar swaps the streams while it is shown."""

    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self.as_json = as_json

    def emit(self, record: logging.LogRecord) -> None:
        text = self.format(record)
        if self.as_json:
            time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
            text = json.dumps({"time": time, "level": record.levelname.lower(), "message": text})
        stream = sys.stderr if self.as_json or record.levelno >= logging.WARNING else sys.stdout
        try:
            # A value from a file must not be able to steer the terminal.
            print(_CONTROL_CHARACTERS.sub("?", text), file=stream, flush=True)
        except BrokenPipeError:
            # The reader has had enough, as `head` does. The job goes on, and its last flush must not fail either.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        except OSError, UnicodeError:
            self.handleError(record)


def set_up(json: bool, verbose: bool) -> None:
    """Warnings and errors always go to standard error; progress shows only where somebody will read it."""
    log.handlers = [_Lines(as_json=json)]
    log.propagate = False
    log.setLevel(logging.INFO if json or verbose or _is_terminal() else logging.WARNING)


def _is_terminal() -> bool:
    """Some schedulers start a job with no standard output at all."""
    return sys.stdout is not None and sys.stdout.isatty()


def chosen() -> tuple[bool, bool]:
    """The arguments with which a child process sets up the same logs."""
    return any(isinstance(each, _Lines) and each.as_json for each in log.handlers), log.isEnabledFor(logging.INFO)


@contextmanager
def progress(title: str, steps: int) -> Iterator[Callable[[str], None]]:
    """Gives a function to call with the name of each step: a bar on a terminal, log lines elsewhere."""
    as_json, _ = chosen()
    if as_json or not _is_terminal():
        yield lambda step: log.info("%s: %s", title, step)
        return

    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn(title, markup=False),
        BarColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
    )
    with Progress(*columns, transient=True, redirect_stderr=sys.stderr.isatty()) as bar:
        task = bar.add_task("", total=steps + 1)
        yield lambda step: bar.update(task, advance=1, description=step)
