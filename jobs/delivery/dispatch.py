"""Delivers a week: the report to managers, the list to agents, changed alerts to ops, and rows to the database."""

from config.errors import CallsheetError
from config.settings import Settings
from jobs.delivery.receipts import WEBHOOK, owed_for, still_wanted
from jobs.logs import log
from jobs.store.week import WeekFolder


def deliver(week: WeekFolder, settings: Settings, *, dry_run: bool = False) -> list[str]:
    """Sends only what is missing, and returns what still is, with the causes. A dry run writes mail to `mail/`."""
    if not settings.email and any(team.agents for team in settings.teams.values()):
        log.warning("The teams' lists are not mailed to their agents, because the settings have no [email] table.")
    try:
        owed = owed_for(week, settings)
    except (CallsheetError, OSError) as fault:
        return [str(fault)]
    if dry_run:
        wanted = [delivery for delivery in owed if delivery.topic != "database"]
        if all(delivery.recipient == WEBHOOK for delivery in wanted):
            cause = "nobody in [email] is owed a message" if settings.email else "the settings have no [email] table"
            log.info("No .eml file was written, because %s.", cause)
    else:
        wanted = still_wanted(owed, week, settings)
        if len(wanted) < len(owed):
            log.warning("No message is sent for %s, because runs/ holds a later week.", week.summary.week)
    if not wanted:
        return []

    from jobs.delivery import outbox

    if dry_run:
        outbox.preview(wanted, settings, week)
        return []
    return outbox.send(wanted, settings, week)
