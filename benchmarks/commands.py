"""Every command on a small and a large input, and the weekly run on every source format."""

import argparse
import gzip
import sqlite3
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import polars as pl

from benchmarks.harness import CALLSHEET, MONDAY, WEEKS, Cost, compile_bytecode, configure, median_of, trained_workspace
from benchmarks.servers import SERVERS
from pipeline.simulation import carrier

SMALL = 5_000
MOST_IN_A_WORKBOOK = 200_000
RUN = ("run", "--as-of", MONDAY)
TARGETS = {"run jsonl": 1.7, "run sqlite": 1.7, "run PostgreSQL": 1.7}
"""The most that these may take on the large input, as a multiple of `run csv`."""


def zipped(rows: pl.DataFrame, path: Path) -> None:
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("snapshot.csv", rows.write_csv())


def dirty(rows: pl.DataFrame, path: Path) -> None:
    spelled = rows.with_columns(pl.col("phone") + " anexo Nº 1").write_csv(
        separator=";", decimal_comma=True, null_value="N/A", line_terminator="\r\n"
    )
    path.write_bytes(f"Clientes por región\r\n\r\n{spelled}".encode("cp1252"))


def sqlite(rows: pl.DataFrame, path: Path) -> None:
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(f"create table customers ({', '.join(rows.columns)})")
        database.executemany(f"insert into customers values ({', '.join('?' * rows.width)})", rows.iter_rows())


FORMATS: dict[str, Callable[[pl.DataFrame, Path], object]] = {
    "a.csv": pl.DataFrame.write_csv,
    "a.parquet": pl.DataFrame.write_parquet,
    "quoted.csv": lambda rows, path: rows.write_csv(path, quote_style="non_numeric"),
    "a.csv.gz": lambda rows, path: path.write_bytes(gzip.compress(rows.write_csv().encode(), 1)),
    "a.zip": zipped,
    "semicolons-cp1252.csv": dirty,
    "a.jsonl": pl.DataFrame.write_ndjson,
    "a.json": pl.DataFrame.write_json,
    "a.sqlite": sqlite,
    "a.xlsx": lambda rows, path: rows.head(MOST_IN_A_WORKBOOK).write_excel(path),
}


def widened(rows: pl.DataFrame, seed: int) -> pl.DataFrame:
    """300 columns: the new ones are noisy copies of the old numbers."""
    random, numbers = np.random.default_rng(seed), ["age", "tenure_months", "call_minutes", "support_tickets"]
    noise = (pl.Series(random.lognormal(0, 1, rows.height)) for _ in range(300 - rows.width + ("churned" in rows)))
    return rows.with_columns((pl.col(numbers[at % 4]) * one).round(1).alias(f"x{at}") for at, one in enumerate(noise))


def measure_all(folder: Path, customers: int, times: int, seed: int, *, targets_only: bool) -> dict[str, Cost]:
    def timed(*arguments: object, clear: tuple[str, ...] = (), times: int = times) -> Cost:
        return median_of(times, CALLSHEET, *arguments, cwd=folder, clear=clear)

    trained_workspace(folder, seed)
    rows, costs = carrier.snapshot(customers, seed), {}
    for name, write in FORMATS.items():
        if targets_only and f"run {name.removeprefix('a.')}" not in ("run csv", *TARGETS):
            continue
        write(rows, folder / name)
        query = f'{{ path = "sqlite:///{name}", query = "select * from customers" }}'
        configure(folder, query if write is sqlite else f'"{name}"')
        costs[f"run {name.removeprefix('a.')}"] = timed(*RUN, clear=WEEKS)
    for name, serve in SERVERS.items():
        if targets_only and f"run {name}" not in TARGETS:
            continue
        with serve(rows) as source:
            configure(folder, source)
            costs[f"run {name}"] = timed(*RUN, clear=WEEKS)
    if targets_only:
        return costs
    configure(folder, '"a.csv"')
    rows.head(1).write_csv(folder / "one.csv")
    costs["score"] = timed("score", "a.csv", "--out", "scores.parquet")
    costs["score, one row"] = timed("score", "one.csv", "--out", "scores.csv")
    costs["explain"] = timed("explain", rows[0, 0])
    costs |= {command: timed(command) for command in ("check", "status", "models", "--help")}

    carrier.history(customers, seed).write_csv(folder / "history.csv")
    costs["init"] = timed("init", "history.csv", "--dir", "new", clear=("new",))
    costs["train"] = timed("train", times=1)
    widened(carrier.history(SMALL, seed), seed).write_csv(folder / "history.csv")
    # A twentieth of the rows, so that there are as many cells as in the plain file.
    widened(rows.head(max(SMALL, customers // 20)), seed).write_csv(folder / "a.csv")
    timed("train", times=1)
    costs["run csv, 300 columns"] = timed(*RUN, clear=WEEKS)
    return costs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", type=int, default=1_000_000)
    parser.add_argument("--times", type=int, default=1, help="tries of each command; the median counts")
    parser.add_argument("--seed", type=int, default=11)
    parser.add_argument("--targets", action="store_true", help="only the sources that have a target")
    options = parser.parse_args()
    compile_bytecode()
    results = []
    for customers in (SMALL, options.large):
        with tempfile.TemporaryDirectory() as folder:
            results.append(
                measure_all(Path(folder), customers, options.times, options.seed, targets_only=options.targets)
            )
    small, large = results
    print(f"| Command | {SMALL:,}: seconds | {options.large:,}: seconds | Against `run csv` | Peak GB |")
    print("|---|--:|--:|--:|--:|")
    for name, cost in large.items():
        ratio = cost.seconds / large["run csv"].seconds
        print(f"| {name} | {small[name].seconds:.2f} | {cost.seconds:.2f} | {ratio:.2f} | {cost.gigabytes:.2f} |")
    for name in filter(large.__contains__, TARGETS):
        ratio = large[name].seconds / large["run csv"].seconds
        print(
            f"{name}: {ratio:.2f} against a target of {TARGETS[name]}, {'met' if ratio <= TARGETS[name] else 'missed'}"
        )


if __name__ == "__main__":
    main()
