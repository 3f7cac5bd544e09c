"""Starts a command's other processes, so that their imports go on beside this one's."""

import glob
from contextlib import suppress
from pathlib import Path

from config.settings import Settings
from jobs.workers.executors import preload_workers
from jobs.workers.printer import start_printer
from jobs.workers.tuning import one_thread_a_process

SMALL_FILE_BYTES = 5 << 20


def prepare_run(settings: Settings) -> None:
    if prepare_reading(settings, settings.folder / settings.data.snapshots.local_path):
        # A third process that imports at the same time would slow this one down, and printing can wait.
        import jobs.weekly  # noqa: F401
    if settings.machine.workers != 1:
        start_printer()


def prepare_reading(settings: Settings, customers: Path) -> bool:
    """It must run before polars is imported. Returns whether workers are being started."""
    # Events are read by this process alone, which then needs all its threads.
    if not any(table.date for table in settings.data.related.values()):
        one_thread_a_process()
    if needs_workers := settings.machine.workers != 1 and _may_be_large(customers):
        preload_workers()
    return needs_workers


def _may_be_large(path: Path) -> bool:
    """False where it plainly names small files. A wrong guess costs half a second, and nothing else."""
    with suppress(OSError, ValueError):
        files = [Path(name) for name in glob.glob(str(path))]  # noqa: PTH207
        return not files or not all(file.is_file() and file.stat().st_size < SMALL_FILE_BYTES for file in files)
    return True
