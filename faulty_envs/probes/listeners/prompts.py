"""Journal the prompts that a language model was last given before each update, to follow its place in them."""

from __future__ import annotations

import os
import zlib
from typing import Any

from faulty_envs import journal
from faulty_envs.probes.listeners.digests import training
from faulty_envs.probes.taps.learner import optimizers, tokens


class _Prompts:
    def __init__(self) -> None:
        self._latest: list[int] = []  # an earlier generation may have been an evaluation

    def see_draw(self, draw: tokens.Draw) -> None:
        if not draw.step:
            self._latest = list(dict.fromkeys(map(_checksum, draw.given.tolist())))

    def before_step(self, optimizer: Any) -> None:
        tokens.end_pass()
        tokens.end_generation()
        latest, self._latest = self._latest, []
        if latest:
            journal.write("prompts_used", pid=os.getpid(), n=training.update_count(), prompts=latest)


def _checksum(prompt: list[int]) -> int:
    """However far it is padded on the left."""
    start = next((index for index, token in enumerate(prompt) if token != prompt[0]), len(prompt))
    return zlib.crc32(ascii(prompt[start - 1 :]).encode())


def install(settings: dict[str, Any]) -> None:
    prompts = _Prompts()
    tokens.drawn.subscribe(prompts.see_draw)
    optimizers.step_begins.subscribe(prompts.before_step)
