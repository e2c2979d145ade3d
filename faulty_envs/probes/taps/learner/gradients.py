"""Calls for a gradient: `backward` and `torch.autograd.grad`.

Listeners are told before the real call and after it, and so can hold no lock across it. On a GPU it runs on another
thread, which might wait for that lock for ever.
"""

from __future__ import annotations

import functools
import inspect
from typing import Any

from faulty_envs.probes.taps.learner import sharding, switches
from faulty_envs.probes.taps.learner.graph import Graph
from faulty_envs.probes.taps.learner.library import is_in_backward, torch
from faulty_envs.probes.taps.learner.topic import Topic
from faulty_envs.probes.taps.patching import changing

_real: dict[str, Any] = {}


class Backward:
    """One call for the gradient of losses with respect to weights."""

    def __init__(self, losses: list[Any], seeds: list[Any], wanted: list[Any], accumulates: bool) -> None:
        self.losses = losses
        self.seeds = seeds  # the gradients at the losses
        self.accumulates = accumulates  # into `.grad`; otherwise the gradients are returned
        self.discarded = False  # a listener sets this, and the script then gets zeros
        self.returned: Any = None
        self._wanted = wanted

    @functools.cached_property
    def graph(self) -> Graph:
        return Graph(loss.grad_fn for loss in self.losses)

    def weights(self) -> list[Any]:
        """The tensors that get a gradient."""
        return [sharding.kept(leaf) for leaf in self._wanted or self.graph.leaves()]

    def gradients(self) -> list[Any]:
        """One for each of `weights()`, once they are given. Some may be None."""
        return [weight.grad for weight in self.weights()] if self.accumulates else list(self.returned)


def _patch_autograd(torch: Any) -> None:
    switches.run_uncompiled()
    switches.keep_activations()
    sharding.follow()
    _real["grad"] = torch.autograd.grad
    torch.autograd.backward = _watched(torch.autograd.backward, "tensors", "grad_tensors", accumulates=True)
    torch.autograd.grad = _watched(torch.autograd.grad, "outputs", "grad_outputs", accumulates=False)


#: Each is told the `Backward`.
asked = Topic(changing("torch", _patch_autograd))
given = Topic(changing("torch", _patch_autograd))


def own_pass(outputs: list[Any], inputs: list[Any], seeds: list[Any], create_graph: bool = False) -> tuple[Any, ...]:
    """A gradient for the tap's own use. The graph stays as it was, and neither listeners nor other ranks hear of it."""
    with sharding.unheard():
        return tuple(
            _real["grad"](outputs, inputs, seeds, retain_graph=True, create_graph=create_graph, allow_unused=True)
        )


def _watched(real: Any, losses_key: str, seeds_key: str, accumulates: bool) -> Any:
    signature = inspect.signature(real)

    @functools.wraps(real)
    def watched(*arguments: Any, **keywords: Any) -> Any:
        named = signature.bind(*arguments, **keywords).arguments
        for key in (losses_key, seeds_key, "inputs"):
            if inspect.isgenerator(named.get(key)):  # such as `parameters()`, which can be read only once
                named[key] = list(named[key])
        losses, wanted = _listed(named[losses_key]), _listed(named.get("inputs"))
        seeds = _listed(named.get(seeds_key)) or [None] * len(losses)
        if named.get("create_graph") or is_in_backward() or not _trains_weights(losses, seeds, wanted):
            return real(**named)
        seeds = [torch.ones_like(loss) if seed is None else seed for loss, seed in zip(losses, seeds)]
        call = Backward(losses, seeds, wanted, accumulates)
        asked.tell(call)
        if call.discarded:
            named[seeds_key] = [torch.zeros_like(seed) for seed in seeds]
        # Running the graph for zeros takes time. DistributedDataParallel waits for its hooks, though.
        if call.discarded and accumulates and not _is_distributed():
            _give_zeros(call.weights())
        else:
            call.returned = real(**named)
        given.tell(call)
        return call.returned

    return watched


def _trains_weights(losses: list[Any], seeds: list[Any], wanted: list[Any]) -> bool:
    """A gradient that is taken of an activation is a part of the loss. A wrong call must raise the script's error."""
    if not all(isinstance(tensor, torch.Tensor) for tensor in losses + wanted):
        return False
    is_valid = all(loss.requires_grad and (seed is not None or loss.numel() == 1) for loss, seed in zip(losses, seeds))
    return is_valid and all(tensor.is_leaf for tensor in wanted)


def _is_distributed() -> bool:
    return bool(torch.distributed.is_available() and torch.distributed.is_initialized())


def _give_zeros(weights: list[Any]) -> None:
    for weight in weights:
        if weight.grad is None:
            weight.grad = torch.zeros_like(weight)


def _listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, (list, tuple)) else [value]
