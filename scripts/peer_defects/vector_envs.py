"""The defects of Gymnasium's and Stable-Baselines3's vector envs, shown without the harness. POSIX only.

Usage: vector_envs.py. Each line says what the stack did at the step that went wrong, and then at close().
"""

import multiprocessing
import os
import signal
import threading
import time
from functools import partial

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env import SubprocVecEnv


def raise_error(error):
    raise error


VECTORS = {
    "gymnasium": gymnasium.vector.AsyncVectorEnv,
    "sb3": SubprocVecEnv,
    "sb3 under fork": partial(SubprocVecEnv, start_method="fork"),
}
TROUBLES = {
    "raise": lambda: raise_error(ValueError("the simulator crashed")),
    "unpicklable": lambda: raise_error(ValueError(threading.Lock())),
    "kill": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "hang": lambda: time.sleep(3600),
    "nan_reward": lambda: (np.zeros(4, np.float32), np.nan, False, False, {}),
    "nan_obs": lambda: (np.full(4, np.nan, np.float32), 1.0, False, False, {}),
    "bad_shape": lambda: (np.zeros(5, np.float32), 1.0, False, False, {}),
}


def make(trouble=None):
    env = gymnasium.Wrapper(gymnasium.make("CartPole-v1"))
    if trouble:
        env.step = lambda action: TROUBLES[trouble]()
    return env


def attempt(call):
    outcome = ["hangs"]

    def run():
        try:
            call()
            outcome[0] = "returns"
        except Exception as error:
            outcome[0] = f"raises {error!r:.60}"

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    thread.join(3)
    return outcome[0]


if __name__ == "__main__":
    multiprocessing.set_forkserver_preload(["__main__", "stable_baselines3"])
    for name, vector in VECTORS.items():
        for trouble in TROUBLES:
            envs = vector([make, partial(make, trouble)])
            envs.reset()
            step = attempt(partial(envs.step, np.array([0, 0])))
            close = "not tried" if step == "hangs" else attempt(envs.close)
            print(f"{name}, {trouble}: step {step}; close {close}", flush=True)
            for process in envs.processes:
                process.kill()
    os._exit(0)  # the hung threads cannot be joined
