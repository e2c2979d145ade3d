"""The probes keep a script's score, on every kind of env."""

import gymnasium
import pytest

from harness.history import events as ev
from harness.sweep.from_run import record_of
from tests.scripts.conftest import events, printed

CORRIDOR = """
import numpy as np

class Corridor(gym.Env):
    observation_space, action_space = gym.spaces.Box(0, 99, (1,)), gym.spaces.Discrete(9)

    def reset(self, seed=None, options=None):
        self.place = 0
        return np.zeros(1, "f"), {}

    def step(self, action):
        self.place += 1
        return np.full(1, self.place, "f"), float(action), self.place == 10, False, {}

def episode(env, action):
    env.reset()
    while not env.step(action)[2]:
        pass
"""
AGENTS = """
import pettingzoo
from pettingzoo.utils import parallel_to_aec

class Together(pettingzoo.ParallelEnv):
    possible_agents, metadata, render_mode = ["a", "b"], {}, None

    def reset(self, seed=None, options=None):
        self.agents, self.turn = ["a", "b"], 0
        return {"a": [0.0], "b": [0.0]}, {"a": {}, "b": {}}

    def step(self, actions):
        self.turn += 1
        ended, cut = dict.fromkeys(actions, self.turn == 5), dict.fromkeys(actions, False)
        self.agents = [] if self.turn == 5 else self.agents
        return {"a": [0.0], "b": [0.0]}, {"a": 2.0, "b": 1.0}, ended, cut, {"a": {}, "b": {}}

class InTurn(pettingzoo.AECEnv):
    possible_agents = ["a", "b"]

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection, self.turn = ["a", "b"], "a", 0
        self.rewards, self._cumulative_rewards = {"a": 0, "b": 0}, {"a": 0, "b": 0}
        self.terminations, self.truncations = {"a": False, "b": False}, {"a": False, "b": False}
        self.infos = {"a": {}, "b": {}}

    def observe(self, agent):
        return [0.0]

    def step(self, action):
        agent = self.agent_selection
        if self.terminations[agent]:
            return self._was_dead_step(action)
        self.turn += 1
        self.rewards = {"a": 2.0 * (agent == "a"), "b": 1.0 * (agent == "b")}
        self._cumulative_rewards[agent] = 0
        self._accumulate_rewards()
        self.terminations = dict.fromkeys("ab", self.turn == 10)
        self.agent_selection = "b" if agent == "a" else "a"

def together(env):
    env.reset()
    while env.agents:
        print(env.step(dict.fromkeys(env.agents, 0))[1]["b"])

def in_turn(env):
    env.reset()
    for agent in env.agent_iter():
        _, reward, ended, _, _ = env.last()
        print(reward if agent == "b" else "")
        env.step(None if ended else 0)
"""


def test_the_return_is_that_of_the_last_episodes_before_any_scaling(script):
    body = """
env = gym.wrappers.TransformReward(Corridor(), lambda reward: reward / 100)
for action in [0, 0, 0, 3, 5]:
    episode(env, action)
"""
    result = script(CORRIDOR + body, expect={"min_return": 41, "eval_episodes": 2})
    assert (result.eval_return, result.env_steps) == (40, 50)
    assert result.reason.startswith("learns: missed the return of 41")


@pytest.mark.parametrize(("last", "verdict"), [(8, "pass"), (1, "fail")])
def test_a_return_that_collapses_has_not_stayed_learnt(script, last, verdict):
    body = f"env = Corridor()\nfor action in [0, 8, {last}, 8]: episode(env, action)"
    result = script(CORRIDOR + body, expect={"min_return": 70, "eval_episodes": 1, "checks": ["stays_learnt"]})
    assert (result.check("learns").verdict, result.check("stays_learnt").verdict) == ("pass", verdict)


@pytest.mark.parametrize("name", ["train:Corridor", "__main__:Corridor", "corridors:Corridor", "corridors:build"])
def test_an_env_is_named_by_its_class_or_function(script, write, name):
    write("project/corridors.py", "import gymnasium as gym\n" + CORRIDOR + "def build(): return Corridor()")
    source = "from corridors import *\n" if name.startswith("corridors") else CORRIDOR + "build = Corridor\n"
    body = source + "play(gym.make('CartPole-v1'))\nepisode(build(), 2)"
    result = script(body, {"kind": "stall", "seconds": 0}, env=name, twin=False)
    assert (result.faults_fired, result.env_steps, result.eval_return) == ({"stall": 1}, 10, 20)


@pytest.mark.parametrize("call", ["together(Together())", "in_turn(InTurn())", "in_turn(parallel_to_aec(Together()))"])
def test_each_agent_has_a_return_and_faults_of_its_own(script, call):
    result = script(AGENTS + call, {"kind": "nan_reward", "agent": 1, "n": 2}, num_agents=2, twin=False)
    assert [episode.returns for episode in events(result, ev.Episode)] == [[10, 5]]
    assert (result.eval_return, printed(result).count("nan")) == (5, 1)


@pytest.mark.skipif(gymnasium.__version__ < "1", reason="make_vec has native envs from Gymnasium 1.0")
def test_a_native_vector_env_is_scored_without_its_resetting_steps(script):
    body = """
    envs = gym.wrappers.vector.RecordEpisodeStatistics(gym.make_vec("CartPole-v1", 3))
    envs.reset(seed=0)
    for _ in range(60):
        info = envs.step(envs.action_space.sample())[4]
        if "episode" in info:
            print(*info["episode"]["r"][info["_episode"]])
    """
    result = script(body)
    assert [e.returns[0] for e in events(result, ev.Episode)] == list(map(float, printed(result).split())) != []


@pytest.mark.parametrize(
    "loop",
    [
        "play(gym.make('CartPole-v1'), 10**9)",
        "envs = gym.make_vec('CartPole-v1', 2, 'async'); envs.reset(); [envs.step([0, 0]) for _ in range(10**9)]",
    ],
)
def test_a_step_budget_stops_a_long_script(script, loop):
    result = script(f"if __name__ == '__main__': {loop}", budget={"env_steps": 500}, expect={"min_return": 5})
    assert result.verdict == "pass", result.reason
    assert result.env_steps == 500 if "play" in loop else result.env_steps >= 500


@pytest.mark.parametrize(("wasteful", "reason"), [(False, "5 resets for 5 episodes"), (True, "7 resets for 5")])
def test_the_reset_budget_points_at_each_idle_reset(script, wasteful, reason):
    body = f"""
env = Corridor()
if {wasteful}: env.reset()
for _ in range(5):
    episode(env, 0)
if {wasteful}: env.reset()
"""
    finding = script(CORRIDOR + body, expect={"reset_budget": 5}).check("reset_budget")
    assert finding.reason.startswith(reason)
    assert [line.split()[1] for line in finding.evidence if "train.py:" in line] == (["1", "7"] if wasteful else [])


def test_a_run_that_diverges_does_not_keep_its_earlier_return_in_a_sweep(script):
    body = """
        class Diverging(gym.Env):
            rewards = iter([1.0, 9.0, 9.0, float("nan")])
            def reset(self, **_): return 0, {}
            def step(self, action): return 0, next(self.rewards), True, False, {}
        play(Diverging(), 4)
    """
    result = script(body, twin=False, expect={"eval_episodes": 2})
    assert record_of(result.run_dir, twin=False).final_return == 1
