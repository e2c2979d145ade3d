"""What the driver and a worker say to each other."""

import ctypes
from dataclasses import dataclass, field
from typing import NamedTuple

from harness.trainer.policy import Array, Spaces, Weights


class Gauges(ctypes.Structure):
    """Counters in shared memory, which can be read while a worker is busy and after it was killed."""

    _fields_ = tuple((name, ctypes.c_int64) for name in ("beats", "produced", "episodes_begun", "building"))


class Identity(NamedTuple):
    worker: int
    seed: tuple[int, ...]


class Sample(NamedTuple):
    """Every request carries the weights, so a worker has none of its own that could go stale."""

    weights: Weights
    env_steps: int


class PlayEpisode(NamedTuple):
    weights: Weights
    seed: int


Request = Sample | PlayEpisode


class Segment(NamedTuple):
    """Unbroken transitions of one agent in one episode. `first` counts the agent's steps in this life."""

    sub_env: int
    agent: int
    first: int
    length: int


class Transitions(NamedTuple):
    observations: Array
    actions: Array
    rewards: Array
    next_observations: Array
    terminated: Array
    log_probabilities: Array


@dataclass(eq=False)
class Fragment:
    """One answer to `Sample`: its segments' transitions, end to end."""

    worker: int
    pid: int
    weights: str  # the fingerprint of those that sampled it
    env_steps: int
    segments: list[Segment]
    transitions: Transitions
    episode_returns: list[float]

    def __len__(self) -> int:
        return len(self.transitions.rewards)


class Played(NamedTuple):
    returns: list[float]  # by agent


@dataclass
class Reply:
    """The first reply of a life holds its spaces. After a `fatal` one, the worker closes its envs and exits."""

    value: Spaces | Fragment | Played | None = None
    errors: list[str] = field(default_factory=list)
    fatal: bool = False
