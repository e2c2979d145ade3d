"""Read a weight or its gradient as a NumPy array of bounded size, and set either. All is of this rank's shard.

A *view* of a small tensor is all its numbers. Of a large one it is a few that stand for the rest.
"""

from __future__ import annotations

from typing import Any

from faulty_envs.probes.taps.learner import sharding, tensors
from faulty_envs.probes.taps.learner.library import torch

_SMALL, _SAMPLE = 4096, 1024
_DIRECTIONS = 8  # along each side of a matrix


def count(tensor: Any) -> int:
    return int(tensors.numbers(tensor).numel())


def is_matrix(tensor: Any) -> bool:
    """It has rows and columns, and so a smaller view."""
    return bool(tensors.numbers(tensor).ndim > 1 and count(tensor) > _SMALL)


def is_shard(tensor: Any) -> bool:
    return sharding.local(tensor) is not tensor


def precision(tensor: Any) -> float:
    """The relative size of one unit in the last place."""
    return float(torch.finfo(tensor.dtype).eps)


def of_weight(tensor: Any, whole: bool) -> Any:
    values = _real(tensors.numbers(tensor)).reshape(-1)
    if whole:
        return _on_host(values)
    stride = len(values) // _SAMPLE | 1  # an odd one visits every column
    return _on_host(values[::stride])


def of_gradient(tensor: Any, whole: bool) -> Any:
    """Projected and not sampled, since an embedding's gradient is zero in most rows."""
    gradient = _gradient(tensor)
    if whole:
        return _on_host(gradient.reshape(-1))
    columns = tensors.projected(gradient.flatten(1), _DIRECTIONS)
    return _on_host(tensors.projected(columns.T, _DIRECTIONS).reshape(-1)) / _DIRECTIONS


def factors_of_gradient(tensor: Any) -> list[Any]:
    """A column and a row whose product is the gradient's main part. A step along that still lowers the loss."""
    with torch._C._DisableAutocast():
        rows = _gradient(tensor).flatten(1).float()
        column = rows @ (tensors.projected(rows) @ rows)
        column = column / column.abs().max().clamp_min(1e-30)  # or its square could overflow
        column = column / column.norm().clamp_min(1e-30)
        return [_on_host(column), _on_host(column @ rows)]


def set_weight(tensor: Any, values: Any) -> None:
    """Through `.data`, which autograd does not count as a change."""
    _fill(tensors.numbers(tensor).data, values)


def set_gradient(tensor: Any, factors: list[Any]) -> None:
    """To the whole view that is given, or to the product of a column and a row."""
    if tensor.grad.is_sparse:
        return
    gradient = _real(tensors.numbers(tensor.grad))
    if len(factors) == 1:
        _fill(gradient, factors[0])
    else:
        column, row = (torch.tensor(factor, device=gradient.device) for factor in factors)
        column, row = column.view(-1, *[1] * (gradient.ndim - 1)), row.view(gradient.shape[1:])
        torch.mul(column, row, out=gradient)


def shake(tensor: Any, share: float) -> None:
    """Move each number by about that share of itself, in the same way wherever a tensor has this shape."""
    values = _real(tensors.numbers(tensor)).data
    if values.is_floating_point() and values.ndim:
        values.mul_((1 + share * tensors.noise(values.shape[-1])).to(values))


def _gradient(tensor: Any) -> Any:
    gradient = tensor.grad
    return _real(tensors.numbers(gradient.to_dense() if gradient.is_sparse else gradient))


def _real(values: Any) -> Any:
    return torch.view_as_real(values) if values.is_complex() else values


def _on_host(values: Any) -> Any:
    """A copy. NumPy has no bfloat16."""
    return values.to("cpu", values.dtype if values.element_size() == 8 else torch.float32, copy=True).numpy()


def _fill(target: Any, values: Any) -> None:
    target = _real(target)
    target.copy_(torch.tensor(values, device="cpu").view(target.shape))
