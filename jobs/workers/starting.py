"""Starts the weekly run's other processes, so that their imports go on beside this one's."""

import glob
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from jobs.workers.executors import preload_workers
from jobs.workers.printer import start_printer
from jobs.workers.tuning import one_thread_a_process

if TYPE_CHECKING:
    from config.settings import Settings

SMALL_FILE_BYTES = 5 << 20


def start_run(config: Path) -> "Settings":
    """Returns the settings."""
    start_printer()
    from config.loading import load_settings

    settings = load_settings(config)
    # Events are read by this process alone, which then needs all its threads.
    if not any(table.date for table in settings.data.related.values()):
        one_thread_a_process()
    if _may_need_workers(settings):
        preload_workers()
    return settings


def _may_need_workers(settings: "Settings") -> bool:
    """False where the snapshots are plainly small files. A wrong guess costs half a second, and nothing else."""
    files = [Path(name) for name in glob.glob(str(settings.folder / settings.data.snapshots.local_path))]  # noqa: PTH207
    with suppress(OSError):
        return not files or not all(file.is_file() and file.stat().st_size < SMALL_FILE_BYTES for file in files)
    return True
