"""Pools of processes that never outlive the command."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import Executor, ProcessPoolExecutor
from typing import Literal

from jobs.workers.tuning import exit_at_once, one_thread_a_process


def process_pool(count: int, start_method: Literal["forkserver", "spawn"]) -> Executor:
    return ProcessPoolExecutor(count, multiprocessing.get_context(start_method), initializer=_start)


def _start() -> None:
    one_thread_a_process()
    exit_at_once()
    _follow_parent()


def _follow_parent() -> None:
    """A signal to the whole group is the parent's to act on, and a worker ends with its parent however that dies."""

    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()
