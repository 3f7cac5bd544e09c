"""The processes that search for rules side by side. The other kinds of model are done before one has started."""

from concurrent.futures import Executor
from contextlib import AbstractContextManager, nullcontext

from config.settings import Settings
from jobs.workers.executors import closing_pool, preload_workers
from jobs.workers.machine import worker_count
from jobs.workers.processes import process_pool
from pipeline.models.fitting.executors import IN_PROCESS

_MOST_WORKERS = 3
"""Each holds a copy of the training rows."""


def preload_training(settings: Settings) -> None:
    """Call it before importing scikit-learn, so that the workers' server imports it meanwhile."""
    if _needs_workers(settings):
        preload_workers("pipeline.models.training")


def training_executor(settings: Settings) -> AbstractContextManager[Executor]:
    if not _needs_workers(settings):
        return nullcontext(IN_PROCESS)
    return closing_pool(process_pool(min(worker_count(), _MOST_WORKERS), "forkserver"))


def _needs_workers(settings: Settings) -> bool:
    return settings.model.churn == "auto" and worker_count() > 1
