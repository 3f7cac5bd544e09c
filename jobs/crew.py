"""Keeps every core busy: this process and a few helpers each take the next piece as they come free.

Threads gain a quarter where processes gain double, since they queue for the interpreter between short steps.
"""

import multiprocessing
import os
import pickle
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Any, cast

from config.errors import CallsheetError
from jobs.tuning import one_thread_a_process, tune_process

if TYPE_CHECKING:
    from pipeline.partitions.plan import Item, Result, Shared

CORES = min(8, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)
"""Each process holds one piece, so their number bounds memory."""
PIECES_FOR_A_HELPER = 3
"""Fewer are done before a helper has started."""


class Crew:
    """A piece's index goes to the process that had it before, which may hold its frames in memory."""

    def __init__(self) -> None:
        self._helpers: list[_Helper] = []
        self._owners: dict[int, _Helper | None] = {}
        self._shared: tuple[object, bytes] | None = None

    def __call__(
        self, step: "Callable[[Shared, Item], Result]", shared: "Shared", items: "Sequence[Item]"
    ) -> "list[Result]":
        self.hire(len(items))
        # Packed before any step changes it.
        if self._helpers and (self._shared is None or self._shared[0] is not shared):
            self._shared = shared, pickle.dumps(shared)
        waiting, results, turn = dict(enumerate(items)), {}, threading.Lock()

        def take_next(helper: _Helper | None) -> "tuple[int, Item] | None":
            with turn:
                for place, item in waiting.items():
                    if not isinstance(item, int) or self._owners.setdefault(item, helper) is helper:
                        return place, waiting.pop(place)
            return None

        def work(helper: _Helper | None) -> None:
            try:
                while helper and waiting and not helper.is_ready():
                    pass
                while next_up := take_next(helper):
                    place, item = next_up
                    results[place] = helper.do(step, self._shared, item) if helper else step(shared, item)
            except BaseException:
                with turn:
                    waiting.clear()
                raise

        with ThreadPoolExecutor(CORES) as threads:
            helping = threads.map(work, self._helpers)
            work(None)
            list(helping)
        return [results[place] for place in range(len(items))]

    def hire(self, pieces: int) -> None:
        while len(self._helpers) < min(CORES - 1, pieces // PIECES_FOR_A_HELPER):
            self._helpers.append(_Helper())

    def aside(self, step: "Callable[[Shared, Item], Result]", shared: "Shared", item: "Item") -> "Result":
        """For a thread to call: a helper does the step if there is one, which leaves this process free."""
        if self._helpers and self._shared and self._shared[0] is shared and self._helpers[0].is_ready():
            return cast("Result", self._helpers[0].do(step, self._shared, item))
        return step(shared, item)

    def close(self) -> None:
        for helper in self._helpers:
            helper.close()


class _Helper:
    def __init__(self) -> None:
        processes = multiprocessing.get_context("spawn")
        self._line, theirs = processes.Pipe()
        self._process = processes.Process(target=_serve, args=(theirs,), daemon=True)
        with theirs:
            self._process.start()
        self._greeted, self._holds = False, None

    def is_ready(self) -> bool:
        if not self._greeted and self._line.poll(0.02):
            with self._talking():
                self._greeted = self._line.recv()
        return self._greeted

    def do(self, step: Callable[[Any, Any], Any], shared: Any, item: Any) -> Any:
        with self._talking():
            self._line.send((step, None if shared is self._holds else shared[1], item))
            self._holds = shared
            result, fault = self._line.recv()
        if fault:
            raise fault
        return result

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._line.close()

    @contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            yield
        except (EOFError, ConnectionError):
            raise CallsheetError("A helper process was killed, perhaps for lack of memory.") from None


def _serve(line: Connection) -> None:
    """Ends with its parent, however that dies, because the line then closes."""
    for stop in signal.SIGINT, signal.SIGTERM:
        signal.signal(stop, signal.SIG_IGN)
    one_thread_a_process()
    tune_process()
    import pipeline.partitions.snapshot_pass  # noqa: F401 (loaded before any work is taken on)

    shared = None
    with closing(line), suppress(EOFError, ConnectionError):
        line.send(True)
        while True:
            step, fresh, item = line.recv()
            shared = shared if fresh is None else pickle.loads(fresh)
            reply: tuple[object, Exception | None]
            try:
                reply = step(shared, item), None
            except Exception as fault:
                reply = None, fault
            line.send(reply)
