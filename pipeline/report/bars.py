"""Where the bars of a chart start and end. `parts/charts.html` draws them in HTML, so their labels wrap."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Bar:
    label: str
    value: float
    low: float | None = None
    high: float | None = None
    note: str = ""
    muted: bool = False
    """Drawn in grey, as a yardstick for the others."""


class Track:
    """The scale that some bars share, in percent of their width. Bars grow from `origin`, to either side."""

    def __init__(self, values: Iterable[float | None], origin: float = 0) -> None:
        known = [origin, *(value for value in values if value is not None and value == value)]
        self.origin = origin
        self._low = min(known)
        self._width = max(known) - self._low or 1

    def span(self, start: float, end: float) -> str:
        """The CSS that stretches a box between two values."""
        left, width = (min(start, end) - self._low) / self._width, abs(end - start) / self._width
        return f"margin-left:{left:.1%};width:{width:.1%}"
