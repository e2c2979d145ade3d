"""Weights that FSDP spreads over the ranks.

Each rank keeps a *shard* of such a weight. To run a layer, the ranks put together a *gathered* copy, and free its
memory again soon after. The tap follows the shard, which can be read at any time without asking another rank.
`fully_shard` keeps it in a DTensor. The older `FullyShardedDataParallel` joins many weights in one *flat* parameter.
"""

from __future__ import annotations

import functools
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from faulty_envs.probes.taps.learner.library import torch
from faulty_envs.probes.taps.patching import patch_once

_FULLY_SHARD = "torch.distributed.fsdp._fully_shard"

# FSDP's own record of each weight, by the id of the gathered copy that it holds.
_records: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
_own_passes: list[None] = []  # those under way. Not by thread, since a GPU runs the hooks on its own.


def kept(tensor: Any) -> Any:
    """The parameter that the script keeps and trains, if this is a gathered copy of it. Otherwise the tensor itself."""
    if record := _records.get(id(tensor)):
        return record.sharded_param
    return tensor._base if is_flat(tensor._base) else tensor


def is_flat(tensor: Any) -> bool:
    return getattr(tensor, "_is_flat_param", False)


def local(tensor: Any) -> Any:
    """A plain tensor of the numbers that this rank holds. Arithmetic on a DTensor may ask the other ranks."""
    shard = getattr(tensor, "_local_shard", tensor)  # a flat parameter's own data is at times the gathered copy
    return getattr(shard, "_local_tensor", shard)


def follow() -> None:
    """From here on, `kept` knows the gathered copies."""
    patch_once(f"{_FULLY_SHARD}._fsdp_param", _note_gathering)


def _note_gathering(module: Any) -> None:
    real = module.FSDPParam.to_unsharded

    @functools.wraps(real)
    def to_unsharded(record: Any) -> None:
        real(record)
        _records[id(record._unsharded_param)] = record

    module.FSDPParam.to_unsharded = to_unsharded


def allow_own_passes() -> None:
    """Let the tap go backward through the layers of `fully_shard` by itself, inside `unheard`."""
    patch_once(f"{_FULLY_SHARD}._fsdp_state", _patch_hooks)


@contextmanager
def unheard() -> Iterator[None]:
    """FSDP would take any backward pass for the script's own, and gather and reduce with ranks that make none."""
    _own_passes.append(None)
    try:
        yield
    finally:
        _own_passes.pop()


def _patch_hooks(module: Any) -> None:
    state, group = module.FSDPState, module.FSDPParamGroup
    pre_forward, pre_backward, post_backward = group.pre_forward, state._pre_backward, group.post_backward
    threads: set[int] = set()

    def save_copies_from_now_on(self: Any, *arguments: Any, **keywords: Any) -> Any:
        """The gathered weights are freed before the tap's pass, so the graph must have copies of its own."""
        if threading.get_ident() not in threads:
            threads.add(threading.get_ident())
            torch.autograd.graph.saved_tensors_hooks(_saved, lambda tensor: tensor).__enter__()
        return pre_forward(self, *arguments, **keywords)

    group.pre_forward = save_copies_from_now_on
    state._pre_backward = lambda self, gradient: gradient if _own_passes else pre_backward(self, gradient)
    group.post_backward = lambda self, *unused: None if _own_passes else post_backward(self, *unused)


def _saved(tensor: Any) -> Any:
    is_gathered = id(tensor) in _records or id(tensor._base) in _records
    return tensor.detach().clone() if is_gathered else tensor.detach()
