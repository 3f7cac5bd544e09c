import builtins
import re
import sys
from ctypes.macholib.dyld import dyld_find
from io import BytesIO

import pytest
from PIL import Image
from pypdf import PdfReader

from pipeline.report.pages import report_html
from pipeline.report.pdf import PdfUnavailableError, load_printer, to_pdf


def printed(html):
    return PdfReader(BytesIO(to_pdf(html)))


def test_the_pdf_is_tagged_and_numbered_and_page_one_holds_the_conclusion(week, look):
    pdf = printed(report_html(week(), look()))
    first = pdf.pages[0].extract_text()
    assert round(pdf.pages[0].mediabox.width) == 595
    assert "/StructTreeRoot" in pdf.root_object
    assert pdf.metadata.title.startswith("Weekly retention report")
    for part in ("Call 200 customers", "Break-even", "healthy", "Since 2026-W53", "not known yet", "1 / "):
        assert part in first


def test_a_call_centres_report_takes_four_pages_without_being_printed_smaller(week, look, call_centre):
    html = report_html(week(**call_centre()), look(language="es", paper="Letter"))
    pdf = printed(html.replace('name="fit-pages"', ""))
    assert len(pdf.pages) <= 4
    assert re.search("17[.,]3", pdf.pages[0].extract_text()), "the trend in churn is on page one"
    names = {font.get_object()["/BaseFont"] for page in pdf.pages for font in page["/Resources"]["/Font"].values()}
    assert names and all("Source Sans Pro" in name for name in names), "no font of the machine is used"


def test_the_most_crowded_report_takes_four_pages_at_most(crowded_week, hostile, look):
    pdf = printed(report_html(crowded_week, look(company=hostile, paper="Letter", language="es", currency="CLP")))
    assert len(pdf.pages) <= 4
    assert round(pdf.pages[0].mediabox.width) == 612
    assert "<script>alert(1)</script>" in pdf.pages[0].extract_text()


def test_the_pdf_shows_the_logo_and_fetches_no_other_file(week, look, tmp_path):
    Image.new("RGB", (40, 20), "red").save(tmp_path / "logo.png")
    Image.new("RGB", (7, 7), "blue").save(tmp_path / "other.png")
    html = report_html(week(), look(logo="logo.png"))
    pdf = printed(html.partition("<main>")[0] + f'<main><img alt="x" src="{(tmp_path / "other.png").as_uri()}">')
    assert [picture.image.size for picture in pdf.pages[0].images] == [(40, 20)]


def test_without_pango_the_error_gives_the_install_command(monkeypatch):
    def without_pango(name, *rest, real=builtins.__import__, **options):
        if name == "weasyprint":
            raise OSError("cannot load library 'libpango-1.0-0'")
        return real(name, *rest, **options)

    monkeypatch.setattr(builtins, "__import__", without_pango)
    with pytest.raises(PdfUnavailableError, match=r"Install it with: .*pango"):
        to_pdf("<p>Hello</p>")


def test_on_macos_the_search_for_libraries_takes_in_homebrews_folder(monkeypatch, tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "libpango-1.0.dylib").touch()
    monkeypatch.setenv("HOMEBREW_PREFIX", str(tmp_path))
    monkeypatch.setenv("DYLD_FALLBACK_LIBRARY_PATH", "/mine")
    load_printer()
    monkeypatch.setattr(sys, "platform", "darwin")
    load_printer()
    # This is the search that ctypes.util.find_library makes on macOS.
    assert dyld_find("libpango-1.0.dylib") == str(tmp_path / "lib" / "libpango-1.0.dylib")
