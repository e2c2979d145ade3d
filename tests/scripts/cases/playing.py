"""What the cases share."""

import multiprocessing
import time

import gymnasium


def new_env():
    env = gymnasium.make("CartPole-v1")
    env.reset()
    return env


def act(env):
    observation, reward, *ends, _ = env.step(env.action_space.sample())
    if any(ends):
        env.reset()
    return observation, reward


def play(steps=200, pause=0.0):
    env = new_env()
    for _ in range(steps):
        act(env)
        time.sleep(pause)


def play_through_crashes(steps=200):
    env = new_env()
    for _ in range(steps):
        try:
            act(env)
        except Exception as error:
            print("starting over:", error)
            env.close()
            env = new_env()


def start_samplers(count=2, steps=100, pause=0.005):
    samplers = [multiprocessing.Process(target=play, args=(steps, pause), daemon=True) for _ in range(count)]
    for sampler in samplers:
        sampler.start()
    return samplers


def first_to_die(samplers):
    """Its index, or None once all have ended well."""
    while True:
        codes = [sampler.exitcode for sampler in samplers]
        if any(codes):
            return next(index for index, code in enumerate(codes) if code)
        if None not in codes:
            return None
        time.sleep(0.01)
