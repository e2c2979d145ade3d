"""Faults and returns on envs that step many rows at once."""

from textwrap import dedent

import pytest

from harness.history import events as ev
from harness.history.probe_events import EnvSeen
from tests.scripts.conftest import events, printed

# Row r is paid r a step, and its episodes last r + 2 steps. It writes into the same arrays at every step.
STAIRS = """
import sys
import gymnasium, numpy as np

class Stairs(gymnasium.Env):
    def __init__(self, rows, declared=True):
        self.pay, self.age, self.ended = np.arange(rows, dtype="f"), np.zeros(rows), np.zeros(rows, bool)
        if declared:
            self.num_envs = rows

    def reset(self, seed=None, options=None):
        self.age[options["env_idx"] if options else slice(None)] = 0
        return {"age": self.age}, {}

    def step(self, actions):
        self.age += 1
        self.ended[:] = self.age == self.pay + 2
        self.age[self.ended] = 0
        return {"age": self.age}, self.pay, self.ended, self.ended & False, {}
"""


@pytest.fixture
def stairs(run, write):
    def stairs(body, *plan, **keys):
        file = write("train.py", STAIRS + dedent(body))
        return run({"command": ["python", file], "faults": {"plan": plan}, **keys})

    return stairs


@pytest.mark.parametrize("declared", [True, False])
def test_each_row_has_its_own_episodes(stairs, declared):
    result = stairs(f"env = Stairs(3, {declared})\nenv.reset()\nfor _ in range(36): env.step(0)")
    assert (result.verdict, result.env_steps) == ("pass", 108)
    episodes = [(episode.returns[0], episode.length) for episode in events(result, ev.Episode)]
    assert sorted(episodes) == [(0, 2)] * 18 + [(3, 3)] * 12 + [(8, 4)] * 9


def test_a_reset_of_some_rows_cuts_only_their_episodes(stairs):
    body = """
    env = Stairs(9)
    env.reset()
    env.step(0)
    env.reset(options={"env_idx": np.array([7])})
    """
    assert [(episode.returns, episode.cut) for episode in events(stairs(body), ev.Episode)] == [([7], True)]


def test_thousands_of_rows_are_all_counted_and_their_episodes_sampled(stairs):
    result = stairs("env = Stairs(4096)\nenv.pay %= 2\nenv.reset()\nfor _ in range(640): env.step(0)")
    returns = [episode.returns[0] for episode in events(result, ev.Episode)]
    assert result.env_steps == 4096 * 640
    assert 640 < len(returns) <= 2 * 641
    assert sum(returns) / len(returns) == pytest.approx(3 * 2 / 5, abs=0.13)  # two of five episodes are paid 3


def test_a_fault_hits_its_own_row_at_its_own_step(stairs):
    body = """
    env = Stairs(300)
    env.reset()
    for step in range(1, 50):
        observations, rewards, *_ = env.step(0)
        for name, values in ("observation", observations["age"]), ("reward", rewards):
            for row in np.flatnonzero(np.isnan(values)):
                print(name, step, row)
    """
    plan = {"kind": "nan_reward", "worker": 3, "n": 7}, {"kind": "nan_obs", "worker": 256, "n": 40}
    assert printed(stairs(body, *plan, twin=False)).splitlines() == ["reward 7 2", "observation 40 255"]


@pytest.mark.parametrize(("then", "verdict"), [("env = Stairs(5); env.reset()", "pass"), ("break", "fail")])
def test_a_crash_takes_the_whole_batch_once(stairs, then, verdict):
    body = f"""
    env = Stairs(5)
    env.reset()
    for _ in range(100):
        try:
            env.step(0)
        except Exception:
            {then}
    """
    result = stairs(body, {"kind": "raise", "n": 30})
    assert (result.check("recovers").verdict, result.faults_fired) == (verdict, {"raise": 1})
    assert {born.worker for born in events(result, ev.Born)} == {1, 2, 3, 4, 5}


@pytest.mark.needs_torch
def test_a_learner_that_takes_in_one_rows_nan_is_caught(batch):
    result = batch("ppo.py --rounds 3", {"kind": "nan_reward", "worker": 9, "n": 30}, twin=False)
    assert result.check("finite_weights").verdict == "fail"


@pytest.mark.needs_torch
def test_a_batch_of_tensors_learns_as_it_does_bare(batch):
    result = batch("ppo.py", {"kind": "stall", "n": 5, "seconds": 0}, expect={"min_return": -15}, twin=False)
    assert (result.check("learns").verdict, result.env_steps) == ("pass", 30 * 24 * 16)


@pytest.mark.nightly
@pytest.mark.parametrize(("library", "steps"), [("rsl_rl", 24), ("torchrl", 64)])
def test_other_libraries_batches_are_scored_and_hit(batch, library, steps):
    pytest.importorskip(library)
    sound = batch(f"with_{library}.py 16 3")
    assert (sound.verdict, sound.env_steps) == ("pass", 16 * 3 * steps)
    assert [(seen.interface, seen.rows) for seen in events(sound, EnvSeen)] == [(library, 16)]
    assert -80 < sound.eval_return < 0
    crashed = batch(f"with_{library}.py 16 3", {"kind": "raise", "n": 30}, expect={"outcome": "fails_fast"})
    assert crashed.verdict == "pass", crashed.reason
    poisoned = batch(f"with_{library}.py 16 3", {"kind": "nan_reward", "worker": 2, "n": 30}, twin=False)
    # rsl_rl looks for NaNs, and raises before it learns from one.
    assert poisoned.check("finite_weights").verdict == {"rsl_rl": "pass", "torchrl": "fail"}[library]


@pytest.mark.needs_torch
def test_a_device_is_waited_for_only_now_and_then(stairs):
    """Acted out: these tensors tell of each call that would wait for a GPU."""
    body = """
    import torch

    class OnDevice(torch.Tensor):
        @classmethod
        def __torch_function__(cls, function, types, arguments=(), keywords=None):
            if function.__name__.strip("_") in ("to", "cpu", "item", "tolist", "numpy", "nonzero", "float", "bool"):
                waits.add(step)
            return super().__torch_function__(function, types, arguments, keywords)

    class Far(Stairs):
        def step(self, actions):
            observations, *rest, info = super().step(actions)
            return *(torch.tensor(each).as_subclass(OnDevice) for each in (observations["age"], *rest)), info

    env, waits = Far(4096), set()
    env.reset()
    for step in range(1, 101):
        env.step(torch.zeros(4096).as_subclass(OnDevice))
    print(sorted(waits))
    """
    assert printed(stairs(body, {"kind": "raise", "n": 10**9})).strip() == "[31, 63, 95]"


@pytest.mark.nightly
def test_an_env_that_keeps_no_state_takes_its_rows_from_its_data(stairs):
    pytest.importorskip("torchrl")
    body = """
    from torchrl.envs import PendulumEnv

    env = PendulumEnv()
    env.rollout(5)
    env.rollout(20, auto_reset=False, tensordict=env.reset(env.gen_params(batch_size=[32])))
    """
    result = stairs(body, {"kind": "stall", "seconds": 0, "n": 15}, twin=False)
    assert (result.env_steps, result.faults_fired) == (5 + 20 * 32, {"stall": 1})
