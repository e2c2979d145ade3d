"""Show, with no audit, that skrl's `PPO_RNN` stores each step with the hidden state that came after it.

It plays five steps of `scripts/with_skrl.py`, and prints for each which state was stored.
"""

import runpy
import sys
from pathlib import Path
from unittest import mock

from skrl.trainers.torch import SequentialTrainer

STEPS = 5

sys.argv[1:] = ["recurrent-ppo"]
with mock.patch.object(SequentialTrainer, "train", autospec=True) as train:
    script = runpy.run_path(str(Path(__file__).with_name("scripts") / "with_skrl.py"))
agent, [trainer], calls = script["agent"], train.call_args.args, []
agent.policy.memory.register_forward_hook(lambda _, given, result: calls.append((given[1].clone(), result[1].clone())))
trainer.cfg.timesteps = STEPS
trainer.train()
for stored, (before, after) in zip(agent.memory.get_tensor_by_name("rnn_policy_0"), calls, strict=False):
    print("stored:", "before" if stored.equal(before) else "after" if stored.equal(after) else "neither")
