"""The README's commands, run from an installed wheel outside the checkout."""

import json
import os
import re
import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text()
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def install_wheel(folder):
    """Its dependencies come from this environment, but not the checkout itself, which a .pth file adds."""
    quietly = {"check": True, "capture_output": True}
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, **quietly)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "venv"], **quietly)
    install = [sys.executable, "-m", "uv", "pip", "install", "--no-deps", "--offline", "--python", folder / "venv"]
    subprocess.run([*install, *folder.glob("*.whl")], **quietly)
    [packages] = folder.glob("venv/lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "venv" / "bin"


def test_the_demo_and_then_each_command_of_the_readme_work(tmp_path):
    environment = os.environ | {"PATH": f"{install_wheel(tmp_path / 'installed')}:{os.environ['PATH']}"}
    commands = ["callsheet demo", *re.findall(r"^callsheet .*", README, re.MULTILINE)]
    said = []
    for command in commands:
        done = subprocess.run(
            shlex.split(command, comments=True), cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert (done.returncode, done.stderr) == (0, ""), command
        said.append(done.stdout)

    latest = max(tmp_path.glob("demo/runs/*"))
    figures = json.loads((latest / "summary.json").read_text())
    assert str(latest / "report.pdf") in said[0]
    assert figures["auc"]["state"] == "ok"
    assert figures["campaign"]["low"] < figures["campaign"]["save_rate"] < figures["campaign"]["high"]
    assert figures["list"]["expected_saves"] < figures["list"]["leavers_reached"] < figures["list"]["calls"]
    assert len(list(tmp_path.glob("mine/runs/*/report.pdf"))) == 1


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_page(page):
    links = re.findall(r'(?:\]\(|src=")([^#)":]+)[#)"]', page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
