"""Record the gradient that each head sends to each sample, and give the learner zeros, so that no weight moves."""

from __future__ import annotations

import threading
import time
from collections import Counter, defaultdict
from typing import Any

from faulty_envs import journal
from faulty_envs.probes import ending, frames, records
from faulty_envs.probes.listeners.gradients.estimates import Estimates
from faulty_envs.probes.taps.learner import autograd, updates
from faulty_envs.probes.taps.learner.layers import noise
from faulty_envs.probes.taps.learner.samples import Loss, Samples

_ROWS, _DEPTH, _SAMPLES = 260, 80, 700  # a depth is the rows of one env
_MANY_ROWS, _MOST_SAMPLES, _MOST_PASSES = 100_000, 6000, 6
_FEWEST_HEARD, _MOST_SILENT_BURSTS = 0.3, 2
_MOST_CALLS, _MOST_IDLE_CALLS, _MOST_WEIGHTS = 3000, 200, 1000


class Frozen:
    """A *burst* is the calls between two steps of the envs. Each is recorded until it has covered its new data once.

    The twin ends after `calls` recorded calls. With none given, it ends after the first burst by which the envs have
    played `rows` in all and `depth` each, and `samples` have been recorded; it also pairs the samples of heads and
    entries. `estimates` are the arguments of `Estimates`. One that `learns` is not frozen after all, and records only
    the sizes of its weights. One that is `idle` records nothing, and does not end of itself.
    """

    def __init__(
        self,
        calls: int = 0,
        rows: int = _ROWS,
        depth: int = 0,
        samples: int = _SAMPLES,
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
        self._seen: dict[int, Any] = {}
        self._hidden: list[tuple[Any, Any]] = []
        self._heard: defaultdict[tuple[str, str], bool] = defaultdict(bool)  # by head: it has had a gradient
        self._silent_bursts: set[int] = set()
        self._satisfied = False

    def attach(self, torch: Any) -> None:
        self._torch, self._samples = torch, Samples(torch, with_pairs=not self._calls_wanted)
        autograd.watch_backward(torch, self._backward)
        autograd.watch_dense_layers(torch, self._wake, self._alter)
        if not self._learns:
            updates.before.append(self._hide_gradients)
            updates.after.append(self._restore_gradients)

    def _hide_gradients(self, optimizer: Any) -> None:
        """An optimizer then has nothing to do, not even to decay the weights."""
        for weight in (weight for group in optimizer.param_groups for weight in group["params"]):
            self._hidden.append((weight, weight.grad))
            weight.grad = None

    def _restore_gradients(self, optimizer: Any) -> None:
        while self._hidden:
            weight, gradient = self._hidden.pop()
            weight.grad = gradient

    def _wake(self, weight: Any) -> None:
        """A layer that starts at zero would pass nothing on, for ever. Copies of it get the same values."""
        if id(weight) not in self._seen and len(self._seen) < _MOST_WEIGHTS:
            self._seen[id(weight)] = weight
            if not weight.is_meta and not weight.data.any():
                weight.data.copy_(noise(self._torch, *weight.shape) / weight.shape[-1] ** 0.5)

    def _alter(self, data: Any, weight: Any, output: Any) -> Any:
        if not self._estimates:
            return output
        return self._estimates.pass_through(self._torch, self._calls, data, weight, output)

    def _backward(self, call: autograd.Backward) -> Any:
        with self._lock:
            try:
                loss = self._samples.read(call)
                self._consider(loss)
            except (RuntimeError, AttributeError, IndexError) as error:  # such as a compiled or checkpointed graph
                journal.write("graph_unreadable", error=f"{type(error).__name__}: {error}"[:300])
                ending.enough()
        if self._learns:
            return call.run(call.seeds)
        torch = self._torch
        # Running the graph takes time. DistributedDataParallel waits for its hooks, though.
        if not call.accumulates or (torch.distributed.is_available() and torch.distributed.is_initialized()):
            return call.run([torch.zeros_like(seed) for seed in call.seeds])
        for weight in call.weights or loss.weights():
            if weight.grad is None:
                weight.grad = torch.zeros_like(weight)
        return None

    def _consider(self, loss: Loss) -> None:
        played = records.rows_played()
        if played != self._played:
            self._new_rows, self._played = played - self._played, played
            self._drawn_in_burst.clear()
        if not played or self._idle:
            return
        in_burst = min(max(self._new_rows, self._samples_wanted), max(_MOST_SAMPLES, self._samples_wanted))
        if self._drawn_in_burst[loss.kind] < in_burst and self._drawn[loss.kind] < _MOST_PASSES * played:
            self._record(loss)
        else:
            self._idle_calls += self._satisfied
        if self._calls == (self._calls_wanted or _MOST_CALLS) or self._idle_calls > _MOST_IDLE_CALLS:
            ending.enough()
        if not (self._calls_wanted or self._satisfied) and self._has_shown_enough(self._drawn[loss.kind]):
            self._satisfied = True
            (records.folder() / records.SATISFIED).touch()

    def _record(self, loss: Loss) -> None:
        arrays = loss.sizes_of_weights() if self._learns else loss.arrays()
        header = {"loss": loss.kind, "played": self._played, "t": time.perf_counter(), "line": frames.users_line()}
        records.append_arrays(records.GRADIENTS, header, {name: array.numpy() for name, array in arrays.items()})
        self._drawn[loss.kind] += loss.count
        self._drawn_in_burst[loss.kind] += loss.count
        self._calls += 1
        for name, array in arrays.items():
            if name.startswith("head"):
                self._heard[loss.kind, name] |= bool(array.any(1).float().mean() > _FEWEST_HEARD)

    def _has_shown_enough(self, drawn: int) -> bool:
        # Not every row is a sample, and those of evaluation envs never are.
        covered = drawn >= self._samples_wanted or (self._samples_wanted == _SAMPLES and drawn >= 0.6 * self._played)
        depth = self._depth or (_DEPTH if self._played < 2 * _ROWS else 0.6 * _DEPTH)  # many envs make up for it
        deep = records.depth_played() >= depth or self._played >= _MANY_ROWS
        if not (covered and deep and self._played >= self._rows):
            return False
        # A clipped value loss may have no gradient until a normaliser of the values has settled.
        self._silent_bursts.add(self._played)
        return all(self._heard.values()) or len(self._silent_bursts) > _MOST_SILENT_BURSTS
