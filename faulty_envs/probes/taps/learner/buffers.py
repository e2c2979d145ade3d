"""The running statistics that a network keeps beside its weights, such as a batch norm's."""

from __future__ import annotations

from typing import Any

from faulty_envs.probes.taps.learner import weights
from faulty_envs.probes.taps.learner.weights import Weight


def of_module(module: Any) -> list[Any]:
    """Its own. The buffers of any other layer that has weights may be noise, as in a noisy layer."""
    has_weights = any(tensor is not None for tensor in vars(module).get("_parameters", {}).values())
    if has_weights and not vars(module).get("track_running_stats"):
        return []
    buffers = vars(module).get("_buffers", {}).values()
    return [tensor for tensor in buffers if tensor is not None and tensor.is_floating_point() and not tensor.is_meta]


def of_network(network: Any) -> dict[str, Any]:
    """By their names in it."""
    own = {id(tensor) for module in network.modules() for tensor in of_module(module)}
    return {name: tensor for name, tensor in network.named_buffers() if id(tensor) in own}


def weights_by_name(network: Any) -> dict[str, Weight | None]:
    return {name: weights.find(tensor) for name, tensor in network.named_parameters()}
