"""Sets the process up for many short steps over pieces of a few megabytes. It must run before polars is imported."""

import ctypes
import os
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def tune_process() -> None:
    # A piece is already in memory, and the streaming engine takes ten times as long to start a query.
    os.environ.setdefault("POLARS_ENGINE_AFFINITY", "in-memory")
    # Its threads spin while they wait, and no matrix here is large.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if platform.libc_ver()[0] == "glibc":
        # Otherwise each array goes back to the system when freed, and the next one faults every page in again.
        allocator = ctypes.CDLL(None)
        allocator.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        allocator.mallopt(_M_TRIM_THRESHOLD, 128 << 20)
