"""The whole weekly run beside two peer scripts and bare parsing, on one generated file, in one sitting."""

import argparse
import shutil
import sys
import tempfile
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import (
    CALLSHEET,
    MONDAY,
    WEEKS,
    Cost,
    compile_bytecode,
    configure,
    measure,
    median_of,
    trained_workspace,
    write_csv,
    write_parquet,
)
from jobs.store.week import WeekFolder
from pipeline.core.weeks import week_name
from pipeline.simulation import carrier

PEERS = {
    "catboost": ("polars + CatBoost", "polars_catboost.py"),
    "pandas": ("pandas + boosting + SHAP", "pandas_boosting.py"),
}
LISTED_SHARE = 0.06
RUN = (CALLSHEET, "run", "--as-of", MONDAY)


def report(name: str, cost: Cost, against: Cost) -> None:
    print(f"| {name} | {cost.seconds:.1f} | {cost.seconds / against.seconds:.2f} | {cost.gigabytes:.2f} |", flush=True)


def offer_that_lists_enough(scores: Path, called_share: float) -> float:
    """From a sample's risks, under the default save rate and loss."""
    risks = pl.read_parquet(scores)["risk"].to_numpy()
    return round(float(np.quantile(risks, 1 - LISTED_SHARE / called_share)) * 0.3 * 300, 2)


def peer(name: str, file: str, folder: Path, times: int) -> tuple[str, Cost]:
    """Its offer is its own, so that it explains as many customers as `run` does."""
    script = sys.executable, Path(__file__).parent / "peers" / file
    measure(*script, "train", "history.csv", "peer.model", cwd=folder)
    measure(*script, "run", "sample.csv", "peer.model", ".", 40, cwd=folder)
    offer = offer_that_lists_enough(folder / "scores.parquet", called_share=1)
    cost = median_of(times, *script, "run", "snapshot.csv", "peer.model", ".", offer, cwd=folder)
    listed = pl.scan_csv(folder / "calling_list.csv").select(pl.len()).collect().item()
    return f"{name}, {listed:,} listed", cost


def week_twenty(folder: Path, customers: int, seed: int, offer: float) -> Cost:
    """Twenty real weeks with a cancellations feed. Everybody's habits are drawn afresh every fourth week."""
    configure(folder, '"snapshot.csv"', 'cancellations = "cancellations.csv"\n', offer)
    random = np.random.default_rng(seed)
    risk = pl.read_parquet(WeekFolder(folder / "runs" / week_name(MONDAY)).scores, columns=["customer_id", "risk"])
    days = random.exponential(-carrier.HORIZON_DAYS / np.log1p(-risk["risk"].to_numpy()))
    leaving = risk.select(
        "customer_id", cancelled_on=MONDAY + pl.duration(days=pl.Series(np.minimum(days, 999).astype(int) + 1))
    )
    for week in range(1, 20):
        day = MONDAY + timedelta(weeks=week)
        leaving.filter(pl.col("cancelled_on") <= day).write_csv(folder / "cancellations.csv")
        if week % 4 == 3:
            write_csv(folder / "snapshot.csv", customers, seed + week)
        cost = measure(CALLSHEET, "run", "--as-of", day, "--accept", "repeated", cwd=folder)
    return cost


def parquet(folder: Path, customers: int, seed: int, offer: float, times: int) -> Cost:
    write_parquet(folder / "parts", customers, seed)
    configure(folder, '"parts"', offer=offer)
    cost = median_of(times, *RUN, cwd=folder, clear=WEEKS)
    shutil.rmtree(folder / "parts")
    return cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--customers", type=int, default=10_000_000)
    parser.add_argument("--times", type=int, default=5, help="tries of each program; the median counts")
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--parts", nargs="*", default=[*PEERS, "week20", "parquet"])
    options = parser.parse_args()
    customers, seed = options.customers, options.seed
    compile_bytecode()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        trained_workspace(folder, seed)
        write_csv(folder / "sample.csv", 200_000, seed + 1)
        measure(CALLSHEET, "score", "sample.csv", "--out", "scores.parquet", cwd=folder)
        offer = offer_that_lists_enough(folder / "scores.parquet", called_share=0.9)
        configure(folder, '"snapshot.csv"', offer=offer)
        write_csv(folder / "snapshot.csv", customers, seed)
        ours = median_of(options.times, *RUN, cwd=folder, clear=WEEKS)
        listed = WeekFolder(folder / "runs" / week_name(MONDAY)).summary.list.calls
        print(f"{customers:,} customers, {listed:,} listed\n")
        print("| Program | Seconds | Against `run` | Peak GB |\n|---|--:|--:|--:|")
        report("`callsheet run`", ours, ours)
        parse = sys.executable, "-c", "import polars; polars.read_csv('snapshot.csv')"
        report("`polars.read_csv` alone", median_of(options.times, *parse, cwd=folder), ours)
        for part in filter(PEERS.__contains__, options.parts):
            report(*peer(*PEERS[part], folder, options.times), ours)
        if "week20" in options.parts:
            report("`callsheet run`, week 20", week_twenty(folder, customers, seed, offer), ours)
        if "parquet" in options.parts:
            for size in (customers, 10 * customers):
                report(
                    f"`callsheet run`, {size:,} in Parquet",
                    parquet(folder, size, seed, offer, min(3, options.times)),
                    ours,
                )


if __name__ == "__main__":
    main()
