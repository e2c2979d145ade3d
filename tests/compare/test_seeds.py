"""Does a run repeat, and if not, which source of chance is named?"""

import pytest

import harness
from tests.compare.cases import edited

pytestmark = pytest.mark.needs_torch

SEEDED = """
import os, random, time
import gymnasium, numpy as np, torch
torch.manual_seed(1)
random.seed(1)
np.random.seed(1)
generator = np.random.default_rng(1)
print("run", np.random.default_rng().integers(1000), time.time())
env = gymnasium.make("CartPole-v1")
env.action_space.seed(1)
network = torch.nn.Linear(4, 1)
optimizer = torch.optim.SGD(network.parameters(), 0.1)
scales = dict(zip(sorted({"a", "b", "c", "d", "e", "f"}), range(6)))
observation, _ = env.reset(seed=1)
for _ in range(6):
    observation = env.step(env.action_space.sample())[0]
    goal = random.random() + np.random.rand() + generator.random() + scales["a"] + 10 * scales["b"] + 0
    optimizer.zero_grad()
    (network(torch.tensor(observation)) - goal).square().backward()
    optimizer.step()
"""
NIGHTLY = pytest.mark.nightly


@pytest.fixture
def repeat(write, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)

    def repeat(*edits):
        write("project/train.py", edited(SEEDED, edits))
        scenario = write("project/s.yaml", {"trial": "compare", "command": ["python", "train.py"]})
        return harness.run(scenario, out=tmp_path / "out")

    return repeat


@NIGHTLY
def test_a_seeded_script_repeats_though_it_names_its_runs_at_random(repeat):
    result = repeat()
    assert (result.verdict, result.closeness, result.difference) == ("pass", "identical", None)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (("env.action_space.seed(1)", ""), "nobody seeded the Discrete space that is sampled at train.py:16"),
        *(
            pytest.param(edit, cause, marks=NIGHTLY)
            for edit, cause in [
                (("reset(seed=1)", "reset()"), "nobody seeded the env CartPoleEnv, first used at train.py:14"),
                (("default_rng(1)", "default_rng()"), "nobody seeded the generator that is made at train.py:7"),
                (("torch.manual_seed(1)", ""), "nobody seeded the global generator of torch"),
                (("\nrandom.seed(1)", "\n"), "nobody seeded the global generator of random"),
                (("np.random.seed(1)", ""), "nobody seeded the global generator of numpy.random"),
                (("sorted(", "list("), "nobody seeded Python's hashes, which order a set of strings"),
                (("+ 0\n", "+ os.urandom(1)[0]\n"), "no generator is the cause"),
                (("manual_seed(1)", "manual_seed(int(time.time()))"), "no generator is the cause"),
            ]
        ),
    ],
)
def test_the_one_source_that_matters_is_named(repeat, edit, cause):
    result = repeat(edit)
    assert (result.verdict, result.closeness) == ("fail", "different")
    assert result.reason == f"run_repeats: two runs differ: {cause}"
