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
import psutil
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
    "inf_reward": lambda: (np.zeros(4, np.float32), np.inf, False, False, {}),
    "inf_obs": lambda: (np.full(4, np.inf, np.float32), 1.0, False, False, {}),
    "scalar_obs": lambda: (np.zeros(1, np.float32), 1.0, False, False, {}),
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


def step_until_killed(vector, pids):
    envs = vector([make, partial(make, "hang")])
    envs.reset()
    pids.send([process.pid for process in envs.processes])
    envs.step(np.array([0, 0]))


def outlives_its_parent(vector):
    near, far = multiprocessing.Pipe()
    parent = multiprocessing.get_context("spawn").Process(target=step_until_killed, args=(vector, far))
    parent.start()
    workers = [psutil.Process(pid) for pid in near.recv()]
    time.sleep(1)
    parent.kill()
    time.sleep(3)
    left = [worker for worker in workers if worker.is_running() and worker.status() != psutil.STATUS_ZOMBIE]
    for worker in left:
        worker.kill()
    return workers[1] in left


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
        print(f"{name}: a stuck worker outlives its killed parent: {outlives_its_parent(vector)}", flush=True)
    os._exit(0)  # the hung threads cannot be joined
