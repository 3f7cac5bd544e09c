import polars as pl
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from pipeline.engine.frames import Frame
from pipeline.engine.spill import SpillStore

SCHEMA = {"rate": pl.Float64, "flag": pl.Boolean, "offer": pl.Enum(["", "b"]), "team": pl.String}
ROWS = st.tuples(
    *map(
        st.sampled_from,
        ([0.3, None, 2.0, -7.0, 40_000.0, float("nan")], [True, False], ["", "b", None], [None, "x", "y"]),
    )
)


@given(st.lists(ROWS, max_size=6))
def test_a_packed_frame_comes_back_as_it_was(tmp_path_factory, rows):
    frame = pl.DataFrame(rows, SCHEMA, orient="row").with_row_index("line")
    kind, spill = (
        Frame("lines", ("line",), has_more=True, is_packed=True),
        SpillStore(str(tmp_path_factory.mktemp("x"))),
    )
    spill.put(kind, 0, frame)
    assert_frame_equal(spill.take(kind, 0), frame)


def test_frames_are_held_while_there_is_room_and_written_after_that(tmp_path):
    kind, spill = Frame("lines", ("line",), is_packed=True), SpillStore(str(tmp_path), room=20_000)
    parts = [pl.DataFrame({"line": range(first, first + 1_000)}) for first in range(4)]
    for slot, part in enumerate(parts):
        spill.hold(kind, slot, part)
    assert sorted(path.name for path in tmp_path.glob("*.arrow")) == ["lines-2.arrow", "lines-3.arrow"]
    assert all(spill.take(kind, slot).equals(part) for slot, part in enumerate(parts))
    spill.hold(kind, 4, parts[0])
    assert not list(tmp_path.glob("*.arrow"))
