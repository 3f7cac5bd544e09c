"""Reads `callsheet.toml`, and reports every fault in it at once."""

import difflib
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from config.data import Source
from config.errors import SettingsError
from config.section import Section
from config.settings import Settings

_SLIPS = {
    r"[\u00a0\u2000-\u200f\u202f\u3000\ufeff]": "That line has an invisible or no-break space. Type it again.",
    r"[“”„‘’«»]": 'That line has curly quotes. Use straight ones: ".',
    r'"[^"]*\\': "In a path, write / in place of each backslash.",
    r"^[^\"'\[{]*=\s*\d+,\d": "Write a number with a decimal point and no thousands mark, such as 1200.5.",
    r"^[^\"'\[{]*=\s*[^\s\"'\[{]": "Text goes in double quotes, and true and false in lower case.",
}
"""What people type by mistake, as a pattern of the faulty line."""
_MOST_KEY_PARTS = 50
"""The parser's work grows with the square of a key's parts."""
_KEY_PART = r"""\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""


def load_settings(file: Path) -> Settings:
    try:
        text = file.read_text(encoding="utf-8-sig")
        _check_keys(text, file)
        written = tomllib.loads(text)
    except FileNotFoundError:
        raise SettingsError(f"{file} does not exist. Write it with `callsheet init FILE`, or pass --config.") from None
    except UnicodeDecodeError:
        raise SettingsError(f"{file} is not UTF-8 text. Save it again as UTF-8.") from None
    except tomllib.TOMLDecodeError as fault:
        raise SettingsError(f"{file} cannot be read as TOML: {fault}.{_likely_slip(text, str(fault))}") from None
    except (OSError, ValueError, RecursionError) as fault:
        raise SettingsError(f"{file} cannot be read as TOML: {fault}") from None
    try:
        return Settings.model_validate({"data": {}, "columns": {}} | written).placed_in(file.parent)
    except ValidationError as faults:
        raise SettingsError("\n".join(f"{file}: {_describe(fault)}" for fault in faults.errors())) from None


def typed_source(path: str, **options: str | None) -> Source:
    """A source that was given on the command line."""
    try:
        return Source(path=path, **options)
    except ValidationError as faults:
        raise SettingsError("\n".join(map(_describe, faults.errors()))) from None


def setting_keys(section: type[Section] = Settings, prefix: str = "") -> Iterator[str]:
    """Every table and key, dotted."""
    for name, field in section.model_fields.items():
        yield prefix + name
        for inner in sections_in(field.annotation):
            yield from setting_keys(inner, f"{prefix}{name}.")


def sections_in(annotation: object) -> Iterator[type[Section]]:
    if isinstance(annotation, type) and issubclass(annotation, Section):
        yield annotation
    for argument in get_args(annotation):
        yield from sections_in(argument)


def _check_keys(text: str, file: Path) -> None:
    if found := re.search(f"(?:{_KEY_PART}){{{_MOST_KEY_PARTS}}}", text):
        line = text.count("\n", 0, found.start()) + 1
        raise SettingsError(f"{file}: line {line} has a key of over {_MOST_KEY_PARTS} parts, which is the limit.")


def _likely_slip(text: str, fault: str) -> str:
    """The line itself is not shown, since it may hold a secret."""
    if "overwrite" in fault or "twice" in fault:
        return " A key or a table may be given only once."
    number = re.search(r"\(at line (\d+), column \d+\)$", fault)
    line = text.split("\n")[int(number[1]) - 1] if number else ""
    return next((f" {advice}" for pattern, advice in _SLIPS.items() if re.search(pattern, line)), "")


def _describe(fault: ErrorDetails) -> str:
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] == "missing":
        return f"{key} is required."
    if fault["type"] == "extra_forbidden":
        return f"{key} is not a setting.{_suggestion(key)}"
    message = fault["msg"].removeprefix("Value error, ").replace("Input should", "should").replace("tuple", "list")
    return f"{key}: {message.rstrip('.')}." if key else message


def _suggestion(key: str) -> str:
    table, _, name = key.rpartition(".")
    if "password" in name.lower():
        return " Secrets come from the environment, such as CALLSHEET_SMTP_PASSWORD."
    known = [other.rpartition(".") for other in setting_keys()][::-1]
    # A right key under the wrong table is found too. The same table wins, and then the first.
    by_name = {last: head + dot + last for head, dot, last in sorted(known, key=lambda parts: parts[0] == table)}
    close = difflib.get_close_matches(name.lower(), by_name, n=1)
    return f" Did you mean {by_name[close[0]]}?" if close else ""
