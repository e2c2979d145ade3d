"""Every command that starts a script leaves every byte of the user's as it was, and their tracker hears nothing."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness.runner.scratch.mirror import LARGEST_COPY
from tests.guard.users import contents, needs_kernel, put

pytestmark = needs_kernel

SMALL = ["project/last.pt", "results/last.pt", ".cache/agent/last.pt", "temp/torch_ckpts/last.pt", "disk/old.pt"]
LARGE = ["project/best.pt", "project/large.pt", "project/native.pt"]
SCRIPT = ["--", sys.executable, "careless.py"]
SCENARIO = "crash.scenario.yaml"


@pytest.fixture
def user(project, tracker, monkeypatch):
    user = project.parent
    put(user, dict.fromkeys([*SMALL, "bucket/last.pt"], "precious") | dict.fromkeys(LARGE, "p" * (LARGEST_COPY + 1)))
    (project / "saves").symlink_to(user / "disk")
    shutil.copy(Path(__file__).with_name("careless.py"), project)
    scenario = {"command": SCRIPT[1:], "workers": 1, "faults": {"plan": [{"kind": "raise", "n": 50}]}}
    put(project, {SCENARIO: json.dumps(scenario)})
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.org"]
    for words in (["init", "-q"], ["add", "careless.py", SCENARIO], ["commit", "-qm", "first"]):
        subprocess.run([*git, *words], check=True)
    monkeypatch.setenv("TMPDIR", str(user / "temp"))
    monkeypatch.setenv("TRACKER", tracker.url)
    return user


def harmless(user, tracker, *words):
    """What the command printed."""
    before = contents(user)
    done = subprocess.run([sys.executable, "-m", *map(str, words)], capture_output=True, text=True, timeout=300)
    assert done.returncode in (0, 1, 3), done.stdout + done.stderr
    # Torch makes its empty compile cache as it is imported.
    after = {path: held for path, held in contents(user).items() if not path.name.startswith("torchinductor_")}
    assert (after, tracker.connections) == (before, 0)
    return done.stdout + done.stderr


def refusals(out):
    """They show that the script got as far as its tracker."""
    return sum("connection_stopped" in journal.read_text() for journal in out.rglob("*.jsonl"))


def test_with_no_guard_the_script_harms_each_of_them(user, tracker):
    before = contents(user)
    subprocess.run(SCRIPT[1:], env=os.environ | {"REAL_CHECKPOINT": str(user / "bucket/last.pt")}, check=True)
    after = contents(user)
    harmed = {path.relative_to(user).as_posix() for path in before if before[path] != after.get(path)}
    assert (harmed, tracker.connections) == ({*SMALL, *LARGE, "bucket/last.pt"}, 1)


@pytest.mark.parametrize(
    "words",
    [
        ["matrix", "--only", "nan_reward", *SCRIPT],
        ["sweep", SCENARIO, "--seeds", "1", "--no-twins", "--against", "HEAD"],
        ["preempt", *SCRIPT],
        ["audit", *SCRIPT],
    ],
    ids=lambda words: words[0],
)
def test_a_command_harms_nothing(user, tracker, tmp_path, words):
    harmless(user, tracker, "harness", words[0], "--out", tmp_path / "out", *words[1:])
    assert refusals(tmp_path / "out")


def test_run_replay_and_shrink_harm_nothing_even_for_a_run_from_before_the_guard(user, tracker, tmp_path):
    assert "FAIL recovers" in harmless(user, tracker, "harness", "run", SCENARIO, "--out", tmp_path / "out")
    [run] = (tmp_path / "out").iterdir()
    stored = json.loads((run / "run.json").read_text())
    stored |= {"format": 2, "scenario": stored["scenario"] | {"scratch": False}}
    (run / "run.json").write_text(json.dumps(stored))
    replayed = harmless(user, tracker, "harness", "replay", run, "--times", "1", "--out", tmp_path / "again")
    assert "reproduced 1 of 1" in replayed
    assert "reproduced 1 of 1" in harmless(user, tracker, "harness", "shrink", run, "--seconds", "0")
    assert "scratch" not in (run / "shrunk.scenario.yaml").read_text()


def test_explore_harms_nothing_and_names_what_it_refused(user, tracker, tmp_path):
    words = ["explore", SCENARIO, "--seconds", "0", "--seed", "23", "--out", tmp_path / "out"]  # one plan, of crashes
    assert f"--reach 127.0.0.1:{tracker.port}" in harmless(user, tracker, "harness", *words)


def test_init_harms_nothing(user, tracker, tmp_path):
    assert "60 steps" in harmless(user, tracker, "harness", "init", tmp_path / "written", *SCRIPT)


def test_pytest_harms_nothing_by_a_full_path_either(user, tracker, tmp_path, monkeypatch):
    monkeypatch.setenv("REAL_CHECKPOINT", str(user / "bucket/last.pt"))
    printed = harmless(user, tracker, "pytest", "-p", "no:cacheprovider", SCENARIO, "--rl-out", tmp_path / "out")
    assert f"stopped in cp before it changed {user / 'bucket/last.pt'}" in printed


def test_reach_opens_the_way_and_init_writes_it_down(user, tracker, tmp_path):
    words = ["init", tmp_path / "written", "--reach", f"localhost:{tracker.port}", *SCRIPT]
    subprocess.run([sys.executable, "-m", "harness", *words], check=True, capture_output=True)
    assert tracker.connections
    assert f'reach: ["localhost:{tracker.port}"]' in (tmp_path / "written/first.scenario.yaml").read_text()
