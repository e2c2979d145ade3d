"""The forms in which a reward function may give its rewards, and the names by which a scenario may know it."""

import json
import math
from collections import namedtuple

import numpy as np
import pytest

import harness
from faulty_envs.probes.taps.rewards import results
from harness.scenario.loading import load_one
from tests.language import cases

Graded = namedtuple("Graded", "reward details")


@pytest.mark.parametrize(
    ("result", "rewards", "written"),
    [
        (True, [1], 0.5),
        ([1, None], [1, None], [0.5, 0.25]),
        ([[1], [2]], [1, 2], [[0.5], [0.25]]),
        ((3, {"length": 9}), [3], (0.5, {"length": 9})),
        (Graded([1, 2], "why"), [1, 2], Graded([0.5, 0.25], "why")),
        ({"answer": "four", "score": 2.0, "length": 4}, [2], {"answer": "four", "score": 0.5, "length": 4}),
        ("no number", [], "no number"),
    ],
)
def test_rewards_are_read_and_written_in_their_own_form(result, rewards, written):
    assert results.read(result) == rewards
    again = results.write(result, [0.5, 0.25][: len(rewards)])
    assert (again, type(again)) == (written, type(written))


def test_an_array_of_whole_numbers_takes_any_reward():
    own = np.array([[1, 0]])
    written = results.write(own, [0.5, None])
    assert (written.shape, written[0, 0], math.isnan(written[0, 1]), own.tolist()) == ((1, 2), 0.5, True, [[1, 0]])


TASKS = """
def plain(text):
    return len(text)

TABLE = {"plain": plain}

class Task:
    @staticmethod
    def static(text):
        return 5

    def __call__(self, text):
        return self.worth

task = Task()
task.worth = 6
"""
CALLS_THEM_ALL = """
from tasks import TABLE, Task, task

for _ in range(3):
    TABLE["plain"]("four"), Task().static("four"), task("four")
"""


@pytest.mark.parametrize(("reward", "mean"), [("tasks:plain", 4), ("tasks.py:Task.static", 5), ("tasks:task", 6)])
def test_a_function_is_watched_wherever_the_script_has_put_it(tmp_path, write, reward, mean):
    write("tasks.py", TASKS)
    write("train.py", CALLS_THEM_ALL)
    scenario = write("case.scenario.yaml", json.dumps({"command": cases.command("train.py"), "reward": reward}))
    result = harness.run(scenario, out=tmp_path / "out")
    assert (result.env_steps, result.eval_return) == (3, mean)


@pytest.mark.parametrize("reward", ["score", "", "train:", "a b:score", "src/train.py:score"])
def test_a_name_of_another_form_is_refused(reward):
    with pytest.raises(harness.ScenarioError, match=r"scenario: reward: .* is not MODULE:FUNCTION"):
        load_one({"command": ["python", "train.py"], "reward": reward})
