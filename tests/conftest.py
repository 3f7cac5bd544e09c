import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

import tests.tuning  # noqa: F401
from pipeline.simulation import carrier
from tests.databases import mariadb_url, postgres_url  # noqa: F401

COMMAND = str(Path(sys.executable).with_name("callsheet"))
SETTINGS = """\
[data]
snapshots = "snapshots/*.csv"
history = "history.csv"

[columns]
id = "customer_id"
churned = "churned"
bill = "monthly_bill"
tenure = "tenure_months"
show = ["phone"]

[model]
churn = "logistic"
bill = "linear"
"""

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference():
    folder = os.environ.get("CALLSHEET_REFERENCE_DATA")
    if not folder:
        pytest.skip("CALLSHEET_REFERENCE_DATA is not set")
    return Path(folder)


@pytest.fixture
def deadline():
    """Fails a test that takes ten seconds of processor time, which other work on the machine does not use up."""
    before = signal.signal(signal.SIGPROF, lambda *_: pytest.fail("It took too long."))
    signal.setitimer(signal.ITIMER_PROF, 10)
    yield
    signal.setitimer(signal.ITIMER_PROF, 0)
    signal.signal(signal.SIGPROF, before)


@pytest.fixture(scope="session")
def callsheet():
    """Runs the real command in a folder, and checks its exit status and that it shows no traceback."""

    def run(*arguments, cwd, status=0, env=None):
        done = subprocess.run(
            [COMMAND, *map(str, arguments)], cwd=cwd, env=os.environ | (env or {}), capture_output=True, text=True
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def _trained(tmp_path_factory, callsheet):
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "trained"
    with FileLock(f"{folder}.lock"):
        if not (folder / "models" / "current.json").exists():
            (folder / "snapshots").mkdir(parents=True, exist_ok=True)
            carrier.history(1500, seed=1).write_csv(folder / "history.csv")
            carrier.snapshot(1000, seed=2).write_csv(folder / "snapshots" / "2027-01-04.csv")
            (folder / "callsheet.toml").write_text(SETTINGS)
            callsheet("train", "--as-of", "2027-01-04", cwd=folder)
    return folder


@pytest.fixture
def workspace(_trained, tmp_path):
    """A simulated carrier with a model, no week yet, and 1,000 customers in snapshots/2027-01-04.csv."""
    return shutil.copytree(_trained, tmp_path / "workspace")


def pytest_collection_modifyitems(items):
    """The tutorial takes longest, so it starts first and no core waits for it at the end."""
    items.sort(key=lambda item: "tutorial" not in item.name)
