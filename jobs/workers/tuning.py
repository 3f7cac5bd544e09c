"""Sets the process up for many short steps over a few megabytes. It must run before polars is imported."""

import atexit
import ctypes
import gc
import os
import platform

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8
_POLARS_ALLOCATOR = "dirty_decay_ms:-1,background_thread:false,narenas:1,oversize_threshold:0"


def tune_process() -> None:
    # Nearly all objects are made by imports and live to the end, so looking for garbage often is wasted.
    gc.set_threshold(400_000)
    # polars' threads share one pool of memory and keep it, since fresh pages cost more than most steps do.
    os.environ.setdefault("_RJEM_MALLOC_CONF", _POLARS_ALLOCATOR)
    # A partition is already in memory, and the streaming engine takes ten times as long to start a query.
    os.environ.setdefault("POLARS_ENGINE_AFFINITY", "in-memory")
    # Its threads spin while they wait, and no matrix here is large.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A worker process would otherwise import from the current folder, where a file may be named like a module.
    os.environ["PYTHONSAFEPATH"] = "1"
    if platform.libc_ver()[0] == "glibc":
        # Otherwise each array goes back to the system when freed, and the next one faults every page in again.
        allocator = ctypes.CDLL(None)
        allocator.mallopt(_M_MMAP_MAX, 0)
        allocator.mallopt(_M_TRIM_THRESHOLD, 256 << 20)
        allocator.mallopt(_M_ARENA_MAX, 1)


def one_thread_a_process() -> None:
    """For commands that spread partitions over processes, where polars' own threads would only get in the way."""
    os.environ.setdefault("POLARS_MAX_THREADS", "1")


def exit_at_once() -> None:
    """For a helper process, which has nothing to save. Tidying up would delay whoever reads its output."""
    atexit.register(os._exit, 0)
