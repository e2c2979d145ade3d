"""Follow a learner from a replay far past its first update, at little cost. Another listener keeps it frozen.

- A few samples of each batch are recorded, to show which steps are drawn.
- The sizes of the inputs of the `entries`, given by shape, are journalled: in acting, and in learning.
- So is a layer with one of the `values` shapes that stands in for its own target.

The twin ends `seconds` after its first gradient. A use with more than `most_acting` samples is for learning.
"""

from __future__ import annotations

import threading
import time
from contextlib import suppress
from typing import Any

from faulty_envs import journal
from faulty_envs.probes import ending, frames, records
from faulty_envs.probes.listeners import tolerances
from faulty_envs.probes.taps.learner import dense, gradients, modules, optimizers, overwrites, tensors
from faulty_envs.probes.taps.learner.samples import UNREADABLE, Samples


def install(settings: dict[str, Any]) -> None:
    draws = _Draws(settings["seconds"])
    gradients.asked.subscribe(draws.record)
    modules.runs.subscribe(_InputSizes(settings["entries"], draws).see)
    sharing = _Sharing(settings["values"], settings["most_acting"])
    dense.applied.subscribe(sharing.see_use)
    optimizers.step_begins.subscribe(sharing.begin_step)
    optimizers.step_ended.subscribe(sharing.end_step)
    overwrites.begins.subscribe(sharing.see_overwrite)


class _Draws:
    def __init__(self, seconds: float) -> None:
        self._seconds, self._samples, self._lock = seconds, Samples(in_detail=False), threading.Lock()
        self._began, self._first_played = 0.0, 0
        self.calls = 0

    def record(self, call: gradients.Backward) -> None:
        if records.rank() or not (played := records.rows_played()):
            return
        now = time.perf_counter()
        self._began, self._first_played = self._began or now, self._first_played or played
        with self._lock, suppress(*UNREADABLE):
            loss = self._samples.read(call)
            header = {"loss": loss.kind, "played": played, "t": now, "line": frames.users_line()}
            records.append_arrays(records.GRADIENTS, header, loss.some_inputs(tolerances.SAMPLES_OF_A_DRAW))
        self.calls += 1
        # A slow learner gets longer, to come to its next steps at all.
        has_moved_on = played >= self._first_played + tolerances.FEWEST_ROWS_AFTER_THE_FIRST_DRAW
        if now - self._began > self._seconds * (1 if has_moved_on else tolerances.PATIENCE_WITH_A_SLOW_LEARNER):
            ending.enough()


class _InputSizes:
    """Only once learning has begun, when a running normaliser serves both sides."""

    def __init__(self, entries: list[str], draws: _Draws) -> None:
        self._entries, self._draws = entries, draws
        self._numbers: dict[Any, int | None] = {}  # by module; None for one that is no entry
        self._calls: dict[tuple[int, int], int] = {}

    def see(self, module: Any, inputs: tuple[Any, ...]) -> None:
        if not self._draws.calls or not inputs:
            return
        if module not in self._numbers:
            is_entry = modules.shape_among(module, self._entries)
            self._numbers[module] = len(self._numbers) if is_entry else None
        if (number := self._numbers[module]) is None or not (count := tensors.count_of_floats(inputs[0])):
            return
        calls = self._calls[number, count] = self._calls.get((number, count), 0) + 1
        if calls <= tolerances.INPUTS_SIZED and (size := journal.finite(tensors.largest(inputs[0]))) is not None:
            journal.write("input_sized", entry=number, count=count, size=size, line=frames.users_line())


class _Sharing:
    def __init__(self, values: list[str], most_acting: int) -> None:
        self._values, self._most_acting = values, most_acting
        self._parameters: dict[int, Any] = {}  # by address: the last that was used in learning
        self._trained: set[int] = set()  # addresses
        self._is_stepping = False
        self._told: set[str] = set()

    def see_use(self, use: dense.Use) -> None:
        is_a_value = tensors.is_parameter(use.weight) and tensors.shape_of(use.weight) in self._values
        if is_a_value and use.samples > self._most_acting and (address := tensors.address(use.weight)):
            other = self._parameters.setdefault(address, use.weight)
            if other is not use.weight and tensors.address(other) == address:
                self._tell("storage", use.weight)

    def begin_step(self, optimizer: Any) -> None:
        self._is_stepping = True
        own = optimizers.tensors_of(optimizer)
        self._trained.update(tensors.address(tensor) for tensor in own if tensors.shape_of(tensor) in self._values)

    def end_step(self, optimizer: Any) -> None:
        self._is_stepping = False

    def see_overwrite(self, tensor: Any, source: Any) -> None:
        if self._is_stepping or not self._trained or tensors.shape_of(tensor) not in self._values:
            return
        is_trained = tensors.address(tensor) in self._trained
        if is_trained and tensors.cosine(tensor, source) > tolerances.COSINE_OF_A_COPY_ONTO_ITSELF:
            self._tell("copy", tensor)

    def _tell(self, sign: str, tensor: Any) -> None:
        if sign not in self._told:
            self._told.add(sign)
            journal.write("target_shared", sign=sign, shape=tensors.shape_of(tensor), line=frames.users_line())
