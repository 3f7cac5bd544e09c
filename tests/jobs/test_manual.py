"""The tutorial's commands, run from an installed wheel outside the checkout."""

import json
import os
import re
import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path

import polars as pl
import pytest

ROOT = Path(__file__).parents[2]
README = (ROOT / "README.md").read_text()
TUTORIAL = (ROOT / "docs" / "tutorial.md").read_text()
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


def add_settings(file, block):
    """As a reader would: under the table's heading where the file has one, and otherwise at the end."""
    heading, text = block.split("\n")[0], file.read_text()
    file.write_text(text.replace(f"\n{heading}\n", f"\n{block}") if f"\n{heading}\n" in text else f"{text}\n{block}")


def keep_a_sixth(demo):
    """The steps after the demo are the same for fewer customers, and far quicker."""
    kept = pl.read_csv(demo / "subscriptions.csv", infer_schema=False)["customer_id"].unique().sort()[::6]
    for file in demo.glob("*.csv"):
        pl.read_csv(file, infer_schema=False).filter(pl.col("customer_id").is_in(kept.implode())).write_csv(file)


def test_the_tutorial_leads_from_the_demos_exports_to_a_mailed_report(tmp_path, post):
    post.start()
    path = f"{install_wheel(tmp_path / 'installed')}:{os.environ['PATH']}"
    environment, folder, said = os.environ | {"PATH": path, "PYTHONPATH": ""}, tmp_path, {}
    for language, block in re.findall(r"```(\w+)\n(.*?)```", TUTORIAL, re.DOTALL):
        if language == "toml":
            server = f'"127.0.0.1"\nport = {post.port}\nca_file = "{post.ca_file}"'
            add_settings(folder / "callsheet.toml", block.replace('"smtp.example.com"', server))
            continue
        for command in map(shlex.split, block.splitlines()):
            if command[0] == "cd":
                folder /= command[1]
                continue
            done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
            assert done.returncode == 0 and "Traceback" not in done.stderr, (command, done.stderr)
            said[command[1]] = done.stdout
            if command[1] == "demo":
                keep_a_sixth(folder / "demo")

    latest = max(tmp_path.glob("demo/runs/*"))
    figures = json.loads((latest / "summary.json").read_text())
    assert str(latest / "report.pdf") in said["demo"]
    assert (figures["auc"]["state"], figures["alerts"]) == ("ok", [])
    assert figures["campaign"]["low"] < figures["campaign"]["save_rate"] < figures["campaign"]["high"]
    assert figures["list"]["expected_saves"] < figures["list"]["leavers_reached"] < figures["list"]["calls"]
    assert str(next(folder.glob("backtests/*/report.pdf"))) in said["backtest"]
    attached = {
        name: [part.get_filename() for mail in post.to(name) for part in mail.iter_attachments()]
        for name in ("lead", "calls")
    }
    assert attached == {"lead": ["report.pdf"], "calls": ["calling_list.xlsx"]}
    assert not post.to("oncall")


def test_the_readme_begins_as_the_tutorial_does():
    [init] = re.findall(r"^callsheet init .*", README, re.MULTILINE)
    assert init in TUTORIAL


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_page(page):
    links = re.findall(r'(?:\]\(|src=")([^#)":]+)[#)"]', page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
