"""Turns templates into pages, in the company's colours and the reader's language."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from traceback import extract_tb

import jinja2

from config.errors import SettingsError
from config.settings import Settings
from pipeline.core.words import sentence
from pipeline.models.survival import LIMIT_MONTHS
from pipeline.report.bars import Bar, Track
from pipeline.report.branding import logo_address, readable
from pipeline.report.catalogues import BUILT_IN, LANGUAGES, own_templates
from pipeline.report.plots import Axis, Plot, Series
from pipeline.report.segments import segment_name
from pipeline.report.summary import Summary
from pipeline.report.template_cache import template_cache
from pipeline.report.translation import Translator, translator
from pipeline.report.trend import churn_trend

COLUMNS_NAMED = 4


def report_html(summary: Summary, settings: Settings, words: Translator | None = None) -> str:
    return render("report/page.html", settings, words, summary=summary, longest_stay=LIMIT_MONTHS)


def render(name: str, settings: Settings, words: Translator | None = None, /, **context: object) -> str:
    """`words` is for a page that names more inputs than the settings have labels for."""
    with rendering(settings, words) as pages:
        return pages.get_template(name).render(context)


def compile_weekly_pages(settings: Settings) -> None:
    pages = environment(settings, translator(settings))
    for name in jinja2.FileSystemLoader(BUILT_IN).list_templates():
        if name.endswith((".html", ".css", ".txt")) and not name.startswith(("model/", "mail/", "backtest/")):
            pages.get_template(name)


def check_look(settings: Settings) -> None:
    """Tries the language, the locale, the logo and the syntax of every replaced template."""
    with rendering(settings) as pages:
        if folder := own_templates(settings):
            names = [name for name in jinja2.FileSystemLoader(folder).list_templates() if (BUILT_IN / name).is_file()]
            if not names and not (folder / LANGUAGES).is_dir():
                raise SettingsError(f"report.templates: no file in {folder} is named like one in {BUILT_IN}.")
            for name in names:
                if not name.startswith(LANGUAGES):
                    pages.get_template(name)


@contextmanager
def rendering(settings: Settings, words: Translator | None = None) -> Iterator[jinja2.Environment]:
    """Within this, a fault in one of the user's own templates is a SettingsError that names its file and line."""
    folder = own_templates(settings)
    try:
        yield environment(settings, words or translator(settings))
    except Exception as fault:
        if not folder or isinstance(fault, SettingsError):
            raise
        own = [frame for frame in extract_tb(fault.__traceback__) if Path(frame.filename).is_relative_to(folder)]
        place = f"{own[-1].filename}, line {own[-1].lineno}" if own else f"a file in {folder}"
        raise SettingsError(f"report.templates: {place} cannot be used: {fault}") from None


def environment(settings: Settings, words: Translator) -> jinja2.Environment:
    look = settings.report
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(
            [folder for folder in (own_templates(settings), BUILT_IN) if folder], "utf-8-sig"
        ),
        autoescape=jinja2.select_autoescape(disabled_extensions=["txt"], default=True),
        undefined=jinja2.StrictUndefined,
        extensions=["jinja2.ext.do", "jinja2.ext.i18n"],
        bytecode_cache=template_cache(),
        # Each page is rendered once, so optimising it costs more than it saves.
        optimized=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= words.formats.filters
    pages.filters |= {way.__name__: way for way in (line, clip, largest, sentence, words.label, words.listed)}
    pages.filters |= {way.__name__: partial(way, words=words) for way in (some_columns, quoted, segment_name)}
    pages.globals |= {way.__name__: way for way in (words.gettext, words.ngettext, words.pgettext, churn_trend)}
    pages.globals |= {"Bar": Bar, "Track": Track, "Series": Series, "Axis": Axis, "Plot": partial(Plot, words.formats)}
    pages.globals |= {
        "company": clip(look.company, 80),
        "logo": look.logo and logo_address(settings.folder / look.logo),
        "brand": look.colour,
        "accent": readable(look.colour),
        "paper": look.paper,
        "modelling": settings.model,
        "costs_are_placeholders": settings.costs_are_placeholders,
        "language": words.language.replace("_", "-"),
    }
    return pages


def in_english(settings: Settings) -> Settings:
    """For what ops read. Alerts write their numbers the English way, so the rest of the page must too."""
    locale = settings.report.locale if (settings.report.locale or "").startswith("en") else None
    report = settings.report.model_copy(update={"language": "en", "locale": locale})
    return settings.model_copy(update={"report": report})


def some_columns(columns: Iterable[str], words: Translator) -> str:
    """The first few by name, and how many more there are."""
    names = [clip(words.label(column), 80) for column in columns]
    if len(names) > COLUMNS_NAMED:
        names[COLUMNS_NAMED - 1 :] = [words.gettext("{count} others", count=len(names) - COLUMNS_NAMED + 1)]
    return words.listed(names)


def quoted(text: str, words: Translator) -> str:
    return words.gettext("“{text}”", text=text)


def line(text: str) -> str:
    """On one line, without control characters. A locale's no-break spaces stay."""
    return re.sub(r"[\x00-\x20\x7f-\x9f\u2028-\u202e\u2066-\u2069]+", " ", text).strip()


def largest(items: Iterable[object], attribute: str) -> list[object]:
    """By falling size, whatever the sign."""
    return sorted(items, key=lambda item: -abs(getattr(item, attribute)))


def clip(text: str, length: int = 60) -> str:
    """Users' text on one line and of bounded length. The end is kept, since long names often differ only there."""
    text, tail = line(text), length // 3
    return text if len(text) <= length else f"{text[: length - tail - 1]}…{text[-tail:]}"
