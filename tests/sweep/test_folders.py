"""A folder's runs are tied to the code that made them."""

import os
import shutil
from pathlib import Path

import pytest

from harness.scenario.loading import load
from harness.scenario.model import ScenarioError
from harness.sweep.folder import open_folder, units
from harness.sweep.results import complete, judge_sweep
from harness.sweep.sources import Sources, sources_of

STORED_RUN = Path(__file__).parents[1] / "released/0.1.0/pass-0"


@pytest.fixture
def sweep(write, tmp_path, monkeypatch):
    """Opens the same folder each time. A stored run stands in for a new one, and `meanwhile` happens during it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(write("library/installed.py", "1").parent)
    for name in ("train.py", "agent/loss.py", "conf/ppo.yaml", "flags.txt", "metrics.json", "notes.md", "b.json"):
        write(f"project/{name}", "1")
    write("project/env/pyvenv.cfg", "")
    write("project/env/module.py", "1")
    write("project/s.scenario.yaml", {"command": ["python", "train.py", "--flags=flags.txt"]})
    (tmp_path / "project/out").mkdir()
    monkeypatch.chdir(tmp_path / "project")

    def sweep(meanwhile=lambda: None, commit=None, runs=0):
        def execute(missing, scratch):
            for unit in missing:
                meanwhile()
                yield unit, shutil.copytree(STORED_RUN, scratch / "run")

        jobs = load("s.scenario.yaml")
        with open_folder(Path("out"), sources_of(jobs, [Path("out"), Path("b.json")]), commit) as folder:
            complete(folder, units(jobs, [], range(runs), False), execute, lambda *_: None)
            return folder

    return sweep


@pytest.mark.parametrize("name", ["train.py", "agent/loss.py", "conf/ppo.yaml", "flags.txt", "../library/installed.py"])
def test_a_change_is_refused_by_name_until_it_is_undone(sweep, name):
    sweep(runs=1)
    Path(name).write_text("2")
    with pytest.raises(ScenarioError, match=f"before .*{Path(name).name} changed"):
        sweep()
    Path(name).write_text("1")
    assert not sweep().edited


def test_what_cannot_have_changed_the_runs_is_no_obstacle(sweep):
    sweep(runs=1, meanwhile=lambda: Path("metrics.json").write_text("2"))
    for name in ("notes.md", "b.json", "env/module.py", "new.py", "metrics.json"):
        Path(name).write_text("3")
    os.utime("train.py", (1, 1))
    assert not sweep().edited


def test_a_folder_with_no_run_yet_takes_any_code(sweep):
    sweep()
    Path("train.py").write_text("2")
    assert not sweep(runs=1).edited


def test_an_edit_in_mid_sweep_is_inconclusive_and_spoils_the_folder(sweep):
    folder = sweep(runs=1, meanwhile=lambda: Path("train.py").write_text("22"))
    [finding] = judge_sweep([], None, 0.05, edited=folder.edited).findings
    assert (finding.verdict, "train.py changed while" in finding.reason) == ("inconclusive", True)
    Path("train.py").write_text("1")
    with pytest.raises(ScenarioError, match=r"train\.py changed"):
        sweep()


def test_a_baseline_of_another_commit_is_refused(sweep):
    sweep(runs=1, commit="abc")
    sweep()
    with pytest.raises(ScenarioError, match="of commit abc"):
        sweep(commit="def")


def test_an_upgrade_is_a_change():
    installed = sources_of([], [])
    assert installed.changed() is None
    assert any(package.startswith("numpy-") for package in installed.packages)
    assert Sources({}, {}, ["numpy-1.0"]).changed() == "the package numpy-1.0"
