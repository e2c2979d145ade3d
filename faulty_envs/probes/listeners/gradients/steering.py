"""Take over the layers that may choose the actions, to see what the script makes of their outputs.

The steps at which one of them runs go through these *stages*:

| Stage | Each output is | Which shows |
| --- | --- | --- |
| `free` | as it was | nothing; the real env gets the first action |
| `held` | one constant | the noise of exploration alone |
| `pushed` | far up or down, by chance | which output moves which action, and how far |
| `far` | twice as far: all up, and then all down | whether the actions had reached a limit |
"""

from __future__ import annotations

import zlib
from importlib import import_module
from typing import Any

from faulty_envs.probes import ending, records
from faulty_envs.probes.taps.learner import dense

_STEPS = {"free": 2, "held": 28, "pushed": 40, "far": 16}
STAGES = [stage for stage, steps in _STEPS.items() for _ in range(steps)]
#: It is positive, as a spread must be, and saturates nothing.
_HELD = 0.5
#: A tanh of this is 1 in float32, and the square of exp of twice as much is still finite.
_PUSH = 12.0


class Steering:
    """For the `envs` that are trained on. A use with more than `most_samples` is for learning, and is left alone."""

    def __init__(self, envs: list[int], most_samples: int) -> None:
        self._envs, self._most_samples = set(envs), most_samples
        self._step, self._played = -1, -1

    def stage_of(self, use: dense.Use) -> str | None:
        """None for a use that does not act. The twin ends after the last stage."""
        if use.samples > self._most_samples:
            return None
        if (played := records.rows_played()) != self._played:
            if records.env_played_last() not in self._envs:
                return None
            self._step, self._played = self._step + 1, played
        if self._step >= len(STAGES):
            if not records.rank():
                ending.enough()
            return None
        return STAGES[self._step]

    def steer(self, use: dense.Use, layer: str) -> Any:
        """The new outputs, with a row for each sample."""
        np, stage = import_module("numpy"), STAGES[self._step]
        shape = use.samples, use.width
        if stage == "free":
            return use.outputs()
        if stage == "held":
            outputs = np.full(shape, _HELD)
        elif stage == "pushed":
            chance = np.random.default_rng([self._step, zlib.crc32(layer.encode())])
            outputs = chance.choice([-_PUSH, _PUSH], shape)
        else:
            is_early = len(STAGES) - self._step > _STEPS["far"] // 2
            outputs = np.full(shape, 2 * _PUSH if is_early else -2 * _PUSH)
        use.replace(outputs)
        return outputs[:, : records.OUTPUT_COLUMNS].astype(np.float32)
