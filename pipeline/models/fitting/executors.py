"""Fits that do not depend on each other go to an executor, and give the same result wherever they run."""

from collections.abc import Callable
from concurrent.futures import Executor, Future

from threadpoolctl import threadpool_limits


class _InProcess(Executor):
    def submit[**Arguments, Result](
        self, function: Callable[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Future[Result]:
        future = Future[Result]()
        future.set_result(function(*args, **kwargs))
        return future


IN_PROCESS = _InProcess()
"""Does each task at once, for training that has no worker processes."""


def on_one_thread[**Arguments, Result](
    function: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Result:
    """The matrices are small, and the order of a sum must not depend on the number of cores."""
    with threadpool_limits(1):
        return function(*args, **kwargs)
