import shutil

import openpyxl
import pytest

from config.errors import InputError
from config.loading import load_settings
from jobs.delivery.receipts import is_superseded
from tests.weeks import MONDAY, add_source, calls, configure, decided, run


def fill_in(workbook, results):
    book = openpyxl.load_workbook(workbook)
    sheet = book.worksheets[0]
    column = [cell.value for cell in sheet[1]].index("result") + 1
    for row, result in enumerate(results, start=2):
        sheet.cell(row, column, result)
    book.save(workbook)


def test_calls_and_controls_cool_down_across_a_missed_week_and_then_return(workspace):
    configure(workspace, "[calling]\ncooldown_days = 21\ncontrol_share = 0.3")
    first = run(workspace)
    called, controls = decided(first, "call"), decided(first, "control")
    assert called and controls
    assert decided(run(workspace, week=2), "cooldown") == called | controls
    assert run(workspace, week=2).summary.list.empty_because == "all_withheld"
    later = run(workspace, week=3)
    assert (decided(later, "call"), decided(later, "control")) == (called, controls)


@pytest.mark.parametrize("handed_back", [False, True])
def test_the_unreached_return_once_and_a_refusal_lasts_for_good(workspace, handed_back):
    configure(workspace, "[calling]\ncooldown_days = 28")
    first = run(workspace, pages=True)
    missed, refused, *_ = calls(first)["customer_id"]
    (workspace / "results").mkdir()
    workbook = shutil.copy(first.workbook, workspace / "results" / "Monday.xlsx") if handed_back else first.workbook
    fill_in(workbook, ["Not reached", "Don't call again", "accepted"])

    second = run(workspace, week=1)
    assert (decided(second, "call"), decided(second, "do_not_call")) == ({missed}, {refused})
    assert decided(run(workspace, week=2), "call") == set()
    workbook.unlink()
    assert decided(run(workspace, week=9), "do_not_call") == {refused}


def test_a_result_that_is_not_understood_is_an_alert_and_frees_nobody(workspace):
    someone = calls(run(workspace))["customer_id"][0]
    (workspace / "results").mkdir()
    (workspace / "results" / "2027-W01.csv").write_text(f"customer_id;result\n{someone};hmm\n")
    second = run(workspace, week=1)
    assert [alert.kind for alert in second.summary.alerts] == ["call_results"]
    assert someone in decided(second, "cooldown")


@pytest.mark.parametrize("layout", ["{0}\n{1}\n", "Customer ID,since\r\n {0} ,2026\r\n{1},\r\n", "who\n{0}\n{1}"])
def test_a_do_not_call_list_works_as_people_type_it(workspace, layout):
    first, second, *_ = calls(run(workspace))["customer_id"]
    add_source(workspace, 'do_not_call = "refused.csv"')
    (workspace / "refused.csv").write_text(layout.format(first, second.lower()))
    assert decided(run(workspace, redo=True), "do_not_call") == {first, second}


@pytest.mark.parametrize("content", [None, "phone,since\n555,2026\n", "customer_id,since\nA,1\nB,2,3\nC,4\n"])
def test_a_do_not_call_list_that_cannot_be_read_stops_the_run(workspace, content):
    add_source(workspace, 'do_not_call = "refused.csv"')
    if content:
        (workspace / "refused.csv").write_text(content)
    with pytest.raises(InputError, match="refused"):
        run(workspace)
    assert not (workspace / "runs").exists()


def test_pruning_keeps_summaries_and_the_weeks_that_are_still_needed(workspace):
    configure(workspace, "[storage]\nkeep_weeks = 1")
    old, needed, *_ = (run(workspace, week=week) for week in (0, 20, 39, 40))
    assert not [path for path in (old.scores, old.sample, old.selected, old.calling_list) if path.exists()]
    assert old.summary.rows.scored == 1000
    assert needed.scores.exists()


def test_a_date_mistyped_far_ahead_neither_prunes_nor_silences_the_real_week(workspace):
    configure(workspace, "[storage]\nkeep_weeks = 1")
    settings = load_settings(workspace / "callsheet.toml")
    ahead = max(0, (settings.today() - MONDAY).days // 7)
    real, _ = run(workspace, week=ahead), run(workspace, week=ahead + 520)
    assert real.scores.exists()
    assert not is_superseded(real, settings)
