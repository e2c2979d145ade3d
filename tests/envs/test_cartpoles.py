import math
import pickle
import signal
import subprocess
import sys
import time

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test

from faulty_envs import CartPoleCrashing, EnvError, FaultyEnv, MultiAgentCartPoleCrashing
from harness.registry.creators import EnvContext

SOUND = {"p_crash": 0.0}


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_libraries_own_api_checks_pass():
    check_env(CartPoleCrashing(SOUND), skip_render_check=True)
    check_env(FaultyEnv(gymnasium.make("Pendulum-v1"), {}), skip_render_check=True)
    check_env(gymnasium.make("faulty_envs/CartPoleCrashing-v1", p_crash=0.0).unwrapped, skip_render_check=True)
    parallel_api_test(MultiAgentCartPoleCrashing({**SOUND, "num_agents": 3}), num_cycles=200)


def test_a_crash_names_its_place_and_lasts_until_reset():
    env = CartPoleCrashing(EnvContext({**SOUND, "crash_after_n_steps": 2}, worker_index=3, vector_index=1))
    env.reset()
    env.step(0)
    with pytest.raises(EnvError, match=r"worker 3, sub-env 1 during step \(episode step 2"):
        env.step(0)
    with pytest.raises(EnvError, match="call reset"):
        env.step(0)
    env.reset()
    assert env.step(0)[1] == 1.0


def test_an_episode_ends_at_500_steps():
    env = CartPoleCrashing(SOUND)
    observation, truncated, steps = env.reset(seed=0)[0], False, 0
    while not truncated:
        observation, _, terminated, truncated, _ = env.step(int(observation @ [0.1, 0.5, 10, 2] > 0))
        assert not terminated
        steps += 1
    assert steps == 500


def test_only_the_listed_workers_are_hit():
    config = {"p_crash_reset": 1.0, "crash_on_worker_indices": [2]}
    CartPoleCrashing(EnvContext(config, 1)).reset()
    with pytest.raises(EnvError, match="during reset"):
        CartPoleCrashing(EnvContext(config, 2)).reset()


def test_each_agent_has_its_own_faults():
    env = MultiAgentCartPoleCrashing({**SOUND, "num_agents": 2, "plan": [{"kind": "nan_reward", "agent": 1}]})
    env.reset(seed=0)
    rewards = env.step({"agent_0": 0, "agent_1": 0})[1]
    assert rewards["agent_0"] == 1
    assert math.isnan(rewards["agent_1"])


@pytest.mark.parametrize("site", ["reset", "step"])
@pytest.mark.parametrize(
    ("kind", "spoiled"), [("nan_obs", lambda x: np.isnan(x).all()), ("bad_shape", lambda x: x.shape != (4,))]
)
def test_corruption_lasts_one_call(kind, spoiled, site):
    env = CartPoleCrashing({**SOUND, "plan": [{"kind": kind, "at": site}]})
    seen = [bool(spoiled(x[0])) for x in (env.reset(), env.step(0), env.step(0))]
    assert seen == [site == "reset", site == "step", False]


@pytest.mark.parametrize(
    "config",
    [
        {"init_time_s": 0.05},
        {"init_time_s_min": 0.05, "init_time_s_max": 0.06},
        {"p_stall_reset": 1, "stall_time_sec": [0.05, 0.06]},
    ],
)
def test_delays_are_real(config):
    start = time.perf_counter()
    CartPoleCrashing({**SOUND, **config}).reset()
    assert time.perf_counter() - start >= 0.03  # Windows' sleep is only as fine as its timer


def test_the_unpicklable_error_is():
    with pytest.raises(EnvError) as caught:
        CartPoleCrashing({"p_crash_reset": 1, "crash_kind": "unpicklable"}).reset()
    with pytest.raises(TypeError):
        pickle.dumps(caught.value)


@pytest.mark.parametrize(("kind", "code"), [("exit", 1), ("kill", -9), ("segfault", -signal.SIGSEGV)])
def test_fatal_kinds_end_the_process_with_no_cleanup(kind, code):
    env = f"faulty_envs.CartPoleCrashing(p_crash_reset=1, crash_kind={kind!r})"
    script = f"import faulty_envs\ntry: {env}.reset()\nfinally: print('cleaning up')"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert done.returncode != 0 if sys.platform == "win32" else done.returncode == code
    assert done.stdout == b""


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"p_crsh": 0.1}, "p_crsh: unknown key; did you mean 'p_crash'"),
        ({"p_crash": 1.5}, "p_crash: must be at most 1"),
        ({"p_stall": float("nan")}, "p_stall: expected a number"),
        ({"crash_after_n_steps": [9, 3]}, "crash_after_n_steps: .* reversed"),
        ({"crash_after_n_steps": -1}, "crash_after_n_steps: must be at least 0"),
        ({"p_stall": 0.1}, "stall_time_sec: is needed with p_stall"),
        ({"plan": [{"kind": "nan_reward", "at": "reset"}]}, r"plan\[0\].at: nan_reward cannot happen at reset"),
        ({"plan": [{"kind": "kill", "at": "idle"}]}, "needs a scenario"),
    ],
)
def test_bad_configs_are_refused_by_key(config, message):
    with pytest.raises(ValueError, match=message):
        CartPoleCrashing(config)


def test_an_empty_list_of_workers_means_all_only_to_the_drop_in_for_rllibs_class():
    config = {"p_crash_reset": 1.0, "crash_on_worker_indices": []}
    with pytest.raises(EnvError):
        CartPoleCrashing(config).reset()
    with pytest.raises(ValueError, match="crash_on_worker_indices: is empty"):
        FaultyEnv(gymnasium.make("CartPole-v1"), config)
