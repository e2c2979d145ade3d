import math
import multiprocessing
from importlib.util import find_spec

import gymnasium
import pytest

import harness
from faulty_envs.errors import ConfigError
from harness import targets

needs_sb3 = pytest.mark.skipif(not find_spec("stable_baselines3"), reason="needs the extra sb3")
needs_autoreset_modes = pytest.mark.skipif(not hasattr(gymnasium.vector, "AutoresetMode"), reason="needs Gymnasium 1.1")
CLOSE_HANGS_AFTER_AN_ERROR = gymnasium.__version__.startswith("0.")  # in AsyncVectorEnv
CLOSING = {"env_steps": 1500, **({"close_seconds": 3} if CLOSE_HANGS_AFTER_AN_ERROR else {})}
FAILS_FAST = {"outcome": "fails_fast"}


def plan(kind, **keys):
    return {"plan": [{"kind": kind, "worker": 2, "n": 9, **keys}]}


class Guard(gymnasium.RewardWrapper):
    def reward(self, reward):
        if not math.isfinite(reward):
            raise ValueError("the reward is not finite")
        return reward


class Restarting(gymnasium.vector.SyncVectorEnv):
    def step(self, actions):
        try:
            return super().step(actions)
        except Exception:
            self.reset()
            return super().step(actions)


class Solo(harness.Target):
    def start(self):
        self.env, self.steps = harness.make_env(1), 0

    def train(self):
        self.env.reset()
        self.env.step(0)
        self.steps += 1
        return harness.Progress(self.steps)


@pytest.mark.parametrize(
    "options",
    [
        *({"start_method": method} for method in multiprocessing.get_all_start_methods()),
        {"vector": "sync"},
        pytest.param({"vector": "sync", "autoreset_mode": "same_step"}, marks=needs_autoreset_modes),
        pytest.param({"autoreset_mode": "disabled"}, marks=needs_autoreset_modes),
    ],
    ids=str,
)
def test_gymnasium_fails_fast_on_an_exception(run, options):
    result = run(target="gymnasium", options=options, faults=plan("raise", n=200), expect=FAILS_FAST, budget=CLOSING)
    if CLOSE_HANGS_AFTER_AN_ERROR and options.get("vector") != "sync":
        assert result.reason.startswith("fails_fast: timed out: closing")
    else:
        assert result.verdict == "pass", result.reason


@pytest.mark.parametrize("target", ["gymnasium", pytest.param("sb3", marks=needs_sb3)])
def test_the_users_wrapper_turns_silent_corruption_into_an_error(run, target):
    keys = {"target": target, "env": "Pendulum-v1", "faults": plan("nan_reward"), "expect": FAILS_FAST, "workers": 2}
    vector = {"vector": "async" if target == "gymnasium" else "dummy"}
    assert run(**keys, options=vector).check("corruption_reported").verdict == "fail"
    assert run(**keys, options=vector | {"wrapper": f"{__name__}:Guard"}).check("corruption_reported").verdict == "pass"


def test_the_users_vector_class_can_recover(run):
    result = run(target="gymnasium", options={"vector": f"{__name__}:Restarting"}, faults=plan("raise"))
    assert result.verdict == "pass", result.reason


@needs_sb3
def test_sb3s_ppo_learns_through_a_stall(run):
    keys = {"algorithm": "ppo", "expect": {"min_return": 60}, "budget": {"env_steps": 20_000}}
    result = run(target="sb3", faults=plan("stall", seconds=0.1), **keys)
    assert result.verdict == result.check("learns").verdict == "pass", result.reason


@pytest.mark.ray
@pytest.mark.parametrize(
    "keys",
    [
        {"algorithm": "ppo", "options": {"train_batch_size": 400}, "num_agents": 2},
        pytest.param({"algorithm": "ppo", "env": "Pendulum-v1", "envs_per_worker": 2}, marks=pytest.mark.nightly),
        pytest.param({"algorithm": "ppo", "env": "FrozenLake-v1"}, marks=pytest.mark.nightly),
        pytest.param({"algorithm": "appo"}, marks=pytest.mark.nightly),
        pytest.param({"algorithm": "appo", "num_agents": 2}, marks=pytest.mark.nightly),
    ],
    ids=str,
)
def test_rllib_is_judged_through_a_crash(run, keys):
    expect, budget = (
        {"min_return": -2000, "eval_episodes": 2},
        {"env_steps": 50_000, "seconds": 300, "heal_seconds": 120},
    )
    result = run(target="rllib", faults=plan("raise", n=100), expect=expect, budget=budget, **keys)
    assert result.restorations == {2: 1}
    assert {result.check(name).verdict for name in ("recovers", "learns", "no_leaked_process")} == {"pass"}, (
        result.reason
    )
    assert result.verdict == "pass" or keys["algorithm"] == "appo", result.reason


def test_an_adapter_is_found_by_entry_point(cli, write, tmp_path):
    write("site/mine-1.dist-info/METADATA", "Name: mine\nVersion: 1\n")
    write("site/mine-1.dist-info/entry_points.txt", f"[rl_harness.targets]\nsolo = {__name__}:Solo\n")
    scenario = {"target": "solo", "workers": 1, "faults": plan("raise", worker=1), "expect": FAILS_FAST}
    assert cli("run", write("site/s.yaml", scenario), "--json").lines[0]["faults_fired"] == {"raise": 1}


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setattr(targets, "find_spec", lambda name: None)
    with pytest.raises(ConfigError, match=r'pip install "rl-harness\[sb3\]"'):
        targets.find("sb3")


def test_what_a_target_cannot_do_is_refused(run):
    with pytest.raises(harness.ScenarioError, match="num_agents: must be 1 for target gymnasium"):
        run(target="gymnasium", num_agents=2)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_the_stack_that_we_dump_at_a_segfault_is_not_the_targets_report(run):
    faults = plan("segfault", at="init", n=1)
    result = run({"target": "gymnasium", "options": {"start_method": "fork"}, "faults": faults, "expect": FAILS_FAST})
    assert "does not name the cause (segfault)" in result.check("fails_fast").reason
    assert "Segmentation fault" in (result.run_dir / "stacks.txt").read_text()
