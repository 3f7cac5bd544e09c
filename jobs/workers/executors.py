"""The processes that keep this machine's cores busy.

Threads gain a quarter where processes gain double, since they queue for the interpreter between short steps.
"""

import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor, ThreadPoolExecutor
from contextlib import contextmanager
from multiprocessing import forkserver

from config.errors import CallsheetError
from jobs.workers.machine import worker_count
from jobs.workers.processes import process_pool

FEW_PARTITIONS = 4
"""So few are done before a worker has done its imports."""
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_is_preloaded = threading.Event()


def preload_workers(*modules: str) -> None:
    """Starts the server that workers are forked from, so that it does its imports while this process does its own."""
    if worker_count() > 1:
        forkserver.set_forkserver_preload(["jobs.workers.preloaded", *modules])
        forkserver.ensure_running()
        _is_preloaded.set()


@contextmanager
def local_executor(partitions: int, workers: int | None = None) -> Iterator[Executor]:
    workers = min(workers or worker_count(), partitions)
    is_worth_it = workers > 1 and (_is_preloaded.is_set() or partitions > FEW_PARTITIONS)
    executor = process_pool(workers, "forkserver") if is_worth_it else ThreadPoolExecutor(1)
    try:
        yield executor
    except BrokenExecutor:
        raise CallsheetError("A worker process was killed, perhaps for lack of memory.") from None
    finally:
        # Idle workers take a while to give their memory back, and only busy ones need waiting for.
        executor.shutdown(wait=sys.exception() is not None, cancel_futures=True)
