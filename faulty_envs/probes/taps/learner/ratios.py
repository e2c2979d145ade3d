"""Find the ratio of a new probability to an old one in a loss, as PPO and TRPO have it. These forms are known:

ratio.clamp(0.8, 1.2) * advantage
log_ratio.clamp(-0.22, 0.18).exp() * advantage
(log_prob - old).exp() * advantage
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from faulty_envs.probes.taps.learner import gradients
from faulty_envs.probes.taps.learner.graph import REARRANGING, Graph, edge_into, operation, sources
from faulty_envs.probes.taps.learner.library import torch

# One of these is on the way from a head to a probability. A spread that is clamped and multiplies noise has none.
_MAKE_A_PROBABILITY = {"Gather", "Index", "Log", "LogSoftmax", "Logsumexp", "NllLoss", "Pow", "Sum", "Softmax"}
_MAKE_A_PROBABILITY |= {"BinaryCrossEntropyWithLogits"}
_CLAMPS = {"Clamp", "Hardtanh"}
_PASS_A_RATIO_ON = REARRANGING | {"Neg", "Minimum", "Maximum", "Where"}
_WIDEST_CLIP = 10  # a wider clamp only guards against an overflow


class Ratio(NamedTuple):
    values: Any  # of the samples that count in the loss, as a NumPy array
    is_clipped: bool
    weights: list[Any]  # that the new probability depends on


def find(call: gradients.Backward) -> Ratio | None:
    *_, nodes = call.graph.layers
    search = _Search(nodes)
    clipped = search.clipped()
    found = clipped or search.unclipped()
    if not found:
        return None
    # A padded sample has a ratio too, but no gradient on either side of the clamp.
    edges = [edge for node in found for edge in (torch.autograd.graph.GradientEdge(node, 0), edge_into(node))]
    pulls = gradients.own_pass(call.losses, edges, call.seeds)
    counted = []
    for values, after, before in zip(found.values(), pulls[::2], pulls[1::2]):
        if after is not None and before is not None and after.shape == before.shape:
            counted.append(values.detach()[(after != 0) | (before != 0)].float().cpu())
    return Ratio(torch.cat(counted).numpy(), bool(clipped), Graph(found).leaves()) if counted else None


class _Search:
    """Among the nodes between the heads and the loss, inputs first. Each answer gives the ratios by their node."""

    def __init__(self, nodes: list[Any]) -> None:
        self._nodes, self._users = nodes, defaultdict(list)
        self._from_a_probability: set[Any] = set()
        for node in nodes:
            for source in sources(node):
                self._users[source].append(node)
            is_fused = isinstance(node, torch.autograd.function.BackwardCFunction)  # as a language model's head may be
            if (
                is_fused
                or operation(node) in _MAKE_A_PROBABILITY
                or self._from_a_probability.intersection(sources(node))
            ):
                self._from_a_probability.add(node)

    def clipped(self) -> dict[Any, Any]:
        found = {}
        for node in self._candidates(_CLAMPS):
            low, high = _bounds(node)
            if 0 < low < 1 < high < _WIDEST_CLIP and self._next(node, "Mul"):
                found[node] = node._saved_self
            elif -1 < low < 0 < high < 1 and any(self._next(power, "Mul") for power in self._next(node, "Exp")):
                found[node] = node._saved_self.detach().exp()
        return found

    def unclipped(self) -> dict[Any, Any]:
        found = {}
        for node in self._candidates({"Exp"}):
            result = node._saved_result
            is_weighed = any(_weighs_each(product, result) for product in self._next(node, "Mul"))
            if is_weighed and _subtracts_a_constant(node):
                found[node] = result
        return found

    def _candidates(self, operations: set[str]) -> Iterator[Any]:
        return (node for node in self._nodes if node in self._from_a_probability and operation(node) in operations)

    def _next(self, node: Any, wanted: str) -> list[Any]:
        """The nodes of that operation which get this node's numbers."""
        return _first(node, lambda each: self._users[each], wanted, _PASS_A_RATIO_ON)


def _first(start: Any, neighbours: Callable[[Any], list[Any]], wanted: str, passing: set[str]) -> list[Any]:
    found, waiting, seen = [], list(neighbours(start)), set()
    while waiting:
        if (node := waiting.pop()) not in seen:
            seen.add(node)
            if operation(node) == wanted:
                found.append(node)
            elif operation(node) in passing:
                waiting += neighbours(node)
    return found


def _subtracts_a_constant(power: Any) -> bool:
    differences = _first(power, sources, "Sub", REARRANGING | _CLAMPS | {"Sum", "Neg"})
    return any(len(sources(difference)) == 1 for difference in differences)


def _weighs_each(product: Any, ratios: Any) -> bool:
    """By a constant for each sample. Python's own numbers have 8 bytes."""
    if len(sources(product)) != 1:
        return False
    constant = getattr(product, "_saved_other" if product.next_functions[0][0] else "_saved_self", None)
    if not isinstance(constant, torch.Tensor):
        return False
    return bool(constant.numel() == ratios.numel() and (constant.ndim or constant.element_size() < 8))


def _bounds(clamp: Any) -> list[float]:
    """NaN for one that is missing, or that differs by sample."""
    saved: list[Any] = [
        getattr(clamp, f"_saved_{end}", getattr(clamp, f"_saved_{end}_val", None)) for end in ("min", "max")
    ]
    are_single = [bound is not None and (not isinstance(bound, torch.Tensor) or bound.numel() == 1) for bound in saved]
    return [float(bound) if is_single else float("nan") for bound, is_single in zip(saved, are_single)]
