"""Journal digests of the weights before each optimizer's step, so that ranks which drift apart can be found.

The twin ends once an optimizer of the first rank has taken `steps`, or `seconds` after its first.
"""

from __future__ import annotations

import time
from typing import Any

from faulty_envs import journal
from faulty_envs.probes import ending, frames, records
from faulty_envs.probes.taps.learner import digests, optimizers, tensors


class _Replicas:
    def __init__(self, steps: int, seconds: float) -> None:
        self._most_steps, self._seconds = steps, seconds
        self._steps: dict[Any, int] = {}  # by optimizer, in the order of their first
        self._began = 0.0

    def digest(self, optimizer: Any) -> None:
        """Not after the step, when a sharded optimizer has yet to send its part to the other ranks."""
        steps = self._steps[optimizer] = self._steps.get(optimizer, -1) + 1
        self._began = self._began or time.perf_counter()
        own = optimizers.tensors_of(optimizer)
        journal.write(
            "replica_digested",
            optimizer=list(self._steps).index(optimizer),
            steps=steps,
            weights=[_digest(tensor) for tensor in own],
            gradients=[] if steps else [_digest(tensor.grad) for tensor in own],
            line=frames.users_line(),
        )
        if not records.rank() and (steps == self._most_steps or time.perf_counter() - self._began > self._seconds):
            ending.enough()


def _digest(tensor: Any) -> str | None:
    """None where all its numbers are equal, since two such tensors may be alike by chance."""
    return None if tensor is None or tensor.is_sparse or tensors.is_uniform(tensor) else digests.of_tensor(tensor)


def install(settings: dict[str, Any]) -> None:
    optimizers.step_begins.subscribe(_Replicas(**settings).digest)
