"""Which team a customer belongs to."""

from collections import Counter
from collections.abc import Collection

import polars as pl

from pipeline.core.messages import Alert, alert, message
from pipeline.core.week_files import NO_TEAM
from pipeline.features.cells import per_value
from pipeline.sources.spelling import fold

MOST_TEAMS = 500


def team_names(cells: pl.Series, named: Collection[str]) -> pl.Series:
    """Each cell's team in `[teams]`, whatever its case and accents, or else null.

    Where the settings name no team, every value is one, in a plain spelling until `usual_spellings` is known.
    """
    by_folded = {fold(name): name for name in named}

    def team(cell: str) -> str | None:
        return by_folded.get(fold(cell)) if named else fold(cell) or None

    dtype = pl.Enum(list(named)) if named else pl.String()
    return per_value(cells, lambda distinct: pl.Series(list(map(team, distinct)), dtype=dtype))


def usual_spellings(cells: Counter[str]) -> dict[str, str]:
    """For each team as `team_names` has it, the way in which most of its cells spell it."""
    rarest_first = sorted(cells, key=lambda cell: (cells[cell], cell != cell.lower(), cell))
    return {fold(cell): " ".join(cell.split()) for cell in rarest_first}


def unknown_team_alerts(calls: int, column: str | None) -> list[Alert]:
    """`calls` belong to no known team. They are listed all the same, but no team is sent them."""
    found = message("teams.unknown", count=calls, column=column, folder=NO_TEAM)
    return [alert("unknown_team", column, found)] if calls and column else []
