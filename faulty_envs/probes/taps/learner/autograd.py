"""Patch torch at the two places that every learner passes: taking a gradient, and applying a dense layer."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple


class Backward(NamedTuple):
    """One call for the gradient of a loss with respect to weights."""

    losses: list[Any]
    seeds: list[Any]  # the gradients at the losses
    weights: list[Any] | None  # those that were asked for, if not all
    accumulates: bool  # into `.grad`; otherwise the gradients are returned
    run: Callable[[list[Any]], Any]  # makes the real call, with these seeds


def watch_backward(torch: Any, watcher: Callable[[Backward], Any]) -> None:
    torch.autograd.backward = _watched(torch, torch.autograd.backward, "tensors", "grad_tensors", watcher)
    torch.autograd.grad = _watched(torch, torch.autograd.grad, "outputs", "grad_outputs", watcher)


def _watched(torch: Any, real: Any, losses_key: str, seeds_key: str, watcher: Callable[[Backward], Any]) -> Any:
    signature, accumulates = inspect.signature(real), losses_key == "tensors"

    @functools.wraps(real)
    def watched(*arguments: Any, **keywords: Any) -> Any:
        given = signature.bind(*arguments, **keywords).arguments
        for key in (losses_key, seeds_key, "inputs"):
            if inspect.isgenerator(given.get(key)):  # such as `parameters()`, which can be read only once
                given[key] = list(given[key])
        losses, weights = _listed(given[losses_key]), _listed(given.get("inputs"))
        plain = all(isinstance(tensor, torch.Tensor) for tensor in losses + weights)
        # A gradient that is itself differentiated, or is taken of an activation, is a part of the loss.
        if not plain or given.get("create_graph") or not all(weight.is_leaf for weight in weights):
            return real(**given)
        seeds = _listed(given.get(seeds_key)) or [None] * len(losses)
        if any(not loss.requires_grad or (seed is None and loss.numel() != 1) for loss, seed in zip(losses, seeds)):
            return real(**given)  # which raises the script's own error
        seeds = [torch.ones_like(loss) if seed is None else seed for loss, seed in zip(losses, seeds)]
        return watcher(Backward(losses, seeds, weights or None, accumulates, lambda s: real(**{**given, seeds_key: s})))

    return watched


def _listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, (list, tuple)) else [value]


def watch_dense_layers(
    torch: Any, see: Callable[[Any], None], alter: Callable[[Any, Any, Any], Any] | None = None
) -> None:
    """`see` gets each weight before it is used. `alter` makes a new output of the input, weight and output."""
    real = torch.nn.functional.linear

    def linear(input: Any, weight: Any, bias: Any = None) -> Any:
        plain = unwrapped(torch, weight)
        see(plain)
        output = real(input, weight, bias)
        return alter(input, plain, output) if alter else output

    torch.jit._builtins._register_builtin(linear, "aten::linear")  # TorchScript would try to compile ours
    torch.nn.functional.linear = linear


def unwrapped(torch: Any, tensor: Any) -> Any:
    """Under vmap, as in an ensemble, the whole tensor of which this is a slice."""
    functorch = torch._C._functorch
    while functorch.is_functorch_wrapped_tensor(tensor):
        tensor = functorch.get_unwrapped(tensor)
    return tensor
