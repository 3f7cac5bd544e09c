"""How many worker processes this machine, or the container that the job runs in, has room for."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

MOST_WORKERS = 8
WORKER_BYTES = 400_000_000
"""A worker holds one partition. The main process needs as much again."""
MOST_SPARE_BYTES = 600_000_000


def worker_count(root: Path = Path("/")) -> int:
    """The least that the cores, the CPU quota and the memory limit allow, under either version of cgroups."""
    limits = [MOST_WORKERS, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    for group in _control_groups(root):
        quota = _numbers(group / "cpu.max") or _numbers(group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us")
        limits += [math.ceil(quota[0] / quota[1])] if quota else []
    limits += [memory // WORKER_BYTES - 1 for memory in _memory_limits(root)]
    return max(1, min(limits))


def spare_bytes(workers: int, root: Path = Path("/")) -> int:
    """What the workers may hold between steps, all together, to save writing it to disk."""
    left_over = (memory - (workers + 1) * WORKER_BYTES for memory in _memory_limits(root))
    return max(0, min([MOST_SPARE_BYTES, *left_over]))


def _memory_limits(root: Path) -> Iterator[int]:
    for group in _control_groups(root):
        yield from _numbers(group / "memory.max") or _numbers(group / "memory.limit_in_bytes")


def _control_groups(root: Path) -> Iterator[Path]:
    """This process's groups and all above them, since each of their limits holds."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            for path in (Path(group), *Path(group).parents):
                yield root / "sys/fs/cgroup" / controllers / path.relative_to("/")


def _numbers(*files: Path) -> list[int]:
    """Empty where there is no limit, which is written as "max" or as -1."""
    with suppress(OSError):
        words = [word for file in files for word in file.read_text().split()]
        return list(map(int, words)) if all(map(str.isdigit, words)) else []
    return []
