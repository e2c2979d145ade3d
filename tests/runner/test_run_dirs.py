import os
import shutil

import gymnasium
import pytest

import harness
from harness.history.run_dir import RunDirError
from harness.runner import folders
from harness.trials.result import judge

CRASH = {"faults": {"plan": [{"kind": "exit", "worker": 1, "n": 9}]}}


def test_a_copied_run_gets_the_same_verdict_even_with_torn_journals(run, tmp_path):
    result = run(**CRASH)
    copy = shutil.copytree(result.run_dir, tmp_path / "copy")
    for journal in (copy / "journal").iterdir():
        with journal.open("ab") as file:
            file.write(b'{"event":"fau')
    assert judge(copy).checks == result.checks
    assert result.verdict == "pass"


def test_a_newer_format_is_refused(write, tmp_path):
    write("run.json", {"format": 4})
    with pytest.raises(RunDirError, match="not 4"):
        judge(tmp_path)


def test_what_the_caller_registered_reaches_the_workers(run):
    harness.register_env("a-closure", lambda: gymnasium.make("MountainCar-v0"))
    assert run(env="a-closure", **CRASH).verdict == "pass"


def test_runs_in_one_process_do_not_share_the_users_modules(run, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("changing.py", "import gymnasium\ndef make(): return gymnasium.make('CartPole-v1')")
    assert run(env="changing:make", **CRASH).verdict == "pass"
    write("changing.py", "raise ValueError('the second version')")
    with pytest.raises(harness.ScenarioError, match="the second version"):
        run(env="changing:make", **CRASH)


def test_pruning_takes_only_old_runs_that_nobody_touched(tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "KEEP_PASSED", 1)
    (tmp_path / "mine").mkdir()
    runs = [folders.new_folder(tmp_path, "run") for _ in range(5)]
    for age, run in enumerate(runs):
        (run / "run.json").write_text("{}")
        folders.mark_disposable(run, passed=run is not runs[0])
        os.utime(run / "inventory.json", (age, age))
    (runs[1] / "notes.txt").write_text("keep")
    runs[2].rename(tmp_path / "renamed")
    folders.prune(tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mine", "renamed", "run", "run.2", "run.5"]
