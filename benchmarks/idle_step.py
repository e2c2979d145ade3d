"""A CartPole step through a FaultyEnv whose faults are not due, over one through a plain Wrapper."""

import time
from statistics import median

import gymnasium

from faulty_envs import FaultyEnv


def seconds_in_steps(env):
    total = 0.0
    for episode in range(200):
        env.reset(seed=episode)
        start = time.perf_counter()
        for action in (0, 1) * 6:
            env.step(action)
        total += time.perf_counter() - start
    return total


def main():
    plain = gymnasium.Wrapper(gymnasium.make("CartPole-v1"))
    faulty = FaultyEnv(gymnasium.make("CartPole-v1"), {"p_crash": 1e-12})
    print(f"  {median(seconds_in_steps(faulty) / seconds_in_steps(plain) for _ in range(51)):.3f} of a plain Wrapper")
