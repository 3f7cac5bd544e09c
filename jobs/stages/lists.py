"""Writes the calling lists, as CSV and as workbooks: the whole one, and each team's own."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from datetime import date
from functools import partial

import polars as pl

from config.errors import SettingsError
from jobs.stages.run import Run
from jobs.store.files import flush_files
from pipeline.core.spreadsheets import write_csv
from pipeline.core.week_files import WeekFiles
from pipeline.engine.broadcast import Broadcast
from pipeline.engine.job import Job
from pipeline.engine.ranking import EVERYBODY, in_team, notices, write_calling_lists
from pipeline.engine.tally import CallTally
from pipeline.policy.teams import MOST_TEAMS
from pipeline.report.translation import Translator, translator
from pipeline.report.workbook import write_workbook

WORKBOOK_ROWS = 20_000
"""A longer list is for a dialler, which takes the CSV."""
MOST_TEAM_TASKS = 4
"""Each reads all the calls."""


@dataclass(frozen=True)
class Output:
    week: WeekFiles
    as_of: date
    words: Translator
    has_workbooks: bool


def start_lists(run: Run, job: Job, calls: CallTally, workers: Broadcast[Job]) -> list[Future[None]]:
    teams = calls.teams(job.policy.teams) if job.layout.has_teams else []
    if len(teams) > MOST_TEAMS:
        raise SettingsError(
            f"columns.team has over {MOST_TEAMS} values. Name the column of teams, or list them in [teams]."
        )
    output = Output(WeekFiles(run.week.path), run.as_of, translator(run.settings), run.options.pages)
    # Workbooks are most of the work, so where there are many, several workers share the teams that get one.
    shared = [team for team in teams if calls.by_team[team].calls <= WORKBOOK_ROWS < calls.listed.calls]
    shares = filter(None, (shared[first::MOST_TEAM_TASKS] for first in range(MOST_TEAM_TASKS)))
    tasks = [(_write_whole_list, [team for team in teams if team not in shared])]
    tasks += [(_write_teams, share) for share in shares]
    # Place 0 is this process, which has other work.
    return [workers.submit(partial(write, output), own, place) for place, (write, own) in enumerate(tasks, 1)]


def _write_whole_list(output: Output, job: Job, teams: Sequence[str | None]) -> None:
    write_csv(output.week.on_notice, [notices(job, EVERYBODY)])
    _write(job, output, {output.week: EVERYBODY} | _lists_of(teams, output.week))


def _write_teams(output: Output, job: Job, teams: Sequence[str | None]) -> None:
    _write(job, output, _lists_of(teams, output.week))


def _lists_of(teams: Sequence[str | None], week: WeekFiles) -> dict[WeekFiles, pl.Expr]:
    return {week.of_team(team): in_team(team) for team in teams}


def _write(job: Job, output: Output, lists: dict[WeekFiles, pl.Expr]) -> None:
    short = write_calling_lists(job, {files.calling_list: among for files, among in lists.items()}, WORKBOOK_ROWS)
    for files, among in lists.items():
        if output.has_workbooks and files.calling_list in short:
            on_notice = notices(job, among).head(WORKBOOK_ROWS)
            write_workbook(short[files.calling_list], files.workbook, output.as_of, on_notice, output.words)
    # This worker has time to wait for the disk, and publishing then need not.
    flush_files(files.calling_list for files in lists)
