"""Prints a page to a tagged PDF, fetching nothing."""

import ctypes.util
import os
import sys
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from shutil import which

from font_source_sans_pro import font_directory

from config.errors import CallsheetError

ZOOMS = (0.92, 0.84, 0.76)
TYPEFACE = "Source Sans Pro"
"""It comes from a package, so that a PDF is the same on every machine. Other scripts use the machine's fonts."""
TYPEFACE_FILES = {"normal": "SourceSansPro-Regular.ttf", "bold": "SourceSansPro-Semibold.ttf"}
PANGO_COMMANDS = {
    "apt-get": "sudo apt-get update && sudo apt-get install -y libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0",
    "dnf": "sudo dnf install -y pango",
    "apk": "sudo apk add pango harfbuzz-subset",
    "pacman": "sudo pacman -S --noconfirm pango",
    "brew": "brew install pango",
}


class PdfUnavailableError(CallsheetError):
    """Pango, the system library that sets the PDF's text, is missing."""


def pango_command() -> str:
    return PANGO_COMMANDS[next(filter(which, PANGO_COMMANDS), "brew" if sys.platform == "darwin" else "apt-get")]


def _search_homebrew() -> None:
    """Homebrew keeps Pango where macOS does not look. `ctypes` reads this variable at each search."""
    prefixes = [os.environ.get("HOMEBREW_PREFIX", "/opt/homebrew"), "/usr/local", "/usr"]
    folders = [*os.environ.get("DYLD_FALLBACK_LIBRARY_PATH", "").split(":"), *(f"{each}/lib" for each in prefixes)]
    os.environ["DYLD_FALLBACK_LIBRARY_PATH"] = ":".join(dict.fromkeys(filter(None, folders)))


def load_printer() -> None:
    if sys.platform == "darwin":
        _search_homebrew()
    search = ctypes.util.find_library
    if sys.platform == "linux":
        # WeasyPrint gets to the right names by itself. For each wrong one before, this would start a compiler.
        ctypes.util.find_library = lambda name: None
    try:
        # Without Pango the import prints a banner of its own.
        with redirect_stdout(StringIO()):
            import weasyprint  # noqa: F401
    except OSError:
        raise PdfUnavailableError(f"The PDF needs the Pango library. Install it with: {pango_command()}") from None
    finally:
        ctypes.util.find_library = search


def to_pdf(html: str) -> bytes:
    """A page with <meta name="fit-pages" content="N"> is printed smaller if it would run longer."""
    load_printer()
    from weasyprint import CSS, HTML
    from weasyprint.text.fonts import FontConfiguration
    from weasyprint.urls import URLFetcher

    fonts = FontConfiguration()
    CSS(string=_font_faces(), font_config=fonts)
    page = HTML(string=html, url_fetcher=URLFetcher(allowed_protocols={"data"}))
    document, zoom = page.render(fonts, pdf_tags=True), 1.0
    width, height = document.pages[0].width, document.pages[0].height
    for smaller in ZOOMS:
        if len(document.pages) <= float(document.metadata.custom.get("fit-pages", "inf")):
            break
        # Laid out on a larger sheet and printed at the paper's size, everything shrinks alike.
        sheet = CSS(string=f"@page {{ size: {width / smaller}px {height / smaller}px !important }}")
        document, zoom = page.render(fonts, pdf_tags=True, stylesheets=[sheet]), smaller
    return bytes(document.write_pdf(zoom=zoom, pdf_tags=True))


def _font_faces() -> str:
    files = {weight: Path(font_directory, name).as_uri() for weight, name in TYPEFACE_FILES.items()}
    return "".join(
        f'@font-face {{ font-family: "{TYPEFACE}"; font-weight: {weight}; src: url("{file}") }}'
        for weight, file in files.items()
    )
