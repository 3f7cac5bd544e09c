"""The `[data]` table: where customers come from and how their files are spelled."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from config.section import Section


class Source(Section):
    """Written as a plain string when only `path` is needed."""

    path: str = Field(min_length=1)
    """A file, glob, Parquet folder, HTTP(S) URL or database URL."""
    sheet: str | None = None
    """The workbook sheet, where the right one is not found by itself."""
    query: str | None = None
    """The SQL query, for a database."""
    token_env: str | None = None
    """The environment variable that holds the bearer token for a URL."""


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
