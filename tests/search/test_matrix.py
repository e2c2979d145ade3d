import sys

import pytest


@pytest.mark.needs_torch
def test_targets_stand_side_by_side_and_each_cell_has_its_file(cli, tmp_path):
    targets = "gymnasium,tests.mutants.trainers:CauseHidden"
    cells = cli("matrix", "--target", targets, "--only", "unpicklable at step", "--json", status=1).lines
    assert {cell["target"][-6:]: cell["outcome"] for cell in cells} == {"nasium": "hangs", "Hidden": "fails fast"}

    rows = ["--only", "kill at idle", "--only", "nan_reward"]
    cells = cli("matrix", "--target", "gymnasium", *rows, "--out", "out", "--json", status=1).lines
    by_outcome = {cell["outcome"]: cell for cell in cells}
    assert set(by_outcome) == {"unclear error", "silent"}
    assert "silent" in cli("run", by_outcome["silent"]["scenario_file"], status=1).stdout
    assert (tmp_path / "out/junit.xml").read_text().count("<failure") == 2


def test_a_script_that_leaks_and_rows_that_do_not_apply(cli, write):
    script = """
import subprocess, sys, gymnasium
subprocess.Popen([sys.executable, "-c", "import time; time.sleep(99)"])
env = gymnasium.make("CartPole-v1")
for _ in range(30):
    env.reset(), env.step(0)
"""
    rows = ["--only", "stall at step", "--only", "kill idle", "--only", "saves"]
    cells = cli("matrix", *rows, "--json", "--", sys.executable, write("t.py", script), status=1).lines
    assert {c["row"]: c["outcome"] for c in cells} == {"stall at step": "leaks", "kill at idle": "n/a", "saves": "n/a"}


def test_an_unknown_row_or_target_is_bad_input(cli):
    assert "did you mean 'kill at step'" in cli("matrix", "--only", "kil at step", status=2).stderr
    assert "did you mean 'sb3'" in cli("matrix", "--target", "sb", status=2).stderr
