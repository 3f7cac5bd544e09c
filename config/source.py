"""One source of rows: where it is, and how to read it."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_serializer, model_validator

from config.section import Section

_LONGEST_PATH = 1_000
"""Without a URL's query, where a signature may take thousands of characters."""


def _known_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError('give the name of an encoding, such as "cp1250"') from None
    return name


def _usable_path(path: str) -> str:
    if len(path.partition("?")[0] if "://" in path else path) > _LONGEST_PATH:
        raise ValueError(f"has over {_LONGEST_PATH:,} characters, which is the limit for a path")
    if re.match(r"(?i)s3://[^/]*[:@]|(?!.*://).*\b(password|pwd)\s*=", path):
        raise ValueError("give a URL with no secret in it; PGPASSWORD and the AWS_ variables hold those")
    if "\0" in path:
        raise ValueError("a path cannot hold a NUL character")
    return path


class Paging(Section):
    """How a service splits its rows into pages. A field is a header, or a key of the reply such as `meta.next`."""

    rows: str | None = None
    """The key that holds the rows."""
    link: str | None = None
    """The field that holds the address of the next page."""
    cursor: str | None = None
    """The field whose value asks for the next page."""
    last_row: str | None = None
    """The column whose value in the last row asks for the next page."""
    count: Literal["pages", "rows"] | None = None
    """Whether the next page is asked for by its number, or by the number of rows before it."""
    parameter: str | None = None
    """The query parameter that takes the cursor, the last row's value or the count."""
    more: str | None = None
    """The field that is true while more pages follow."""
    done: str | None = None
    """The field that is true on the last page."""
    ignore: tuple[str, ...] = ()
    """Fields that have nothing to do with paging."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        by_parameter = sum(map(bool, (self.cursor, self.last_row, self.count)))
        if by_parameter + bool(self.link) > 1 or bool(by_parameter) != bool(self.parameter):
            raise ValueError("give `link`, or give `parameter` with one of `cursor`, `last_row` and `count`")
        return self


class Source(Section):
    """Written as a plain string when only `path` is needed."""

    path: Annotated[str, AfterValidator(_usable_path)] = Field(min_length=1, repr=False)
    """A file, glob, folder, HTTP(S) URL or database URL."""
    sheet: str | None = None
    """The workbook sheet, where the right one is not found by itself."""
    query: str | None = None
    """The SQL query, for a database."""
    token_env: str | None = None
    """The environment variable that holds the token for a URL."""
    token_as: str | None = Field(default=None, pattern=r"^[\w-]+$")
    """How the token is sent: "bearer" (the default), "basic" (as `user` or `user:password`), or a header's name."""
    paging: Paging = Field(default_factory=Paging, exclude_if=lambda paging: paging == Paging())
    """How a URL's pages follow each other, where that is not recognised."""
    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = None
    """The encoding of a text file that is not UTF-8, UTF-16 or Windows-1252."""

    @property
    def scheme(self) -> str | None:
        """Such as `postgresql` for `postgresql+psycopg://`, and None for a plain path."""
        return self.path.partition("://")[0].partition("+")[0].lower() if "://" in self.path else None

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
