"""Writes the files that people open: reports as HTML and PDF, and the agents' workbook."""

from pathlib import Path

import polars as pl

from config.settings import Settings
from jobs.contacts.results import seal_workbook
from pipeline.calling.results import WEEK
from pipeline.partitions.gathering import ranked_calls
from pipeline.partitions.plan import Plan
from pipeline.record import Alert
from pipeline.report.drift_page import drift_html
from pipeline.report.pages import report_html
from pipeline.report.pdf import PdfUnavailableError, to_pdf
from pipeline.report.workbook import write_workbook
from pipeline.summary import Summary
from pipeline.week import WeekFolder

WORKBOOK_ROWS = 20_000
"""A longer list is for a dialler, which takes the CSV."""


def write_page(path: Path, html: str) -> Alert | None:
    """Writes the HTML and, beside it, the PDF, or else returns why there is none."""
    path.write_text(html, encoding="utf-8")
    try:
        path.with_suffix(".pdf").write_bytes(to_pdf(html))
    except PdfUnavailableError as missing:
        return Alert(kind="pdf_unavailable", message=str(missing))
    return None


def render(week: WeekFolder, summary: Summary, plan: Plan, settings: Settings) -> Summary:
    """Returns the summary, with one more alert if no PDF could be made."""
    if summary.list.calls <= WORKBOOK_ROWS:
        write_workbook(next(ranked_calls(plan)).with_columns(pl.lit(summary.week).alias(WEEK)), week.workbook, summary)
        seal_workbook(week)
    if missing := write_page(week.path / "report.html", report_html(summary, settings)):
        summary = summary.with_alerts(missing)
    (week.path / "drift.html").write_text(drift_html(summary, settings), encoding="utf-8")
    return summary
