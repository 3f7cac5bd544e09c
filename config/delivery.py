"""The `[schedule]`, `[email]` and `[notify]` tables: when the job runs and whom it tells."""

from typing import Literal

from pydantic import Field

from config.section import Section


class Schedule(Section):
    cron: str = "0 6 * * 1"
    """When to run, as cron reads it."""
    timezone: str = "UTC"
    """The zone of the schedule and of a run's default date."""


class Email(Section):
    host: str
    """The SMTP server. Its password is read from CALLSHEET_SMTP_PASSWORD."""
    port: int = Field(default=587, ge=1, le=65535)
    """Its port."""
    security: Literal["starttls", "tls", "none"] = "starttls"
    """How the connection is encrypted."""
    sender: str
    """The From address."""
    managers: tuple[str, ...] = ()
    """Who gets the report."""
    agents: tuple[str, ...] = ()
    """Who gets the calling list."""
    ops: tuple[str, ...] = ()
    """Who gets alerts and failures."""


class Notify(Section):
    pass
