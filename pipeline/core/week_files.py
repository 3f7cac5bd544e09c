"""The files of one week's folder."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

NO_TEAM = "_unassigned"


@dataclass(frozen=True)
class WeekFiles:
    path: Path

    def of_team(self, team: str | None) -> WeekFiles:
        """The folder with a team's own list and workbook. A name that cannot be a folder's is made into one."""
        name = NO_TEAM if team is None else re.sub(r"[^\w -]|^_", "-", team)[:60].strip()
        if team is not None and name != team:
            name += f"-{hashlib.sha256(team.encode()).hexdigest()[:6]}"
        return WeekFiles(self.path / "teams" / name)

    @property
    def on_notice(self) -> Path:
        return self.path / "on_notice.csv"

    @property
    def calling_list(self) -> Path:
        return self.path / "calling_list.csv"

    @property
    def workbook(self) -> Path:
        return self.path / "calling_list.xlsx"

    @property
    def scores(self) -> Path:
        """A folder of Parquet parts with one row a customer."""
        return self.path / "scores.parquet"

    @property
    def accounts(self) -> Path:
        """Where there are accounts: a folder of Parquet parts with KEY and ACCOUNT of every line."""
        return self.path / "accounts.parquet"

    @property
    def selected(self) -> Path:
        """The log of the experiment: a row for each line of every account that is called or is a control."""
        return self.path / "selected.parquet"

    @property
    def assignments(self) -> Path:
        """Like `selected`, with the model's inputs, for a random sample of the accounts."""
        return self.path / "assignments.parquet"

    @property
    def sample(self) -> Path:
        """The clean inputs of the same customers week after week, with RISK, LOSS, DECISION, CONTROL and SEEN."""
        return self.path / "sample.parquet"

    @property
    def labelled(self) -> Path:
        """Like `sample`, drawn from the rows that carried an outcome that the model has not seen."""
        return self.path / "labelled.parquet"

    @property
    def new_levels(self) -> Path:
        """ID, `column` and `value` of the categories in both samples that were new to the model."""
        return self.path / "new_levels.parquet"
