"""The `[data]` table: where customers come from and how their files are spelled."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, field_serializer

from config.section import Section


def _known_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError('give the name of an encoding, such as "cp1250"') from None
    return name


def _usable_path(path: str) -> str:
    if re.match(r"(?i)s3://[^/]*[:@]|(?!.*://).*\b(password|pwd)\s*=", path):
        raise ValueError("give a URL with no secret in it; PGPASSWORD and the AWS_ variables hold those")
    if "\0" in path:
        raise ValueError("a path cannot hold a NUL character")
    return path


class Source(Section):
    """Written as a plain string when only `path` is needed."""

    path: Annotated[str, AfterValidator(_usable_path)] = Field(min_length=1, repr=False)
    """A file, glob, Parquet folder, HTTP(S) URL or database URL."""
    sheet: str | None = None
    """The workbook sheet, where the right one is not found by itself."""
    query: str | None = None
    """The SQL query, for a database."""
    token_env: str | None = None
    """The environment variable that holds the bearer token for a URL."""
    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = None
    """The encoding of a text file that is not UTF-8, UTF-16 or Windows-1252."""

    @property
    def public_path(self) -> str:
        """The path without the login and the query string of a URL, either of which may hold a secret."""
        scheme, is_url, rest = self.path.partition("://")
        if not is_url or scheme in ("s3", "sqlite", "file"):
            return self.path
        place = re.split("[?#;]", rest)[0]
        # A password may hold any character, so only what is plainly a host is shown.
        is_clear = "@" not in rest[len(place) :] or re.match(r"([^/@]*@)?[\w.-]+(:\d+)?/", place)
        return f"{scheme}://{place.rpartition('@')[2] if is_clear else '...'}"

    @property
    def local_path(self) -> str:
        """The path without a scheme that only says that it is a file."""
        return re.sub(r"^sqlite:///?|^file://", "", self.path)

    @field_serializer("path")
    def _without_secrets(self, _: str) -> str:
        return self.public_path


AnySource = Annotated[Source, BeforeValidator(lambda given: {"path": given} if isinstance(given, str) else given)]


class Data(Section):
    snapshots: AnySource
    """Today's customers. Of several files, the newest date in a name wins, up to the run's date."""
    history: AnySource | None = None
    """Past customers with known outcomes. Default: the snapshot's labelled rows."""
    cancellations: AnySource | None = None
    """Who left and when: the id column and a date column."""
    do_not_call: AnySource | None = None
    """Customers who are never listed: the id column."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, for files that do not settle it themselves."""
    date_order: Literal["day-first", "month-first"] | None = None
    """How to read 03/04/2027, for files that do not settle it themselves."""
    max_age_days: int = Field(default=10, ge=0)
    """A snapshot dated longer ago than this is stale."""
    timeout_seconds: float = Field(default=60, gt=0)
    """How long to wait for a URL or a database."""
