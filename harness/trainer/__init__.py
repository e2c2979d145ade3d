"""A small fault-tolerant trainer: the sound system that the checks are measured against.

Only the learner imports torch, so workers start quickly.
"""

from harness.trainer.appo import APPO
from harness.trainer.callbacks import Callbacks
from harness.trainer.errors import ThreadDiedError, WorkerFailedError
from harness.trainer.ppo import PPO, RandomActions

__all__ = ["APPO", "PPO", "Callbacks", "RandomActions", "ThreadDiedError", "WorkerFailedError"]
