import os
import subprocess
import sys
import time

import psutil
import pytest

from harness.runner import folders
from harness.system.processes import alive
from tests.waiting import wait_until

FOR_EVER = {"algorithm": "none", "workers": 1, "budget": {"env_steps": 10**9}}


@pytest.mark.parametrize("end", ["terminate", "kill"])
def test_a_run_whose_owner_was_ended_is_pruned_but_not_before(tmp_path, write, monkeypatch, end):
    monkeypatch.setattr(folders, "KEEP_OTHERS", 1)
    runs = tmp_path / "runs"

    def two_more_runs():
        for _ in range(2):
            folders.mark_disposable(folders.new_folder(runs, "newer"), passed=False)
            time.sleep(0.02)  # file times are coarse
            folders.prune(runs)
            time.sleep(0.02)

    with subprocess.Popen([sys.executable, "-m", "harness", "run", write("s.yaml", FOR_EVER)], cwd=tmp_path) as owner:
        try:
            wait_until(lambda: list(runs.glob("s-0/lives/1")))
            two_more_runs()
            assert (runs / "s-0/run.json").exists()
            children = psutil.Process(owner.pid).children(recursive=True)
        finally:
            getattr(owner, end)()
    wait_until(lambda: not any(map(alive, children)))
    two_more_runs()
    assert not (runs / "s-0").exists()


def test_an_abandoned_run_that_someone_added_to_is_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "KEEP_OTHERS", 1)
    runs = [folders.new_folder(tmp_path, "run") for _ in range(2)]
    mark = (
        "import sys, pathlib, harness.runner.folders as f; [f.mark_unfinished(pathlib.Path(p)) for p in sys.argv[1:]]"
    )
    subprocess.run([sys.executable, "-c", mark, *runs], check=True, timeout=100)
    for run in runs:
        os.utime(run / "inventory.json", (0, 0))
    (runs[0] / "notes.txt").write_text("keep")
    folders.prune(tmp_path)
    folders.mark_disposable(newest := folders.new_folder(tmp_path, "run"), passed=False)
    os.utime(newest / "inventory.json", (2**31 - 1, 2**31 - 1))
    folders.prune(tmp_path)
    assert [run.exists() for run in runs] == [True, False]
