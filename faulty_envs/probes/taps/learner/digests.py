"""Short fingerprints of tensors. None keeps a copy.

A digest reads `64x4:1a2b3c4d:5e6f7a8b:9c0d1e2f`: the shape, a checksum of the numbers, and a checksum of what is left
of them in each of `PRECISIONS` that is lower than their own. A checkpoint may hold them in one of those.
"""

from __future__ import annotations

import sys
import zlib
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

PRECISIONS = ("float16", "bfloat16", "float32")

_MOST_ELEMENTS = 16384
_CHUNK = 2**20
_UNREADABLE = (RuntimeError, TypeError, ValueError)  # such as a lazy, a sparse or a meta tensor


def of_tensor(tensor: Any, known: str | None = None) -> str | None:
    """Of a sample, if it is large. `known` is its last digest, which saves work if it has not changed."""
    try:
        forms = _forms(_sample(tensor))
        exact = f"{shape_of(tensor)}:{_checksum(next(forms))}"
        if known and known.startswith(exact):
            return known
        return ":".join([exact, *map(_checksum, forms)])
    except _UNREADABLE:
        return None


def of_whole(tensor: Any) -> str | None:
    """Of every number, summed on its own device. None if the sample is all of it."""
    torch = sys.modules["torch"]
    try:
        if tensor.numel() <= _MOST_ELEMENTS or not tensor.is_floating_point():
            return None
        chunks = tensor.detach().reshape(-1).split(_CHUNK)
        sums = [[form.contiguous().view(torch.int32).sum(dtype=torch.int32) for form in _forms(c)] for c in chunks]
        return ":".join([shape_of(tensor), *(_checksum(torch.stack(of_form).cpu()) for of_form in zip(*sums))])
    except _UNREADABLE:
        return None


def shape_of(tensor: Any) -> str:
    return "x".join(map(str, tensor.shape))


def parameters(optimizer: Any) -> list[Any]:
    return [weight for group in optimizer.param_groups for weight in group["params"]]


def of_state(optimizer: Any) -> dict[str, str]:
    """One for each key, such as `exp_avg`, over all the parameters. In place of a shape stands a count of numbers."""
    values = defaultdict(list)
    for weight in parameters(optimizer):
        for key, value in optimizer.state.get(weight, {}).items():
            if value is not None:
                values[str(key)].extend(_leaves(value))
    return {key: _of_leaves(leaves) for key, leaves in values.items()}


def kind_of(optimizer: Any) -> str:
    """What stays the same from one life to the next: its class, and its parameters' shapes."""
    shapes = ascii([shape_of(weight) for weight in parameters(optimizer)])
    return f"{type(optimizer).__name__}:{zlib.crc32(shapes.encode()):08x}"


def _leaves(value: Any) -> list[Any]:
    """Floats, and samples of tensors. A step count may be saved as a number, and come back as a tensor."""
    if isinstance(value, (list, tuple)):
        return [leaf for item in value for leaf in _leaves(item)]
    if not isinstance(value, sys.modules["torch"].Tensor):
        return [float(value)] if isinstance(value, (int, float)) else []
    try:
        if value.ndim == 0 and not value.is_complex():
            return [float(value)]
        return [_sample(value)]
    except _UNREADABLE:
        return []


def _of_leaves(leaves: list[Any]) -> str:
    torch = sys.modules["torch"]
    numbers = [leaf for leaf in leaves if isinstance(leaf, float)]
    samples = [leaf for leaf in leaves if not isinstance(leaf, float)]
    if numbers or not samples:
        samples.append(torch.tensor(numbers, dtype=torch.float64, device="cpu"))
    try:
        joined = torch.cat(samples)
        return ":".join([shape_of(joined), *map(_checksum, _forms(joined))])
    except _UNREADABLE:
        return "unreadable"


def _sample(tensor: Any) -> Any:
    flat = tensor.detach().ravel()
    if flat.numel() > _MOST_ELEMENTS:
        flat = flat[:: flat.numel() // _MOST_ELEMENTS | 1].contiguous()  # an odd stride visits every column
    return flat.cpu()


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
