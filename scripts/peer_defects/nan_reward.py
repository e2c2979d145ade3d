"""What one NaN reward does to a script that trains on CartPole. No harness is used.

Run it in an empty folder: python nan_reward.py PATH/TO/tests/peers/scripts/with_torchrl.py
"""

import itertools
import math
import runpy
import sys

from gymnasium.envs.classic_control import CartPoleEnv
from torch.optim.optimizer import register_optimizer_step_post_hook

BAD_STEP, LAST_STEP = 40, 1000
steps, sound_step, spoilt_updates = itertools.count(1), CartPoleEnv.step, []


def step(env, action):
    observation, reward, *rest = sound_step(env, action)
    if (number := next(steps)) == LAST_STEP:
        sys.exit(f"it is still running at step {number}")
    return observation, math.nan if number == BAD_STEP else reward, *rest


def note_spoilt_weights(optimizer, *_):
    if any(weight.isnan().any() for group in optimizer.param_groups for weight in group["params"]):
        spoilt_updates.append(optimizer)


CartPoleEnv.step = step
register_optimizer_step_post_hook(note_spoilt_weights)
del sys.argv[0]
try:
    runpy.run_path(sys.argv[0], run_name="__main__")
finally:
    print(f"{len(spoilt_updates)} updates left NaN in the weights")
