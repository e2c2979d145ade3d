"""A script cannot tell that the probes are there."""

import subprocess
import sys
from pathlib import Path

import pytest

import faulty_envs
from harness.history.probe_events import ScriptBegan
from tests.scripts.conftest import events, printed

LOOKING = """
import copy, inspect, pickle, sys
import gymnasium as gym

def layers(env):
    while True:
        yield type(env).__module__, type(env).__qualname__, sorted(vars(env)), str(inspect.signature(env.step))
        if not isinstance(env, gym.Wrapper):
            return
        env = env.env

if __name__ == "__main__":
    for env in [*map(gym.make, ["CartPole-v1", gym.spec("CartPole-v1"), "CartPole", "gymnasium:CartPole-v1"])]:
        print(env.reset(seed=1)[0], env.step(0)[:4], env, env.spec, env._max_episode_steps, list(layers(env)))
        for other in copy.deepcopy(env), pickle.loads(pickle.dumps(env)):
            print(other.step(1)[:4])
    for mode in "sync", "async":
        envs = gym.make_vec("CartPole-v1", 2, mode)
        print(type(envs), envs.reset(seed=1)[0], envs.call("spec"))
        envs.close()
    envs = gym.make_vec("CartPole-v1", 2)
    print(type(envs), envs.reset(seed=1)[0], sorted(vars(envs)))
    print({"msgspec", "psutil", "torch"} & set(sys.modules), sys.excepthook is sys.__excepthook__)
"""
SENDS_ITS_OWN_ENV = """
import gymnasium as gym
from numpy.random import uniform

class Own(gym.Env):
    observation_space, action_space = gym.spaces.Box(0, 1, (1,), float), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return uniform(size=1), {}

    def step(self, action):
        return uniform(size=1), 1.0, False, False, {}

if __name__ == "__main__":
    envs = gym.vector.AsyncVectorEnv([Own], context="spawn")
    envs.reset()
    for _ in range(5):
        envs.step([0])
    envs.close()
"""
SENDS_ITS_OWN_REWARD = """
import subprocess, sys, cloudpickle

def score(answer):
    return len(answer)

worker = "import pickle, sys; tasks = pickle.load(sys.stdin.buffer); [pickle.loads(task)('four') for task in tasks]"
subprocess.run([sys.executable, "-c", worker], input=cloudpickle.dumps([cloudpickle.dumps(score)] * 5), check=True)
"""
LEARNERS = Path(__file__).parent / "learners"


def bare(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout


@pytest.mark.parametrize("site", ["step", "init"])
def test_envs_look_the_same(run, write, site):
    command = [sys.executable, "-W", "ignore", str(write("project/train.py", LOOKING))]
    result = run({"command": command, "faults": {"plan": [{"kind": "stall", "at": site, "seconds": 0}]}})
    assert result.faults_fired["stall"] >= 4
    assert printed(result) == bare(*command)


@pytest.mark.parametrize(
    ("text", "keys"),
    [(SENDS_ITS_OWN_ENV, {}), (SENDS_ITS_OWN_REWARD, {"reward": "train:score"})],
    ids=["env", "reward"],
)
def test_what_cloudpickle_copies_to_a_worker_is_watched_there(run, write, text, keys):
    command = [sys.executable, str(write("project/train.py", text))]
    result = run({"command": command, "faults": {"plan": [{"kind": "stall", "n": 4, "seconds": 0}]}, **keys})
    assert (result.verdict, result.faults_fired, result.env_steps) == ("pass", {"stall": 1}, 5), result.reason


@pytest.mark.needs_torch
@pytest.mark.parametrize("learner", ["single_file", "sb3", pytest.param("with_torchrl", marks=pytest.mark.nightly)])
def test_a_seeded_script_ends_on_the_same_weights(run, learner):
    command = [sys.executable, "-W", "ignore", str(LEARNERS / f"{learner}.py")]
    result = run({"command": command, "faults": {"plan": [{"kind": "raise", "n": 10**9}]}})
    assert result.check("finite_weights").verdict == "pass"
    assert result.env_steps > 900
    assert digests(printed(result)) == digests(bare(*command)) != []


def digests(output):
    return [line for line in output.splitlines() if line.startswith("weights ")]


def test_the_probes_attach_once_where_they_lie_inside_the_project(run, monkeypatch):
    monkeypatch.chdir(Path(faulty_envs.__file__).parents[1])
    assert len(events(run({"command": [sys.executable, "-c", "pass"]}), ScriptBegan)) == 1
