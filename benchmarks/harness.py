"""What the timing benchmarks share: generated workspaces, and whole processes timed from outside."""

import compileall
import itertools
import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import polars as pl
import psutil

from pipeline.simulation import carrier

CALLSHEET = str(Path(sys.executable).with_name("callsheet"))
MONDAY = date(2027, 1, 4)
BATCH_ROWS = 1_000_000
WEEKS = ("runs", "ledger")
"""Without these folders, a run is the first."""
COLUMNS = """
[columns]
id = "customer_id"
churned = "churned"
bill = "monthly_bill"
tenure = "tenure_months"
show = ["phone"]
"""


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    gigabytes: float


def measure(*command: object, cwd: Path) -> Cost:
    os.sync()
    start, ended = time.perf_counter(), threading.Event()
    with (
        psutil.Popen(list(map(str, command)), cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process,
        ThreadPoolExecutor(1) as meanwhile,
    ):
        peak = meanwhile.submit(peak_memory, process, ended)
        try:
            _, errors = process.communicate()
        finally:
            seconds = time.perf_counter() - start
            ended.set()
    if process.returncode:
        raise SystemExit(f"{command} failed:\n{errors.decode()}")
    return Cost(seconds, peak.result() / 1e9)


def peak_memory(process: psutil.Process, ended: threading.Event) -> int:
    """Of the process and its workers together. Shared pages count for each of them."""
    family, peak = [process], 0
    for tick in itertools.count(1):
        if ended.wait(0.03):
            break
        with suppress(psutil.Error):
            # Finding children is slow.
            family = [process, *process.children(recursive=True)] if tick % 8 == 1 else family
            peak = max(peak, sum(member.memory_info().rss for member in family))
    return peak


def median_of(times: int, *command: object, cwd: Path, clear: tuple[str, ...] = ()) -> Cost:
    """`clear` names folders to remove before each try."""
    costs = []
    for _ in range(times):
        for name in clear:
            shutil.rmtree(cwd / name, ignore_errors=True)
        costs.append(measure(*command, cwd=cwd))
    return sorted(costs)[len(costs) // 2]


def compile_bytecode() -> None:
    for package in ("jobs", "pipeline", "config"):
        compileall.compile_dir(Path(__file__).parent.parent / package, quiet=1)


def batches(customers: int, seed: int) -> Iterator[pl.DataFrame]:
    for first in range(0, customers, BATCH_ROWS):
        yield carrier.snapshot(min(BATCH_ROWS, customers - first), seed, first)


def write_csv(path: Path, customers: int, seed: int) -> None:
    with path.open("wb") as file:
        for position, batch in enumerate(batches(customers, seed)):
            batch.write_csv(file, include_header=position == 0)


def write_parquet(folder: Path, customers: int, seed: int) -> None:
    folder.mkdir()
    for position, batch in enumerate(batches(customers, seed)):
        batch.write_parquet(folder / f"part-{position:04}.parquet")


def configure(folder: Path, snapshots: str, more: str = "", offer: float = 40) -> None:
    """`snapshots` is a TOML value."""
    data = f'[data]\nsnapshots = {snapshots}\nhistory = "history.csv"\n{more}'
    (folder / "callsheet.toml").write_text(f"{data}{COLUMNS}[costs]\noffer = {offer}\n")


def trained_workspace(folder: Path, seed: int) -> Cost:
    """Default settings, trained on 5,000 customers."""
    carrier.history(5_000, seed).write_csv(folder / "history.csv")
    configure(folder, '"snapshot.csv"')
    return measure(CALLSHEET, "train", "--as-of", MONDAY, cwd=folder)
