"""A do-not-call list that somebody has typed withholds everybody on it, or stops the run."""

import pytest

from config.data import Source
from config.errors import InputError
from config.loading import load_settings
from jobs.contacts.do_not_call import read_do_not_call
from jobs.inputs.sources import open_source
from jobs.store.workspace import Workspace
from tests.contacts import write
from tests.weeks import MONDAY


@pytest.fixture
def check(workspace, tmp_path):
    def check(*lines):
        write(workspace, "refused.txt", *lines)
        settings = load_settings(workspace / "callsheet.toml")
        listed = read_do_not_call(Source(path="refused.txt"), Workspace(settings), MONDAY, tmp_path)
        listed.check_source(open_source(settings.data.snapshots, settings, tmp_path))

    return check


@pytest.mark.parametrize("line", ["C00000002 (Bob)", "- C00000002", "#C00000002", "C00000002.", "C00000002 C00000003"])
def test_an_id_among_other_text_stops_the_run(check, line):
    with pytest.raises(InputError, match="C00000002 would not be withheld"):
        check("customer_id", "C00000001", line, "C00000004")


def test_titles_and_remarks_that_name_no_customer_stop_nothing(check):
    check("Do not call", "C00000001", "added in January", "'c00000002", "C99999999 (left in 2020)")
