"""A process that loads the PDF library, which takes half a second, while the command does its own work."""

import gc
from concurrent.futures import BrokenExecutor, Executor
from contextlib import suppress

from jobs.workers.machine import worker_count
from jobs.workers.processes import process_pool
from pipeline.report.pdf import to_pdf

_printers: list[Executor] = []


def start_printer() -> None:
    if worker_count() > 1 and not _printers:
        _printers.append(process_pool(1, "spawn"))
        _printers[0].submit(_warm_up)


def stop_printer() -> None:
    while _printers:
        _printers.pop().shutdown()


def print_pdf(html: str) -> bytes:
    """In this process, if no printer was started or it has been killed."""
    for printer in _printers:
        with suppress(BrokenExecutor):
            return printer.submit(to_pdf, html).result()
    return to_pdf(html)


def _warm_up() -> None:
    # What is loaded here lives to the end, so the garbage collector need never look at it.
    gc.disable()
    to_pdf("<p>The first page loads fonts and styles.")
    gc.collect(0)
    gc.freeze()
