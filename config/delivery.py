"""The `[schedule]`, `[email]` and `[output]` tables: when the job runs and where its results go."""

import re
from datetime import UTC, datetime
from ipaddress import ip_address
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, BeforeValidator, Field, field_serializer, model_validator

from config.data import Source
from config.section import Section

_NICKNAMES = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}
_WORD = r"[\w!#$%&'*+/?^`{|}~=-]+"
_ADDRESS = re.compile(rf"{_WORD}(\.{_WORD})*@[\w-]+(\.[\w-]+)*", re.ASCII)
_DATABASE = re.compile(r"(postgres|postgresql|mysql|mariadb|sqlite)(\+\w+)?://[^\0]+|[^:=\0]+\.(db|sqlite3?)")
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
    except KeyError, ValueError, OSError:
        raise ValueError(f'{name!r} is not a time zone such as "America/Santiago" or "UTC"') from None
    return name


def _host(name: str) -> str:
    if not re.fullmatch(r"[\w-]{1,63}(\.[\w-]{1,63})*\.?|[\da-fA-F]*(:[\da-fA-F]*){2,7}", name, re.ASCII):
        raise ValueError('give the name alone, such as "smtp.example.com"; the port and the user have their own keys')
    return name


def is_this_machine(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _token_url(url: str) -> str:
    if url and not url.startswith("https://") and not is_this_machine(urlsplit(url).hostname or ""):
        raise ValueError("must start with https://, since a secret is sent there")
    return url


def _database(address: str) -> str:
    if address and not _DATABASE.fullmatch(address):
        raise ValueError("give a postgresql://, mysql://, mariadb:// or sqlite:/// URL, or a file such as crm.db")
    return address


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
    """The SMTP server."""
    port: int = Field(default=587, ge=1, le=65535)
    """Its port."""
    security: Literal["starttls", "tls", "none"] = "starttls"
    """How the connection is encrypted."""
    sender: Annotated[str, AfterValidator(_sender)]
    """The From address."""
    username: str | None = None
    """The login name. Default: the sender's address."""
    login: Literal["password", "microsoft", "google"] = "password"
    """How to log in: with the password in CALLSHEET_SMTP_PASSWORD, or by OAuth to Microsoft 365 or Google Workspace."""
    tenant: str | None = Field(default=None, pattern=r"^[\w.-]*$")
    """For Microsoft: the directory (tenant) id."""
    client_id: str | None = None
    """For Microsoft: the application (client) id. Its secret is read from CALLSHEET_OAUTH_SECRET."""
    key_file: str | None = None
    """For Google: the JSON key of a service account."""
    token_url: Annotated[str, AfterValidator(_token_url)] | None = None
    """Where OAuth tokens are fetched. Default: the provider's public address."""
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
    messages_per_minute: int = Field(default=30, ge=1, le=100_000)
    """The most messages sent in any minute. Microsoft 365 takes 30."""

    @model_validator(mode="after")
    def _can_log_in(self) -> Self:
        if self.login == "microsoft" and not (self.tenant and self.client_id):
            raise ValueError('login = "microsoft" needs tenant and client_id')
        if self.login == "google" and not self.key_file:
            raise ValueError('login = "google" needs key_file')
        return self

    @property
    def login_name(self) -> str:
        return self.username or split_mailbox(self.sender)[1]


class Output(Section):
    database: Annotated[str, AfterValidator(_database)] | None = Field(default=None, repr=False)
    """A PostgreSQL, MariaDB, MySQL or SQLite database that gets each week's scores and list. Default: none."""
    table_prefix: str = Field(default="callsheet_", pattern=r"^([a-z][a-z0-9_]{0,39})?$")
    """What the names of its tables start with, in lower-case letters, digits and underscores."""
    timeout_seconds: float = Field(default=60, gt=0, le=3600)
    """How long to wait for the connection, and for a table that somebody else has locked."""

    @property
    def public_database(self) -> str:
        """The address without its login."""
        return Source(path=self.database).public_path if self.database else ""

    @field_serializer("database")
    def _without_secrets(self, _: str | None) -> str | None:
        return self.public_database or None
