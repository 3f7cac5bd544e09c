"""`callsheet init`: profile an export and write settings that run as they are."""

import os
import shlex
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from config.columns import Columns
from config.data import Data, Source
from config.errors import InputError, NotReadyError, SettingsError
from config.loading import typed_source
from config.model import LONGEST_HORIZON, Modelling
from config.settings import Settings
from config.starter import starter_file
from jobs.commands.init_related import related_remarks, with_related
from jobs.commands.init_remarks import PLACEHOLDERS, assumptions, choices, learned_from, left_out
from jobs.commands.init_settings import chosen_settings
from jobs.inputs.history import load_history
from jobs.inputs.sources import open_customers, open_snapshots
from jobs.logs import log
from pipeline.features.history import History
from pipeline.features.past.stacking import spaced, stacked
from pipeline.features.past.timeline import Calendar, TooLittleHistoryError
from pipeline.features.profiling.proposal import propose
from pipeline.sources.dates import Order
from pipeline.sources.numbers import Mark

TOKEN_VARIABLE = "CALLSHEET_SOURCE_TOKEN"

_FLAGS = {"data.decimal": "--decimal", "data.date_order": "--date-order", "model.horizon_days": "--horizon"}


def init(
    file: str,
    folder: Path,
    *,
    id: str | None = None,
    churned: str | None = None,
    left: Sequence[str] = (),
    bill: str | None = None,
    started: str | None = None,
    ended: str | None = None,
    account: str | None = None,
    team: str | None = None,
    horizon: int | None = None,
    churn_rate: float | None = None,
    cancellations: str | None = None,
    related: Sequence[str] = (),
    decimal: Mark | None = None,
    date_order: Order | None = None,
    sheet: str | None = None,
    query: str | None = None,
    encoding: str | None = None,
) -> History:
    """Returns the history as the chosen settings read it."""
    target = folder / "callsheet.toml"
    if target.exists():
        raise SettingsError(f"{target} exists, and `init` overwrites nothing. Edit it, remove it, or pass --dir.")
    if not file.strip():
        raise SettingsError("Name a file of past customers that says who left.")
    source = _source(file, sheet=sheet, query=query, encoding=encoding)
    feed = _source(cancellations) if cancellations else None
    named = Columns(
        id=id,
        churned=churned or None,
        left=tuple(left),
        bill=bill,
        started=started,
        ended=ended,
        account=account,
        team=team,
    )
    # The columns are not checked against each other until the missing ones have been chosen.
    given = Settings.model_construct(
        data=Data(snapshots=source, cancellations=feed, decimal=decimal, date_order=date_order),
        columns=named,
        model=_modelling(horizon, churn_rate),
    )
    with tempfile.TemporaryDirectory() as scratch:
        try:
            settings, history = _profile(given, [_source(path) for path in related], Path(scratch))
            interval = _days_between_exports(settings, Path(scratch)) if history.shape == "snapshots" else 0
        except InputError as fault:
            raise InputError(_with_flags(str(fault))) from None

    chosen = chosen_settings(settings, history, folder)
    if interval > settings.data.max_age_days:
        chosen["data.max_age_days"] = interval + settings.data.max_age_days
    unused, assumed = list(left_out(history)), list(assumptions(settings, history))
    text = starter_file(chosen, {"columns.allow": unused, "costs": [PLACEHOLDERS], "model": assumed})
    folder.mkdir(parents=True, exist_ok=True)
    with target.open("x", encoding="utf-8") as written:
        written.write(text)

    picked = [*choices(settings, given.columns, history), *related_remarks(settings, history)]
    for line in [learned_from(history, settings), "", *picked, "", *history.notes, *unused, *assumed, PLACEHOLDERS]:
        log.info("%s", line)
    elsewhere = "" if folder.resolve() == Path.cwd() else f" --config {shlex.quote(str(target))}"
    log.info("\nWrote %s. Next: callsheet run%s", target, elsewhere)
    log.info('For later weeks, point data.snapshots at your newest exports, such as "snapshots/*.csv".')
    return history


def _source(path: str, **options: str | None) -> Source:
    has_token = path.lower().startswith(("http://", "https://")) and bool(os.environ.get(TOKEN_VARIABLE))
    return typed_source(path, **options, token_env=TOKEN_VARIABLE if has_token else None)


def _modelling(horizon: int | None, churn_rate: float | None) -> Modelling:
    if horizon is not None and not 1 <= horizon <= LONGEST_HORIZON:
        raise SettingsError(f"--horizon is a number of days from 1 to {LONGEST_HORIZON}.")
    if churn_rate is not None and not 0 < churn_rate < 1:
        raise SettingsError("--churn-rate is a share between 0 and 1, such as 0.07.")
    given = {"horizon_days": horizon, "churn_rate": churn_rate}
    return Modelling.model_validate({key: value for key, value in given.items() if value})


def _profile(given: Settings, related: Sequence[Source], scratch: Path) -> tuple[Settings, History]:
    """The proposed settings, proven by reading the history with them."""
    today = given.today()
    tables = open_snapshots(given.data.snapshots, given, scratch, today)
    table = tables[-1]
    if len(tables) > 1:
        table = stacked(spaced(tables, Calendar.of(given, today)), table.name, also=tables[0].columns)
    columns = propose(table, given.columns, today, has_cancellations=given.data.cancellations is not None)
    if columns.account and not columns.id:
        raise SettingsError("--account needs an id for each row, and none was found. Name it with --id COLUMN.")
    given = with_related(given, related, table, columns, scratch)
    settings = given.model_copy(update={"columns": columns})
    try:
        return settings, load_history(settings, scratch, today)
    except TooLittleHistoryError:
        if given.columns.ended or not (columns.ended and columns.churned):
            raise
    # End dates that span too short a time teach nothing, and the label beside them may.
    settings = given.model_copy(update={"columns": columns.model_copy(update={"ended": None})})
    return settings, load_history(settings, scratch, today)


def _days_between_exports(settings: Settings, scratch: Path) -> int:
    """A monthly snapshot is not stale after ten days."""
    with suppress(NotReadyError):
        newest = open_customers(settings, None, scratch, settings.today()).dated
        before = newest and open_customers(settings, None, scratch, newest - timedelta(1)).dated
        return (newest - before).days if newest and before else 0
    return 0


def _with_flags(message: str) -> str:
    """There are no settings to edit yet."""
    for setting, flag in _FLAGS.items():
        message = message.replace(setting, f"{setting} (with {flag})")
    return message
