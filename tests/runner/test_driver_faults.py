"""Faults that hit the driver: an error in its learner, and its death while a worker is stuck."""

import sys

import pytest

from harness.search.replay import Recording
from harness.trials.runs import run_job
from tests.mutants.trainers import with_trainer

IN_THE_LEARNER = {"algorithm": "appo", "faults": {"plan": [{"kind": "raise", "at": "learner", "n": 2}]}}
ORPHAN = {"faults": {"plan": [{"kind": "orphan", "worker": 1, "n": 5}]}}
SCRIPT = """
import gymnasium
if __name__ == "__main__":
    envs = gymnasium.vector.{vector}([lambda: gymnasium.make("CartPole-v1")])
    envs.reset()
    while True:
        envs.step([0])
"""


@with_trainer
class Deaf:
    def _thread_died(self, name, cause):
        pass


@pytest.mark.needs_torch
def test_an_error_in_the_learner_must_reach_the_caller(run, tmp_path):
    keys = IN_THE_LEARNER | {"expect": {"outcome": "fails_fast"}, "budget": {"fail_seconds": 3}}
    sound = run(**keys)
    assert sound.verdict == "pass", sound.reason
    assert "simulated crash in the learner, during update 2" in sound.check("fails_fast").reason
    again = run_job(Recording(sound.run_dir).exact_job(), tmp_path)
    assert (again.verdict, again.faults_fired) == ("pass", {"raise": 1})
    swallowed = run(target=f"{__name__}:Deaf", **keys)
    assert swallowed.reason.startswith("fails_fast: timed out: no error came")


@pytest.mark.parametrize(("vector", "verdict"), [("AsyncVectorEnv", "fail"), ("SyncVectorEnv", "pass")])
def test_a_script_is_judged_by_what_outlives_it(run, write, vector, verdict):
    command = [sys.executable, str(write("train.py", SCRIPT.format(vector=vector)))]
    # Under a shell that stays, it is still the script that must be killed.
    shell = [] if sys.platform == "win32" else ["sh", "-c", '"$@"; true', "sh"]
    result = run({"command": shell + command, **ORPHAN})
    judged = {check.name: check.verdict for check in result.checks if check.verdict != "not_applicable"}
    assert judged == {"faults_fired": "pass", "no_leaked_process": verdict}
