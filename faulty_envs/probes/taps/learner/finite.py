"""Did a step leave the weights finite? This is asked at every update of every run, so it must cost next to nothing."""

from __future__ import annotations

import atexit
import functools
import math
import os
import queue
import threading
import time
from collections.abc import Callable
from typing import Any

from faulty_envs.probes.taps.learner import sharding
from faulty_envs.probes.taps.learner.library import torch

#: Given None for weights that cannot be read, such as those on the meta device.
Answer = Callable[["bool | None"], None]

_MOST_JOINED = 100_000  # up to so many numbers, to join the tensors costs less than a reduction of each
_NOT_YET = -1.0  # no size is negative
_POLL_SECONDS, _SECONDS_AT_EXIT = 0.002, 5


def ask(optimizer: Any, answer: Answer) -> None:
    """About this rank's part of the weights that have a gradient. For a CUDA device, another thread answers later."""
    stepped = [tensor for group in optimizer.param_groups for tensor in group["params"] if tensor.grad is not None]
    shards = [sharding.local(tensor) for tensor in stepped]
    try:
        with torch.no_grad():
            if shards and shards[0].is_cuda and len({shard.device for shard in shards}) == 1:
                _mailbox(os.getpid()).expect(_largest(shards), answer)
                return
            is_finite: bool | None = not shards or _are_finite(shards)
    except RuntimeError:
        is_finite = None
    answer(is_finite)


def _are_finite(shards: list[Any]) -> bool:
    if all(shard.is_cpu for shard in shards) and sum(shard.numel() for shard in shards) <= _MOST_JOINED:
        total = torch._C._nn.flatten_dense_tensors(shards).sum()
    else:
        total = torch.stack([norm.to(shards[0].device) for norm in torch._foreach_norm(shards)]).sum()
    # A total can overflow, so a bad one is only a suspicion.
    return math.isfinite(abs(total.item())) or all(shard.isfinite().all() for shard in shards)


def _largest(shards: list[Any]) -> Any:
    """The largest size of any number, on the device. It cannot overflow, and is NaN if any number is."""
    filled = [shard for shard in shards if shard.numel()] or [shards[0].new_zeros(1)]
    return torch.stack(torch._foreach_norm(filled, math.inf)).max().float()


class _Mailbox:
    """Gets numbers from a CUDA device while the script goes on.

    The device copies each into a *slot* of pinned memory once it has come that far. A thread watches the slots, so the
    answer is given even if the script then hangs. It makes no call to CUDA, as that would break a graph's capture.
    """

    def __init__(self) -> None:
        self._expected: queue.Queue[tuple[Any, Answer]] = queue.Queue()
        self._free: queue.SimpleQueue[Any] = queue.SimpleQueue()
        threading.Thread(target=self._deliver, daemon=True).start()
        atexit.register(self._wait_for_the_rest)

    def expect(self, number: Any, answer: Answer) -> None:
        try:
            slot = self._free.get_nowait()
        except queue.Empty:
            slot = torch.zeros((), dtype=torch.float32, device="cpu").pin_memory()
        slot.fill_(_NOT_YET)
        slot.copy_(number, non_blocking=True)
        self._expected.put((slot, answer))

    def _deliver(self) -> None:
        while True:
            slot, answer = self._expected.get()
            while slot.item() == _NOT_YET:
                time.sleep(_POLL_SECONDS)
            answer(math.isfinite(slot.item()))
            self._free.put(slot)
            self._expected.task_done()

    def _wait_for_the_rest(self) -> None:
        deadline = time.monotonic() + _SECONDS_AT_EXIT  # a device that has failed never answers
        while self._expected.unfinished_tasks and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)


@functools.cache
def _mailbox(pid: int) -> _Mailbox:
    """One for each process, since a fork has no thread."""
    return _Mailbox()
