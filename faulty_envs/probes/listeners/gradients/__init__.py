"""Record the gradient that each head sends to each sample, and give the learner zeros, so that no weight moves."""

from __future__ import annotations

import threading
import time
import weakref
from collections import Counter, defaultdict
from contextlib import suppress
from typing import Any

from faulty_envs import journal
from faulty_envs.probes import ending, frames, records
from faulty_envs.probes.listeners import tolerances
from faulty_envs.probes.listeners.gradients.estimates import Estimates
from faulty_envs.probes.taps.learner import dense, gradients, optimizers, switches, topic, weights
from faulty_envs.probes.taps.learner.samples import UNREADABLE, LossGraph, Samples
from faulty_envs.probes.taps.rewards import calls as reward_calls


def install(settings: dict[str, Any]) -> None:
    Frozen(**settings).subscribe()


class Frozen:
    """A *burst* is the calls between two steps of the envs. Each is recorded until it has covered its new data once.

    The twin ends after `calls` recorded calls. With none given, it ends after the first burst by which the envs have
    played `rows` in all and `depth` each, and `samples` have been recorded; it also reads each call in
    detail. `estimates` are the arguments of `Estimates`. One that `learns` is not frozen after all, and records only
    the sizes of its weights. One that is `idle` records nothing, and does not end of itself.
    """

    def __init__(
        self,
        calls: int = 0,
        rows: int = tolerances.FROZEN_ROWS,
        depth: int = 0,
        samples: int = tolerances.FROZEN_SAMPLES,
        estimates: dict[str, Any] | None = None,
        learns: bool = False,
        idle: bool = False,
    ) -> None:
        self._calls_wanted, self._rows, self._depth, self._samples_wanted = calls, rows, depth, samples
        self._estimates = Estimates(**estimates) if estimates else None
        self._learns, self._idle = learns, idle
        self._lock = threading.RLock()
        self._calls = self._idle_calls = self._played = self._new_rows = 0
        self._drawn: Counter[str] = Counter()  # samples, by the kind of loss
        self._drawn_in_burst: Counter[str] = Counter()
        self._samples = Samples(in_detail=not calls)
        self._awake: weakref.WeakSet[weights.Weight] = weakref.WeakSet()
        self._heard: defaultdict[tuple[str, str], bool] = defaultdict(bool)  # by head: it has had a gradient
        self._silent_bursts: set[int] = set()
        self._satisfied, self._satisfied_at = False, 0.0

    def subscribe(self) -> None:
        gradients.asked.subscribe(self._backward)
        dense.weight_used.subscribe(self._wake)
        reward_calls.found.subscribe(lambda scorers: ending.enough())  # a language model has twins of its own
        topic.captured.subscribe(lambda: _give_up("the script replays a CUDA graph, in which no layer can be seen"))
        if estimates := self._estimates:
            dense.applied.subscribe(lambda use: estimates.see(use, self._calls))
        if not self._learns:
            optimizers.make_steps_idle()
            switches.leave_losses_unscaled()
            switches.skip_validation()

    def _wake(self, tensor: Any) -> None:
        """A layer that starts at zero would pass nothing on, for ever."""
        weight = weights.meet(tensor)
        if weight not in self._awake:
            dense.wake(tensor)
            if weight.tensor is tensor:  # otherwise it is a copy that FSDP fills anew for each use
                self._awake.add(weight)

    def _backward(self, call: gradients.Backward) -> None:
        call.discarded = not self._learns
        if records.rank() or self._idle:  # the first is audited
            return
        with self._lock:
            try:
                self._consider(call)
            except UNREADABLE as error:
                _give_up(f"{type(error).__name__}: {error}")

    def _consider(self, call: gradients.Backward) -> None:
        loss, played = self._samples.read(call), records.rows_played()
        if played != self._played:
            self._new_rows, self._played = played - self._played, played
            self._drawn_in_burst.clear()
        if not played:
            return
        in_burst = max(min(self._new_rows, tolerances.MOST_SAMPLES_OF_A_BURST), self._samples_wanted)
        if self._drawn_in_burst[loss.kind] < in_burst and self._drawn[loss.kind] < tolerances.MOST_PASSES * played:
            if self._estimates:
                with suppress(*UNREADABLE):
                    self._estimates.record_pulls(call, self._calls)
            self._record(loss)
        else:
            self._idle_calls += self._satisfied
        last_call = self._calls_wanted or tolerances.MOST_RECORDED_CALLS
        if self._calls == last_call or self._has_idled_long():
            journal.write("round_cut_short")
            ending.enough()
        if not (self._calls_wanted or self._satisfied) and self._has_shown_enough(self._drawn[loss.kind]):
            self._satisfied, self._satisfied_at = True, time.perf_counter()
            (records.folder() / records.SATISFIED).touch()

    def _has_idled_long(self) -> bool:
        is_late = time.perf_counter() - self._satisfied_at > tolerances.IDLE_SECONDS
        return self._idle_calls > tolerances.MOST_IDLE_CALLS and is_late

    def _record(self, loss: LossGraph) -> None:
        arrays = loss.sizes_of_weights() if self._learns else loss.arrays()
        header = {"loss": loss.kind, "played": self._played, "t": time.perf_counter(), "line": frames.users_line()}
        records.append_arrays(records.GRADIENTS, header | ({} if self._learns else loss.facts()), arrays)
        self._drawn[loss.kind] += loss.count
        self._drawn_in_burst[loss.kind] += loss.count
        self._calls += 1
        for name, array in arrays.items():
            if name.startswith("head"):
                with_a_gradient = int(array.any(1).sum())
                self._heard[loss.kind, name] |= with_a_gradient > tolerances.SHARE_WITH_A_GRADIENT * len(array)

    def _has_shown_enough(self, drawn: int) -> bool:
        is_usual = self._samples_wanted == tolerances.FROZEN_SAMPLES
        covered = drawn >= self._samples_wanted or (is_usual and drawn >= tolerances.SHARE_OF_ROWS_DRAWN * self._played)
        has_many_envs = self._played >= 2 * tolerances.FROZEN_ROWS
        depth = self._depth or (tolerances.FROZEN_DEPTH_OF_MANY if has_many_envs else tolerances.FROZEN_DEPTH)
        deep = records.depth_played() >= depth or self._played >= tolerances.ROWS_FOR_ANY_DEPTH
        if not (covered and deep and self._played >= self._rows):
            return False
        self._silent_bursts.add(self._played)
        return all(self._heard.values()) or len(self._silent_bursts) > tolerances.MOST_SILENT_BURSTS


def _give_up(reason: str) -> None:
    journal.write("graph_unreadable", error=reason[:300])
    ending.enough()
