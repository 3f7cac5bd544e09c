"""Changes to the disk that happen whole or not at all, whenever the process or the machine stops."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def plain_disk_faults() -> Iterator[None]:
    """polars wraps the system's refusal, such as a full disk, in an error of its own."""
    try:
        yield
    except Exception as fault:
        if type(fault).__module__.startswith("polars") and (code := re.search(r"os error (\d+)", str(fault))):
            raise OSError(int(code[1]), os.strerror(int(code[1]))) from fault
        raise


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        unfinished.write_bytes(content)
        _flush(unfinished)
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
    _flush(path.parent)


def flush_files(paths: Iterable[Path]) -> None:
    for path in paths:
        _flush(path)


def publish_folder(finished: Path, target: Path, *, keep_earlier_in: Path | None = None) -> None:
    flush_files([*finished.rglob("*"), finished])
    target.parent.mkdir(parents=True, exist_ok=True)
    if keep_earlier_in and target.exists():
        keep_earlier_in.mkdir(parents=True, exist_ok=True)
        edition = 1
        while (earlier := keep_earlier_in / f"{target.name}.{edition}").exists():
            edition += 1
        target.rename(earlier)
    finished.rename(target)
    _flush(target.parent)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
