"""One try at the weekly job in a process of its own, so that its memory is given back and a crash is survived."""

import multiprocessing
import signal
from datetime import date
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from pathlib import Path

from config.errors import CallsheetError
from config.loading import load_settings
from jobs import logs
from jobs.delivery.redaction import plain_cause
from jobs.workers.executors import STOP_SIGNALS
from jobs.workers.printer import stop_printer
from jobs.workers.starting import prepare_run
from jobs.workers.tuning import tune_process

LONGEST_RUN_HOURS = 12


def attempt(config: Path, as_of: date) -> list[str]:
    """Returns the deliveries still pending, or raises what the run raised."""
    # Ctrl-C and service managers signal the whole group, but a run is left to finish: the child inherits this
    # thread's mask. Starting the tracker would lift the mask, so that comes first.
    resource_tracker.ensure_running()
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    processes = multiprocessing.get_context("spawn")
    inbox, outbox = processes.Pipe(duplex=False)
    child = processes.Process(target=_run, args=(config, as_of, logs.chosen(), outbox))
    with inbox:
        with outbox:
            child.start()
        try:
            if not inbox.poll(LONGEST_RUN_HOURS * 3600):
                child.kill()
                raise CallsheetError(f"The run was stopped after {LONGEST_RUN_HOURS} hours without an end.")
            result: list[str] | CallsheetError = inbox.recv()
        except EOFError:
            raise CallsheetError("The run was killed before it ended, perhaps for lack of memory.") from None
        finally:
            child.join()
    if isinstance(result, CallsheetError):
        raise result
    return result


def _run(config: Path, as_of: date, log_choices: tuple[bool, bool], outbox: Connection) -> None:
    tune_process()
    logs.set_up(*log_choices)
    try:
        settings = load_settings(config)
        prepare_run(settings)
        from jobs.weekly import Options, run_week

        outbox.send(run_week(settings, Options(as_of=as_of)).pending)
    except CallsheetError as fault:
        outbox.send(fault)
    except Exception as fault:
        logs.log.error("%s", fault, exc_info=not isinstance(fault, OSError))
        outbox.send(CallsheetError(plain_cause(fault)))
    finally:
        # Unlike a main process, a child that exits closes its pools' queues before their workers are told to stop.
        stop_printer()
        for worker in multiprocessing.active_children():
            worker.join()
