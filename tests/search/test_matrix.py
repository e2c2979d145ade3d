import sys

import pytest

from harness.trainer.actor_manager import ActorManager
from tests.mutants.trainers import with_manager


@with_manager
class LosesHeart(ActorManager):
    buried = frozenset()

    def _bury(self, actor):
        self.buried |= {actor.worker}
        if len(self.buried) == self._config.workers:
            raise RuntimeError("there is no env to sample from")
        return super()._bury(actor)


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


@pytest.mark.needs_torch
def test_a_stack_that_restarts_one_worker_must_restart_them_all(cli, write):
    base = write("s.yaml", {"algorithm": "none", "workers": 2, "budget": {"env_steps": 600}})
    rows = ["--only", "all workers", "--only", "tune", "--only", "new metrics"]
    cells = cli("matrix", base, "--target", f"{__name__}:LosesHeart", *rows, "--json", status=1).lines
    assert {cell["row"]: cell["outcome"] for cell in cells} == {
        "all APPO workers die": "gives up",
        "all workers die": "gives up",
        "held Tune state": "n/a",
        "new metrics": "passes",
    }


def test_an_unknown_row_or_target_is_bad_input(cli):
    assert "did you mean 'kill at step'" in cli("matrix", "--only", "kil at step", status=2).stderr
    assert "did you mean 'sb3'" in cli("matrix", "--target", "sb", status=2).stderr


@pytest.mark.nightly
@pytest.mark.parametrize(
    ("before", "after", "outcome", "status"), [(5, 0, "recovers", 0), (99, 0, "inconclusive", 3), (0, 99, "hangs", 1)]
)
def test_a_slow_start_is_no_hang(cli, write, before, after, outcome, status):
    script = f"""
import time
class Env:
    def reset(self): return 0, {{}}
    def step(self, action): return 0, 1.0, True, False, {{}}
time.sleep({before})
env = Env()
for _ in range(30):
    env.reset(), env.step(0)
time.sleep({after})
"""
    command = [sys.executable, write("t.py", script).name]
    base = write("s.yaml", {"command": command, "env": "t:Env", "budget": {"seconds": 4}})
    [cell] = cli("matrix", base, "--only", "stall at step", "--json", status=status).lines
    assert cell["outcome"] == outcome
