"""Gives every worker the same large value, sending it only once."""

import hashlib
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future
from functools import lru_cache
from typing import cast

from config.errors import CallsheetError
from pipeline.engine.spill import SpillStore


class Broadcast[Value]:
    """A task carries only the value's address in the spill store, and each worker loads it from there."""

    def __init__(self, value: Value, spill: SpillStore, executors: Sequence[Executor]) -> None:
        content = pickle.dumps(value)
        self._executors, self._spill, self._digest = executors, spill, hashlib.sha256(content).hexdigest()
        with spill.open(self._digest, "wb") as file:
            file.write(content)

    def submit[Item, Result](self, step: Callable[[Value, Item], Result], item: Item, place: int) -> Future[Result]:
        """Starts `step(value, item)`. The executors take the places in turn, so one place always has the same one."""
        return self._executors[place % len(self._executors)].submit(_apply, step, self._spill, self._digest, item)

    def map[Item, Result](self, step: Callable[[Value, Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Starts the step for every item, and yields the results in order."""
        futures = [self.submit(step, item, place) for place, item in enumerate(items)][::-1]
        while futures:
            yield futures.pop().result()


def _apply[Value, Item, Result](
    step: Callable[[Value, Item], Result], spill: SpillStore, digest: str, item: Item
) -> Result:
    return step(cast(Value, _load(spill, digest)), item)


@lru_cache(maxsize=1)
def _load(spill: SpillStore, digest: str) -> object:
    with spill.open(digest, "rb") as file:
        content = file.read()
    # Unpickling runs code, so whoever can write to shared storage must not be able to swap the file.
    if hashlib.sha256(content).hexdigest() != digest:
        raise CallsheetError("A working file was changed during the run. Check who can write to storage.scratch.")
    return pickle.loads(content)
