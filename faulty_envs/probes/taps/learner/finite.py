"""Did a step leave the weights finite? This is asked at every update of every run, so it must cost next to nothing."""

from __future__ import annotations

import atexit
import functools
import math
import os
import queue
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from faulty_envs.probes.taps.learner import sharding
from faulty_envs.probes.taps.learner.library import torch

#: Given None for weights that cannot be read, such as those on the meta device.
Answer = Callable[["bool | None"], None]

_MOST_READ_AS_BYTES = 50_000  # numbers. Beyond that, torch's reductions are quicker.
_TOP_BYTES = slice(
    3 if sys.byteorder == "little" else 0, None, 4
)  # of each float32: its sign, and most of its exponent
_NOT_YET = -1.0  # no size is negative
_POLL_SECONDS, _SECONDS_AT_EXIT = 0.002, 5


class FiniteTest:
    """For one optimizer. It looks at this rank's part of the weights that have a gradient."""

    def __init__(self) -> None:
        self._addresses: list[int] = []
        self._memory: list[Any] = []

    def ask(self, optimizer: Any, answer: Answer) -> None:
        """For a CUDA device, another thread answers later."""
        stepped = [tensor for group in optimizer.param_groups for tensor in group["params"] if tensor.grad is not None]
        try:
            if not stepped or self._bytes_look_finite(stepped):
                is_finite: bool | None = True
            elif stepped[0].is_cuda and len({tensor.device for tensor in stepped}) == 1:
                _mailbox(os.getpid()).expect(_largest(stepped), answer)
                return
            else:
                is_finite = _are_finite(stepped)
        except RuntimeError:
            is_finite = None
        answer(is_finite)

    def _bytes_look_finite(self, stepped: list[Any]) -> bool:
        """The quick way, for a small network on the CPU: any call of torch's would add 3% to its update.

        The top byte of a NaN or an infinity is 0x7F or 0xFF. So is that of a huge number, so False settles nothing.
        """
        addresses = [tensor.data_ptr() for tensor in stepped]
        if addresses != self._addresses:
            self._addresses, self._memory = addresses, _memory_of(stepped)
        top_bytes = b"".join(self._memory)[_TOP_BYTES]
        return bool(top_bytes) and 0x7F not in top_bytes and 0xFF not in top_bytes


def _memory_of(stepped: list[Any]) -> list[Any]:
    """Empty unless they are few, and plain `float32`. Not by `numpy()`, after which torch can resize no tensor."""
    are_plain = all(
        type(tensor) is torch.nn.Parameter
        and tensor.is_cpu
        and tensor.dtype == torch.float32
        and tensor.is_contiguous()
        for tensor in stepped
    )
    if not are_plain or sum(tensor.numel() for tensor in stepped) > _MOST_READ_AS_BYTES:
        return []
    import ctypes  # torch has loaded it, and a Python without torch may lack it

    memory = []
    for tensor in stepped:
        numbers: Any = (ctypes.c_float * tensor.numel()).from_address(tensor.data_ptr())
        numbers.owner = tensor.data  # so that no other tensor can come to have this address
        memory.append(numbers)
    return memory


def _are_finite(stepped: list[Any]) -> bool:
    shards = [sharding.local(tensor) for tensor in stepped]
    with torch.no_grad():
        total = torch.stack([norm.to(shards[0].device) for norm in torch._foreach_norm(shards)]).sum()
        # A norm can overflow, so a bad one is only a suspicion.
        return math.isfinite(total.item()) or all(shard.isfinite().all() for shard in shards)


def _largest(stepped: list[Any]) -> Any:
    """The largest size of any number, on the device. It cannot overflow, and is NaN if any number is."""
    shards = [sharding.local(tensor) for tensor in stepped]
    with torch.no_grad():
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
