"""Deletes old weeks' customer data, keeping their reports and summaries."""

import shutil
from datetime import date, timedelta

from jobs.store.migrations.ledger import OPT_OUTS
from jobs.store.workspace import Workspace
from pipeline.core.weeks import week_name

_CUSTOMER_DATA = (".parquet", ".csv", ".xlsx")
_MARGIN_DAYS = 28
_CENTURY_DAYS = 36_500


def prune(workspace: Workspace, as_of: date) -> None:
    oldest_kept = oldest_week_kept(workspace, as_of)
    if oldest_kept is None:
        return
    for week in workspace.editions():
        for path in week.path.iterdir() if week.path.stem < oldest_kept else ():
            if (path.suffix in _CUSTOMER_DATA or path.name == "teams") and path.name != OPT_OUTS:
                shutil.rmtree(path) if path.is_dir() else path.unlink()


def oldest_week_kept(workspace: Workspace, as_of: date) -> str | None:
    """None where all are kept. Weeks that outcomes or the cool-down still need are kept, whatever the setting."""
    settings = workspace.settings
    if settings.storage.keep_weeks is None:
        return None
    # One run with a date mistyped into the future must not make every real week look old.
    trusted = [week.state.as_of + timedelta(_MARGIN_DAYS) for week in workspace.weeks()[-2:-1]]
    as_of = min(as_of, max([settings.today(), *trusted]))
    horizon = settings.model.horizon_days
    needed_days = horizon + max(horizon, settings.cooldown_days) + _MARGIN_DAYS
    kept_days = max(7 * settings.storage.keep_weeks, needed_days)
    return week_name(as_of - timedelta(min(kept_days, _CENTURY_DAYS)))
