"""The company's logo and colour, made safe for a self-contained page."""

from base64 import b64encode
from io import BytesIO
from pathlib import Path
from xml.etree import ElementTree

from config.errors import SettingsError

READABLE_CONTRAST = 5.0
LOGO_PIXELS = (900, 180)


def readable(colour: str) -> str:
    """The colour, darkened until text in it can be read on white or on a pale panel."""
    channels = list(bytes.fromhex(colour[1:]))
    while 1.05 / (_luminance(channels) + 0.05) < READABLE_CONTRAST:
        channels = [int(channel * 0.96) for channel in channels]
    return "#" + bytes(channels).hex()


def _luminance(channels: list[int]) -> float:
    linear = [level / 3294.6 if level <= 10 else ((level / 255 + 0.055) / 1.055) ** 2.4 for level in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


def logo_address(file: Path) -> str:
    """The logo as a data address. A large picture is shrunk, since every report and mail carries it."""
    try:
        kind, content = ("svg+xml", _drawing(file)) if file.suffix.lower() == ".svg" else ("png", _picture(file))
    except (OSError, ValueError, SyntaxError) as fault:
        cause = getattr(fault, "strerror", None) or "It is not a PNG, JPEG or SVG picture"
        raise SettingsError(f"report.logo: {file} cannot be used. {cause}.") from None
    return f"data:image/{kind};base64,{b64encode(content).decode()}"


def _drawing(file: Path) -> bytes:
    content = file.read_bytes()
    if not ElementTree.fromstring(content).tag.endswith("svg"):
        raise ValueError
    return content


def _picture(file: Path) -> bytes:
    from PIL import Image, ImageOps

    shrunk = BytesIO()
    with Image.open(file) as picture:
        upright = ImageOps.exif_transpose(picture).convert("RGBA")
    upright.thumbnail(LOGO_PIXELS)
    upright.save(shrunk, "PNG")
    return shrunk.getvalue()
