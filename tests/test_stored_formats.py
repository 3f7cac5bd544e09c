"""Every release must open the workspaces that earlier ones stored, and carry on from them.

`python -m tests.test_stored_formats` builds the fixture of the present format, if there is none yet.
"""

import shutil
from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest

from config.loading import load_settings
from jobs.commands.rehearsal import Rehearsal
from jobs.delivery.receipts import DeliveryLog, owed_for, pending
from jobs.store.workspace import Workspace
from jobs.weekly import Options, run_week
from pipeline.core.record import FORMAT_VERSION
from pipeline.simulation.world import World
from tests.weeks import MONDAY, decided, scores

FIXTURES = Path(__file__).parent / "fixtures"
MORE_SETTINGS = (
    "\n[model]\nhorizon_days = 14\nchurn_rate = 0.15\nchurn = 'logistic'\n\n[calling]\ncontrol_share = 0.3\n"
)
MAIL = '\n[email]\nhost = "localhost"\nsender = "callsheet@example.com"\nmanagers = ["lead@example.com"]\n'


def build(folder):
    """Four weeks of a tiny carrier, with matured outcomes, a refusal and a delivered report."""
    rehearsal = Rehearsal.begin(folder, World(300, 0, MONDAY, 0.35), MORE_SETTINGS)
    pl.read_csv(folder / "history.csv").head(800).write_csv(folder / "history.csv")
    refuser = min(decided(rehearsal.next_week(), "call"))
    (folder / "results").mkdir()
    (folder / "results" / "2027-W01.csv").write_text(f"customer_id,result\n{refuser},do not call\n")
    for _ in range(3):
        week = rehearsal.next_week()
    with (folder / "callsheet.toml").open("a") as file:
        file.write(MAIL)
    settings = load_settings(folder / "callsheet.toml")
    for delivery in owed_for(week, settings):
        DeliveryLog(settings, delivery.topic).record(delivery)
    for name in ("results", ".callsheet"):
        shutil.rmtree(folder / name)
    for name in ("history.csv", ".simulated"):
        (folder / name).unlink()


def test_the_present_format_has_a_fixture():
    assert (FIXTURES / f"format-{FORMAT_VERSION}" / "callsheet.toml").exists()


@pytest.mark.parametrize("fixture", sorted(FIXTURES.glob("format-*")), ids=lambda path: path.name)
def test_a_stored_workspace_opens_whole_and_carries_on(fixture, callsheet, tmp_path):
    folder = shutil.copytree(fixture, tmp_path / "workspace")
    settings = load_settings(folder / "callsheet.toml")
    weeks = Workspace(settings).weeks()
    last, stored = weeks[-1], scores(weeks[-1])
    assert [week.summary.rows.scored for week in weeks] == [scores(week).height for week in weeks] == [300] * 4
    assert pending(last, settings) == []
    assert last.summary.model.id in callsheet("status", cwd=folder).stdout

    day = last.summary.as_of + timedelta(weeks=1)
    week = run_week(settings.model_copy(update={"email": None}), Options(day, accept=["repeated"])).week
    # Format 1's summaries give the model's kind in words, and stay as they were published.
    assert week.summary.model.model_dump(exclude={"kind"}) == last.summary.model.model_dump(exclude={"kind"})
    assert scores(week)["risk"].to_numpy() == pytest.approx(stored["risk"].to_numpy())
    assert decided(week, "cooldown") == decided(last, "call") | decided(last, "control") != set()
    assert decided(week, "do_not_call") == decided(last, "do_not_call") != set()
    assert week.summary.weeks[:-1] == last.summary.weeks
    assert week.summary.campaign.called >= last.summary.campaign.called > 0


def test_a_new_workspace_has_the_files_of_the_fixture(tmp_path):
    def files(folder):
        # Models and the ledger's lists are named for their content and their time.
        paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
        return {path.parts[:2] if path.parts[0] == "ledger" else path.parts[::2] for path in paths}

    build(tmp_path / "new")
    assert files(tmp_path / "new") == files(FIXTURES / f"format-{FORMAT_VERSION}")


if __name__ == "__main__":
    build(FIXTURES / f"format-{FORMAT_VERSION}")
