"""Journal which weights each pass of a language model runs with, to tell a fixed reference from one that moves."""

from __future__ import annotations

import zlib
from typing import Any

from faulty_envs import journal
from faulty_envs.probes import records
from faulty_envs.probes.listeners import pass_names
from faulty_envs.probes.taps.learner import digests, gradients, modules, optimizers, tokens


class Passes:
    def __init__(self) -> None:
        self._steps = 0  # of any optimizer
        self._name = ""
        self._told: set[tuple[str, int]] = set()

    def subscribe(self) -> None:
        tokens.layer_begins.subscribe(self._see_layer)
        tokens.pass_ended.subscribe(self._see_end)
        gradients.asked.subscribe(lambda call: tokens.end_pass())
        optimizers.step_ended.subscribe(self._count_step)

    def _count_step(self, optimizer: Any) -> None:
        self._steps += 1

    def _see_layer(self, own: tokens.Pass, call: tokens.Call) -> None:
        self._name = self._name or pass_names.of(call.module)

    def _see_end(self, own: tokens.Pass) -> None:
        name, self._name = self._name, ""
        if own.draw or (name, self._steps) in self._told or records.rank():
            return
        self._told.add((name, self._steps))
        used = [digests.of_tensor(weight.tensor) for module in own.modules for weight in modules.own_weights(module)]
        journal.write("pass_weighed", name=name, steps=self._steps, weights=zlib.crc32(ascii(used).encode()))
