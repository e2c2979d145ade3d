"""The two moments of an update: its gradients are ready, and its step is taken.

Unlike the other topics, these leave `torch.compile` and activation checkpoints as they are.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from faulty_envs.probes.taps.learner import optimizers, sharding
from faulty_envs.probes.taps.learner.graph import Graph
from faulty_envs.probes.taps.learner.library import is_in_backward, torch
from faulty_envs.probes.taps.learner.topic import Topic
from faulty_envs.probes.taps.patching import changing, wrapping

_stepping: list[Any] = []  # an optimizer's step may call its parent class's, or that of another which it wraps
_optimizers_made: list[None] = []


class Trained(NamedTuple):
    tensor: Any  # it has a gradient
    settings: dict[str, float]  # the optimizer's numbers for it, such as `lr`
    loss_scale: float = 1.0  # that the gradient still holds, since a fused optimizer divides by it itself


def _count_optimizers(_: object) -> None:
    optimizers.made.subscribe(lambda optimizer: _optimizers_made.append(None))


def _before_step(optimizer: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    _stepping.append(optimizer)
    if len(_stepping) > 1:
        return None
    if callable(keywords.get("closure")):
        return arguments, {**keywords, "closure": _telling_afterwards(keywords["closure"], optimizer)}
    if len(arguments) > 1 and callable(arguments[1]):  # the first is the optimizer
        return (optimizer, _telling_afterwards(arguments[1], optimizer), *arguments[2:]), keywords
    gradients_ready.tell(_trained_by(optimizer))
    return None


def _telling_afterwards(closure: Callable[[], Any], optimizer: Any) -> Callable[[], Any]:
    """Lightning takes its gradients inside the step. L-BFGS takes several there, and each is told."""

    def closure_and_tell() -> Any:
        loss = closure()
        gradients_ready.tell(_trained_by(optimizer))
        return loss

    return closure_and_tell


def _after_step(optimizer: Any, *_: object) -> None:
    _stepping.pop()
    if not _stepping:
        step_taken.tell()


def _trained_by(optimizer: Any) -> list[Trained]:
    scale = getattr(optimizer, "grad_scale", None)
    trained = []
    for group in optimizer.param_groups:
        settings = dict(pair for key in optimizer.defaults for pair in _numbers(key, group.get(key)))
        own = (tensor for tensor in group["params"] if tensor.grad is not None)
        trained += [Trained(tensor, settings, 1.0 if scale is None else float(scale)) for tensor in own]
    return trained


def _numbers(key: str, value: Any) -> list[tuple[str, float]]:
    if isinstance(value, (tuple, list)):
        return [pair for index, item in enumerate(value) for pair in _numbers(f"{key}[{index}]", item)]
    is_a_number = isinstance(value, (int, float)) or (isinstance(value, torch.Tensor) and value.numel() == 1)
    return [(key, float(value))] if is_a_number and not isinstance(value, bool) else []


def _after_backward(real: Callable[..., None], tensors: Any, *arguments: Any, **keywords: Any) -> None:
    real(tensors, *arguments, **keywords)
    if not (_optimizers_made or is_in_backward()):
        losses = tensors if isinstance(tensors, (tuple, list)) else [tensors]
        _tell_without_an_optimizer(Graph(getattr(loss, "grad_fn", None) for loss in losses).leaves())


def _after_grad(real: Callable[..., Any], outputs: Any, inputs: Any, *arguments: Any, **keywords: Any) -> Any:
    if _optimizers_made or is_in_backward() or keywords.get("create_graph") or isinstance(inputs, dict):
        return real(outputs, inputs, *arguments, **keywords)
    wanted = [inputs] if isinstance(inputs, torch.Tensor) else list(inputs)
    gradients = real(outputs, wanted, *arguments, **keywords)
    leaves = [(leaf, own) for leaf, own in zip(wanted, gradients) if getattr(leaf, "is_leaf", False)]
    kept = [leaf.grad for leaf, _ in leaves]
    for leaf, gradient in leaves:  # lent, so that listeners find every gradient in one place
        leaf.grad = None if gradient is None else gradient.contiguous()
    _tell_without_an_optimizer([leaf for leaf, _ in leaves])
    for (leaf, _), gradient in zip(leaves, kept):
        leaf.grad = gradient
    return gradients


def _tell_without_an_optimizer(leaves: list[Any]) -> None:
    """The script takes the step by hand, at some later time."""
    gradients_ready.tell([Trained(sharding.kept(leaf), {}) for leaf in leaves if leaf.grad is not None])
    step_taken.tell()


_patches = (
    optimizers.hooking("pre", _before_step),
    optimizers.hooking("post", _after_step),
    changing("torch.optim.optimizer", _count_optimizers),
    wrapping("torch.autograd:backward", _after_backward),
    wrapping("torch.autograd:grad", _after_grad),
)
#: Told a list of `Trained`. In a process that has made no optimizer, each call for a gradient counts as an update.
gradients_ready = Topic(*_patches)
step_taken = Topic(*_patches)
