"""Converts a week of format 1 as it is read. Its files are never changed, so a kill can lose nothing."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.core.week_files import WeekFiles
from pipeline.monitoring.state import WeekState
from pipeline.monitoring.trial import Arm, Comparison, Stratum, Sums, Trial

if TYPE_CHECKING:
    import polars as pl


def state_of_format_1(summary_file: Path) -> WeekState:
    """Format 1 kept the state in its summary."""
    old = json.loads(summary_file.read_bytes())
    manifest, assumed = old["manifest"], old["assumptions"]
    return WeekState.model_validate(
        {
            "as_of": old["as_of"],
            "created": manifest["created"],
            "model": old["model"],
            "snapshot": {
                "week": old["week"],
                "file": manifest["inputs"]["snapshot"],
                "content": manifest["content"],
                "rows": old["rows"],
            },
            "horizon_days": assumed["horizon_days"],
            "control_share": assumed["control_share"],
            "call_cost": assumed["offer"],
            "totals": old["list"] | old["population"],
            "findings": old,
            "progress": {"intake": old["intake"], "trial": _trial(old["campaign"]["trial"]), "settled": old["settled"]},
        }
    )


def _trial(old: dict[str, Any]) -> Trial:
    """Format 1 kept no risks, so everybody is taken to have had the controls' mean. That gives its figures again."""
    called, controls = old["called"], old["controls"]
    if not called["customers"] or not controls["customers"]:
        return Trial()

    def sums(arm: dict[str, Any], figure: str) -> Sums:
        own, scale = arm[figure], called["customers"] / arm[figure]["w"]
        mean = (controls[figure]["wx"] / controls[figure]["w"]) or called[figure]["wx"] / called[figure]["w"]
        squares = {"yy": own["wwxx"], "ye": own["wwx"] * mean, "ee": own["ww"] * mean**2}
        return Sums(
            y=scale * own["wx"], e=called["customers"] * mean, **{name: scale**2 * x for name, x in squares.items()}
        )

    def converted(arm: dict[str, Any]) -> Arm:
        counts = {"customers": arm["customers"], "leavers": arm["leavers"], "foreseen": arm["leavers"]}
        return Arm(**counts, churn=sums(arm, "churn"), loss=sums(arm, "loss"))

    comparison = Comparison(called=converted(called), controls=converted(controls), call_costs=old["cost"])
    return Trial(strata=(Stratum(quarter=None, offer="", comparison=comparison),))


def read_new_levels(week: WeekFiles) -> pl.DataFrame:
    """Format 1 kept them only in rejected.csv, with an apostrophe before what looked like a formula."""
    import polars as pl

    from pipeline.core.columns import ID
    from pipeline.features.cells import NEW_CATEGORY

    if week.new_levels.exists():
        return pl.read_parquet(week.new_levels, glob=False)
    rejected = pl.scan_csv(week.path / "rejected.csv", infer_schema=False, glob=False)
    cells = rejected.filter(cause=NEW_CATEGORY).select(pl.col("customer_id").alias(ID), "column", "value")
    return cells.select(pl.all().str.replace(r"^'(\s*[=@+-])", "$1")).collect()
