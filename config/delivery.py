"""The `[schedule]` and `[email]` tables: when the job runs and whom it tells."""

import re
from datetime import UTC, datetime
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, BeforeValidator, Field

from config.section import Section

_NICKNAMES = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}
_WORD = r"[\w!#$%&'*+/?^`{|}~=-]+"
_ADDRESS = re.compile(rf"{_WORD}(\.{_WORD})*@[\w-]+(\.[\w-]+)*", re.ASCII)
_NAMED = re.compile(r"([^<>@\r\n]*)<([^<>]*)>")


def split_mailbox(mailbox: str) -> tuple[str, str]:
    """The name, if any, and the address of `Name <address>`. Anything but exactly one address is refused."""
    named = _NAMED.fullmatch(mailbox.strip())
    name, address = named.groups() if named else ("", mailbox.strip())
    if mailbox.count("@") > 1:
        raise ValueError('holds several addresses. Give each its own quotes: ["a@example.com", "b@example.com"]')
    if not _ADDRESS.fullmatch(address) or "=?" in address:
        raise ValueError(f"{mailbox!r} is not a mail address such as name@example.com, in ASCII letters")
    return name.strip(' "'), address


def _sender(mailbox: str) -> str:
    split_mailbox(mailbox)
    return mailbox


def _distinct_addresses(mailboxes: tuple[str, ...]) -> tuple[str, ...]:
    addresses = (split_mailbox(mailbox)[1] for mailbox in mailboxes)
    return tuple({address.lower(): address for address in addresses}.values())


def _cron(expression: str) -> str:
    expression = _NICKNAMES.get(expression, expression)
    try:
        next(CronSim(expression, datetime(2000, 1, 1, tzinfo=UTC)))
    except (CronSimError, StopIteration) as fault:
        cause = str(fault) or "That day never comes"
        raise ValueError(f'{cause}. Give minute, hour, day, month and weekday: "0 6 * * 1" is Monday at 6') from None
    return expression


def _zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f'{name!r} is not a time zone such as "America/Santiago" or "UTC"') from None
    return name


def _host(name: str) -> str:
    if not re.fullmatch(r"[\w-]{1,63}(\.[\w-]{1,63})*\.?|[\da-fA-F]*(:[\da-fA-F]*){2,7}", name, re.ASCII):
        raise ValueError('give the name alone, such as "smtp.example.com"; the port and the user have their own keys')
    return name


Recipients = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
    AfterValidator(_distinct_addresses),
]


class Schedule(Section):
    cron: Annotated[str, AfterValidator(_cron)] = "0 6 * * 1"
    """When to run, as cron reads it."""
    timezone: Annotated[str, AfterValidator(_zone)] = "UTC"
    """The zone of the schedule and of a run's default date."""
    retry_minutes: float = Field(default=15, gt=0, le=1440)
    """How long `schedule` waits between tries, while the export is late or a delivery is pending."""
    retry_hours: float = Field(default=6, ge=0, le=144)
    """How long it keeps trying before it tells ops."""


class Email(Section):
    host: Annotated[str, AfterValidator(_host)]
    """The SMTP server. Its password is read from CALLSHEET_SMTP_PASSWORD."""
    port: int = Field(default=587, ge=1, le=65535)
    """Its port."""
    security: Literal["starttls", "tls", "none"] = "starttls"
    """How the connection is encrypted."""
    sender: Annotated[str, AfterValidator(_sender)]
    """The From address."""
    username: str | None = None
    """The login name. Default: the sender's address."""
    managers: Recipients = ()
    """Who gets the report."""
    agents: Recipients = ()
    """Who gets the calling list."""
    ops: Recipients = ()
    """Who gets alerts and failures."""
    ca_file: str | None = None
    """The certificate of a private authority that signed the server's. Default: the system's authorities."""
    timeout_seconds: float = Field(default=30, gt=0, le=3600)
    """How long to wait for each answer of the server."""
    max_attachment_mb: float = Field(default=7, ge=0)
    """A larger calling list is not attached; agents are told where it is."""
