"""Short fingerprints of tensors. None keeps a copy.

A digest reads `64x4:1a2b3c4d:5e6f7a8b:9c0d1e2f`: the shape, a checksum of the numbers, and a checksum of what is left
of them in each of `PRECISIONS` that is lower than their own. A checkpoint may hold them in one of those.
Of a sharded tensor, it is the digest of this rank's shard.
"""

from __future__ import annotations

import zlib
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from faulty_envs.probes.taps.learner import optimizers, tensors
from faulty_envs.probes.taps.learner.library import torch

PRECISIONS = ("float16", "bfloat16", "float32")

_MOST_ELEMENTS = 16384
_CHUNK = 2**20
_UNREADABLE = (RuntimeError, TypeError, ValueError, AttributeError)  # a lazy, a sparse or a meta tensor, or None


def of_tensor(tensor: Any, known: str | None = None) -> str | None:
    """Of a sample, if it is large. `known` is its last digest, which saves work if it has not changed."""
    try:
        numbers = tensors.numbers(tensor)
        forms = _forms(_sample(numbers))
        exact = f"{tensors.shape_of(numbers)}:{_checksum(next(forms))}"
        if known and known.startswith(exact):
            return known
        return ":".join([exact, *map(_checksum, forms)])
    except _UNREADABLE:
        return None


def of_whole(tensor: Any) -> str | None:
    """Of every number, summed on its own device. None if the sample is all of it."""
    try:
        numbers = tensors.numbers(tensor)
        if numbers.numel() <= _MOST_ELEMENTS or not numbers.is_floating_point():
            return None
        chunks = numbers.reshape(-1).split(_CHUNK)
        sums = [[form.contiguous().view(torch.int32).sum(dtype=torch.int32) for form in _forms(c)] for c in chunks]
        checksums = [_checksum(torch.stack(of_form).cpu()) for of_form in zip(*sums)]
        return ":".join([tensors.shape_of(numbers), *checksums])
    except _UNREADABLE:
        return None


def of_state(optimizer: Any) -> dict[str, str]:
    """One for each key, such as `exp_avg`, over all the parameters. In place of a shape stands a count of numbers."""
    values = defaultdict(list)
    for weight in optimizers.tensors_of(optimizer):
        for key, value in optimizer.state.get(weight, {}).items():
            if value is not None:
                values[str(key)].extend(_leaves(value))
    return {key: _of_leaves(leaves) for key, leaves in values.items()}


def kind_of(optimizer: Any) -> str:
    """What stays the same from one life to the next: its class, and its parameters' shapes."""
    shapes = ascii([tensors.shape_of(weight) for weight in optimizers.tensors_of(optimizer)])
    return f"{type(optimizer).__name__}:{zlib.crc32(shapes.encode()):08x}"


def size_of(optimizer: Any) -> int:
    """How many numbers it trains, of those that can be read."""
    return sum(tensors.numbers(tensor).numel() for tensor in optimizers.tensors_of(optimizer) if of_tensor(tensor))


def _leaves(value: Any) -> list[Any]:
    """Floats, and samples of tensors. A step count may be saved as a number, and come back as a tensor."""
    if isinstance(value, (list, tuple)):
        return [leaf for item in value for leaf in _leaves(item)]
    if not isinstance(value, torch.Tensor):
        return [float(value)] if isinstance(value, (int, float)) else []
    try:
        numbers = tensors.numbers(value)
        return [float(numbers) if numbers.ndim == 0 and not numbers.is_complex() else _sample(numbers)]
    except _UNREADABLE:
        return []


def _of_leaves(leaves: list[Any]) -> str:
    numbers = [leaf for leaf in leaves if isinstance(leaf, float)]
    samples = [leaf for leaf in leaves if not isinstance(leaf, float)]
    if numbers or not samples:
        samples.append(torch.tensor(numbers, dtype=torch.float64, device="cpu"))
    try:
        joined = torch.cat(samples)
        return ":".join([tensors.shape_of(joined), *map(_checksum, _forms(joined))])
    except _UNREADABLE:
        return "unreadable"


def _sample(numbers: Any) -> Any:
    """Always a copy: once NumPy has seen a tensor's memory, torch can never again resize that, as FSDP must."""
    flat = numbers.ravel()
    if flat.numel() > _MOST_ELEMENTS:
        flat = flat[:: flat.numel() // _MOST_ELEMENTS | 1].contiguous()  # an odd stride visits every column
    return flat.to("cpu", copy=True)


def _forms(numbers: Any) -> Iterator[Any]:
    """As they are, and rounded to `PRECISIONS`. Short floats are widened, so that equal numbers have equal bytes."""
    if not numbers.is_floating_point():
        yield numbers
    elif numbers.element_size() == 8:
        yield numbers
        yield from (rounded.double() for rounded in (numbers.half(), numbers.bfloat16(), numbers.float()))
    else:
        yield numbers.float()
        yield from (numbers.half().float(), numbers.bfloat16().float())


def _checksum(numbers: Any) -> str:
    return f"{zlib.crc32(numbers.numpy()):08x}"
