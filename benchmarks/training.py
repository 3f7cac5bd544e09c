"""Times `callsheet train`, with its report, against another checkout. The two take turns on the same files.

python -m benchmarks.training OTHER_CHECKOUT [--rows 5000 72000] [--files a.csv b.csv] [--times 1]

Simulated histories have so many rows. Each checkout reads a named file with the settings that its own `init` writes.
Run it under `taskset -c 0` to compare the work done, without what worker processes gain.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.harness import CALLSHEET, configure
from jobs.store.workspace import StoredModel
from pipeline.simulation import carrier

HERE = Path(__file__).parent.parent


def callsheet(checkout: Path, folder: Path, *arguments: object) -> float:
    """Seconds on the clock."""
    start = time.perf_counter()
    command, environment = [CALLSHEET, *map(str, arguments)], os.environ | {"PYTHONPATH": str(checkout)}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - start


def train(checkout: Path, table: int | Path) -> tuple[float, float]:
    """Seconds and held-out AUC."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if isinstance(table, Path):
            callsheet(checkout, folder, "init", table.resolve())
        else:
            carrier.history(table, seed=1).write_csv(folder / "history.csv")
            configure(folder, '"history.csv"')
        seconds = callsheet(checkout, folder, "train")
        (stored,) = folder.glob("models/*/model.json")
        return seconds, StoredModel(stored.parent).facts.baseline.value


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("other", type=Path)
    parser.add_argument("--rows", type=int, nargs="*", default=[5_000, 72_000])
    parser.add_argument("--files", type=Path, nargs="*", default=[])
    parser.add_argument("--times", type=int, default=1, help="the median of so many tries is given")
    arguments = parser.parse_args()
    print("| Table | Seconds | The other's | Times as fast | Held-out AUC | The other's |")
    print("|---|--:|--:|--:|--:|--:|")
    for table in [*arguments.rows, *arguments.files]:
        tries = [(*train(HERE, table), *train(arguments.other.resolve(), table)) for _ in range(arguments.times)]
        seconds, auc, other_seconds, other_auc = map(median, zip(*tries, strict=True))
        name = table.name if isinstance(table, Path) else f"{table:,} simulated"
        speeds = f"{seconds:.1f} | {other_seconds:.1f} | {other_seconds / seconds:.1f}"
        print(f"| {name} | {speeds} | {auc:.3f} | {other_auc:.3f} |", flush=True)


if __name__ == "__main__":
    main()
