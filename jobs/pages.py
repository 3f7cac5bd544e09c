"""Writes a report as HTML and as PDF."""

from pathlib import Path

from jobs.workers.printer import print_pdf
from pipeline.core.messages import Alert
from pipeline.report.pdf import PdfUnavailableError


def write_page(path: Path, html: str) -> Alert | None:
    """Writes the HTML and, beside it, the PDF, or else returns why there is none."""
    path.write_text(html, encoding="utf-8")
    try:
        path.with_suffix(".pdf").write_bytes(print_pdf(html))
    except PdfUnavailableError as missing:
        return Alert(kind="pdf_unavailable", message=str(missing))
    return None
