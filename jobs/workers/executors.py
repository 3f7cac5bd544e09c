"""The processes that keep this machine's cores busy.

Threads gain a quarter where processes gain double, since they queue for the interpreter between short steps.
"""

import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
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
def local_workers(partitions: int, workers: int | None = None) -> Iterator[list[Executor]]:
    """An executor for each worker, so that a partition can stay with one. The first is a thread of this process."""
    is_worth_it = _is_preloaded.is_set() or partitions > FEW_PARTITIONS
    count = min(workers or worker_count(), partitions) if is_worth_it else 1
    with ExitStack() as stack:
        executors = [ThreadPoolExecutor(1), *(process_pool(1, "forkserver") for _ in range(count - 1))]
        yield [stack.enter_context(closing_pool(executor)) for executor in executors]


@contextmanager
def closing_pool(executor: Executor) -> Iterator[Executor]:
    try:
        yield executor
    except BrokenExecutor:
        raise CallsheetError("A worker process was killed, perhaps for lack of memory.") from None
    finally:
        # Idle workers take a while to give their memory back, and only busy ones need waiting for.
        executor.shutdown(wait=sys.exception() is not None, cancel_futures=True)
