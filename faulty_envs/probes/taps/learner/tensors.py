"""Small questions about tensors. Each is asked of this rank's shard, and needs no `float64` on a device."""

from __future__ import annotations

import functools
from typing import Any

from faulty_envs.probes.taps.learner import sharding
from faulty_envs.probes.taps.learner.library import torch


def numbers(tensor: Any) -> Any:
    """A view, outside any autograd graph."""
    return sharding.local(sharding.kept(tensor)).detach()


def snapshot(tensor: Any) -> Any:
    return numbers(tensor).clone()


def shape_of(tensor: Any) -> str:
    return "x".join(map(str, tensor.shape))


def is_computed(tensor: Any) -> bool:
    """From other weights, as a noisy layer's weight is."""
    return sharding.kept(tensor).grad_fn is not None


def is_uniform(tensor: Any) -> bool:
    values = numbers(tensor)
    return not values.numel() or bool(values.min() == values.max())


def is_nonzero(gradient: Any) -> bool:
    if gradient is None:
        return False
    return bool((gradient._values() if gradient.is_sparse else numbers(gradient)).any())


def are_same(one: Any, other: Any) -> bool:
    one, other = numbers(one), numbers(other)
    return (one.shape, one.dtype, one.device) == (other.shape, other.dtype, other.device) and bool(one.equal(other))


def move(start: Any, end: Any) -> Any:
    """The way from one to the other, which has the same shape."""
    start = numbers(start).float()
    return numbers(end).to(start) - start


def length(tensor: Any) -> float:
    return float(numbers(tensor).float().norm())


def largest(tensor: Any) -> float:
    """The size of its largest number."""
    values = numbers(tensor)
    return float(values.abs().max()) if values.numel() else 0.0


def count_of_floats(value: Any) -> int:
    """0 unless it is a plain tensor of floats."""
    is_plain = type(value) is torch.Tensor and not torch._C._functorch.is_functorch_wrapped_tensor(value)
    return int(value.numel()) if is_plain and value.is_floating_point() else 0


def is_parameter(tensor: Any) -> bool:
    """And not a view that stands in for one."""
    return type(tensor) is torch.nn.Parameter


def address(tensor: Any) -> int:
    """Of its numbers in memory. 0 if it has none of its own."""
    if torch._C._functorch.is_functorch_wrapped_tensor(tensor) or tensor.is_sparse:
        return 0
    return int(sharding.local(tensor).data_ptr())


def cosine(one: Any, other: Any) -> float:
    """0 if either has no direction, or if they cannot be compared."""
    if other is None or other.is_sparse or numbers(one).shape != numbers(other).shape:
        return 0.0
    lengths = length(one) * length(other)
    return float((numbers(one) * numbers(other).to(one)).sum()) / lengths if lengths else 0.0


def sum_and_length(tensor: Any) -> list[float]:
    values = numbers(tensor).cpu().double()
    return [float(values.sum()), float(values.norm())]


def fingerprint(weight: Any) -> float:
    """About 1 in size, and the same for a copy. A norm would not do, since orthogonal weights all have the same."""
    values = numbers(weight).cpu().float().flatten()
    return float(projected(values) / (values.norm() + 1e-30))


def projected(rows: Any, *width: int) -> Any:
    """Each row, onto `width` fixed directions. In `float32`, even where the script has asked for autocast."""
    with torch._C._DisableAutocast():
        return rows.float() @ noise(rows.shape[-1], *width).to(rows.device)


@functools.lru_cache(maxsize=64)
def noise(*shape: int) -> Any:
    """The same in every twin, and drawn from none of the script's generators."""
    with torch._C._DisableFuncTorch():  # vmap would refuse a random draw, or make one for each slice
        return torch.randn(*shape, generator=torch.Generator().manual_seed(0), device="cpu", dtype=torch.float32)
