"""Turns templates into pages, in the company's colours and the reader's locale."""

from functools import partial
from pathlib import Path
from traceback import extract_tb

import jinja2

import templates
from config.errors import SettingsError
from config.settings import Settings
from pipeline.report.bars import Bar, Track
from pipeline.report.branding import logo_address, readable
from pipeline.report.formats import Formats
from pipeline.report.plots import Axis, Plot, Series
from pipeline.summary import Summary
from pipeline.words import label, listed, sentence

BUILT_IN = Path(templates.__file__).parent


def report_html(summary: Summary, settings: Settings) -> str:
    return render("report/page.html", settings, summary=summary)


def render(name: str, settings: Settings, **context: object) -> str:
    """A fault in one of the user's own templates is a SettingsError that names its file and line."""
    try:
        return environment(settings).get_template(name).render(context)
    except Exception as fault:
        raise _blamed(fault, settings) from None


def check_look(settings: Settings) -> None:
    """Tries the locale, the logo and the syntax of every replaced template."""
    pages = environment(settings)
    if folder := _overrides(settings):
        names = [name for name in jinja2.FileSystemLoader(folder).list_templates() if (BUILT_IN / name).is_file()]
        if not names:
            raise SettingsError(f"report.templates: no file in {folder} is named like one in {BUILT_IN}.")
        try:
            for name in names:
                pages.get_template(name)
        except (jinja2.TemplateError, UnicodeError) as fault:
            raise _blamed(fault, settings) from None


def environment(settings: Settings) -> jinja2.Environment:
    look, formats = settings.report, Formats(settings.report.locale, settings.costs.currency)
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader([folder for folder in (_overrides(settings), BUILT_IN) if folder], "utf-8-sig"),
        autoescape=jinja2.select_autoescape(disabled_extensions=["txt"], default=True),
        undefined=jinja2.StrictUndefined,
        extensions=["jinja2.ext.do"],
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= formats.filters() | {"clip": clip, "label": label, "sentence": sentence, "listed": listed}
    pages.globals |= {"Bar": Bar, "Track": Track, "Series": Series, "Axis": Axis, "Plot": partial(Plot, formats)}
    pages.globals |= {
        "company": clip(look.company, 80),
        "logo": look.logo and logo_address(settings.folder / look.logo),
        "brand": look.colour,
        "accent": readable(look.colour),
        "paper": look.paper,
    }
    return pages


def clip(text: str, length: int = 60) -> str:
    """Users' text on one line and of bounded length. The end is kept, since long names often differ only there."""
    line = " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())
    tail = length // 3
    return line if len(line) <= length else f"{line[: length - tail - 1]}…{line[-tail:]}"


def _overrides(settings: Settings) -> Path | None:
    if not settings.report.templates:
        return None
    folder = (settings.folder / settings.report.templates).resolve()
    if not folder.is_dir():
        raise SettingsError(f"report.templates: {folder} is not a folder.")
    return folder


def _blamed(fault: Exception, settings: Settings) -> Exception:
    folder = _overrides(settings)
    if folder and isinstance(fault, UnicodeDecodeError):
        return SettingsError(f"report.templates: a file in {folder} is not UTF-8 text. Save it again as UTF-8.")
    for frame in reversed(extract_tb(fault.__traceback__)):
        if folder and Path(frame.filename).is_relative_to(folder):
            return SettingsError(f"report.templates: {frame.filename}, line {frame.lineno}: {fault}")
    return fault
