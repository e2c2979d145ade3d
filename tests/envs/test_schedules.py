import gymnasium
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

from faulty_envs import CartPoleCrashing, EnvError, FaultyEnv

seeds = st.integers(0, 2**32)


class Endless(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, 0.0, False, False, {}


def crashes(env, steps):
    """The calls of `step` that crashed."""
    found = []
    env.reset()
    for step in range(1, steps + 1):
        try:
            env.step(0)
        except EnvError:
            found.append(step)
            env.reset()
    return found


@settings(max_examples=20)
@given(st.floats(0.002, 0.5), seeds)
def test_the_rate_in_steps_is_the_one_asked_for(p, seed):
    found = crashes(FaultyEnv(Endless(), {"p_crash": p, "seed": seed}), 5000)
    assert binomtest(len(found), 5000, p).pvalue > 1e-6


@settings(max_examples=10)
@given(st.floats(0.01, 0.99), seeds)
def test_the_rate_in_resets_is_the_one_asked_for(p, seed):
    env, count = FaultyEnv(Endless(), {"p_crash_reset": p, "seed": seed}), 0
    for _ in range(2000):
        try:
            env.reset()
        except EnvError:
            count += 1
    assert binomtest(count, 2000, p).pvalue > 1e-6


def test_the_crashing_cartpole_has_rllibs_default_rate():
    env = CartPoleCrashing({"seed": 0})
    env.force_mag = env.gravity = 0  # so that it never falls
    env.theta_threshold_radians = env.x_threshold = np.inf
    assert binomtest(len(crashes(env, 20_000)), 20_000, 0.005).pvalue > 1e-6


@settings(max_examples=25)
@given(st.integers(1, 9), st.integers(1, 4), st.sampled_from([list, tuple]), seeds)
def test_a_range_is_half_open_and_drawn_anew(low, width, pair, seed):
    env = FaultyEnv(Endless(), {"crash_after_n_steps": pair((low, low + width)), "seed": seed})
    assert set(np.diff([0, *crashes(env, 2000)])) == set(range(low, low + width))


@settings(max_examples=25)
@given(seeds)
def test_the_faults_follow_from_the_seed_and_the_place(seed):
    def stream(seed, worker=1, sub_env=0):
        return tuple(crashes(FaultyEnv(Endless(), {"p_crash": 0.1, "seed": seed}, worker, sub_env), 400))

    assert stream(seed) == stream(seed)
    assert len({stream(seed), stream(seed + 1), stream(seed, worker=2), stream(seed, sub_env=1)}) == 4


@settings(max_examples=25)
@given(seeds, seeds)
def test_faults_never_change_the_dynamics(seed, fault_seed):
    faults = {"p_crash": 0, "p_stall": 0.5, "p_stall_reset": 0.5, "stall_time_sec": (0, 1e-9), "seed": fault_seed}
    faulty, plain = CartPoleCrashing(faults), gymnasium.make("CartPole-v1")
    for episode_seed in (seed, None):
        assert (faulty.reset(seed=episode_seed)[0] == plain.reset(seed=episode_seed)[0]).all()
        for action in (0, 1, 1, 0):
            assert (faulty.step(action)[0] == plain.step(action)[0]).all()
