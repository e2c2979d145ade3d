"""Gymnasium."""

import os
import subprocess
import sys

import gymnasium

from benchmarks.real_bugs.proofs.corridor import Corridor


def rewards_counted_in_two_episodes():
    """Of two steps each, with a step between them that only resets the env."""
    envs = gymnasium.wrappers.vector.NormalizeReward(gymnasium.vector.SyncVectorEnv([lambda: Corridor(2)]))
    envs.reset()
    for _ in range(5):
        envs.step([0])
    return round(envs.return_rms.count)


def codes_of_one_text():
    """How many different ones two processes give it."""
    program = "from gymnasium.spaces import Text, flatten; print(flatten(Text(5), 'right'))"
    variables = os.environ | {"PYTHONPATH": os.path.dirname(gymnasium.__path__[0])}
    printed = {
        subprocess.check_output([sys.executable, "-c", program], env=variables | {"PYTHONHASHSEED": seed})
        for seed in ("1", "2")
    }
    return len(printed)
