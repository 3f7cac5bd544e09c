from datetime import date

from hypothesis import given
from hypothesis import strategies as st

from pipeline.report.bars import Track
from pipeline.report.formats import Formats
from pipeline.report.plots import Axis, Plot, Series

FORMATS = Formats("en_US", "USD")
amounts = st.floats(-1e12, 1e12).map(lambda amount: round(amount, 3))


@given(st.lists(st.tuples(amounts, amounts), min_size=1, max_size=6), st.sampled_from(["number", "money", "percent"]))
def test_every_point_lies_within_axes_whose_labels_differ(points, unit):
    plot = Plot(FORMATS, [Series("", *zip(*points, strict=True))], Axis(), Axis(unit=unit))
    assert all(plot.left <= x <= plot.right and plot.top <= y <= plot.bottom for x, y in plot.shapes[0].points)
    for ticks in (plot.x_ticks, plot.y_ticks):
        assert 2 <= len(ticks) == len({tick.label for tick in ticks}) <= 7


def test_close_values_in_the_millions_get_labels_that_differ():
    plot = Plot(FORMATS, [Series("", [0, 1], [50_000_000, 50_020_000])], Axis(), Axis(unit="money"))
    assert len({tick.label for tick in plot.y_ticks}) == len(plot.y_ticks)


def test_a_single_dated_point_stands_in_the_middle():
    plot = Plot(FORMATS, [Series("", [date(2027, 1, 11)], [0.7], [0.6], [0.8])], Axis(unit="date"), Axis())
    assert [tick.label for tick in plot.x_ticks] == ["Jan 4", "Jan 11", "Jan 18"]
    assert plot.shapes[0].points == [((plot.left + plot.right) / 2, (plot.top + plot.bottom) / 2)]


def test_bars_grow_from_zero_to_either_side():
    track = Track([-10, 30, None])
    assert track.span(0, -10) == "margin-left:0.0%;width:25.0%"
    assert track.span(0, 30) == "margin-left:25.0%;width:75.0%"
