import pytest

from benchmarks import weeks
from config.errors import SettingsError
from jobs.commands.rehearsal import Rehearsal
from jobs.commands.simulate import START
from pipeline.simulation.world import World

QUICK = '[calling]\ncontrol_share = 0.2\n[model]\nchurn = "logistic"\nbill = "linear"\n'


def test_a_world_is_quiet_while_stable_and_flags_and_learns_a_change(tmp_path):
    shared = Rehearsal.begin(tmp_path / "shared", World(8000, 0, START, 0.35), QUICK)
    for _ in range(weeks.CHANGE):
        shared.next_week()
    shift = weeks.live_shift(weeks.fork(shared, "shift"), shared.world.true_risks(), 22)
    assert shift.flagged_after <= 4
    assert shift.promoted_after <= 10
    assert shift.recovered > 0.6

    stable = weeks.live_stable(shared, 16)
    assert (stable.alarms, stable.promotions, stable.breaches, stable.covered) == (0, 0, 0, True)
    assert stable.errors == pytest.approx([0] * 3, abs=0.02)


def test_simulate_names_a_broken_column_and_says_where_the_report_is(callsheet, tmp_path):
    said = callsheet("simulate", "try", "--scenario", "broken-column", "--customers", 600, "--weeks", 3, cwd=tmp_path)
    assert ["input_drift (data_gb)" in line for line in said.stdout.splitlines() if line.startswith("2027-W")] == [
        False,
        True,
        True,
    ]
    assert "2027-W03/report." in said.stdout
    assert (tmp_path / "try/runs/2027-W03/drift.html").exists()


def test_a_rehearsal_replaces_only_its_own_unedited_workspace(callsheet, tmp_path):
    world = World(500, 0, START, 0.35)
    Rehearsal.begin(tmp_path / "own", world).export()
    Rehearsal.begin(tmp_path / "own", world)
    assert not list((tmp_path / "own/snapshots").iterdir())

    with (tmp_path / "own/callsheet.toml").open("a") as settings:
        settings.write("[calling]\ncapacity = 5\n")
    with pytest.raises(SettingsError, match="settings were edited"):
        Rehearsal.begin(tmp_path / "own", world)
    assert "not a simulation's" in callsheet("simulate", ".", "--customers", 500, cwd=tmp_path, status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["own"]
