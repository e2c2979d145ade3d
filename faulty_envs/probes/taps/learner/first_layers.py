"""What goes into a network that is being trained.

A *first layer* is one that has been given data, and no result of other weights, while a gradient was being recorded.
"""

from __future__ import annotations

import functools
from typing import Any
from weakref import WeakValueDictionary

from faulty_envs.probes.taps.learner import modules
from faulty_envs.probes.taps.learner.library import torch
from faulty_envs.probes.taps.patching import Topic

_known: WeakValueDictionary[int, Any] = WeakValueDictionary()  # by id, since a module may have no hash


@functools.cache
def _attach() -> None:
    modules.runs.subscribe(_see_run)


def _see_run(module: Any, inputs: tuple[Any, ...]) -> None:
    records_gradient = torch.is_grad_enabled()
    if not (records_gradient or id(module) in _known) or not inputs or type(inputs[0]) is not torch.Tensor:
        return
    data = inputs[0]
    if data.layout != torch.strided or data.is_nested:
        return
    if data.requires_grad or not (axes := _axes_of_a_row(module)) or data.ndim < axes or not data.numel():
        return
    _known[id(module)] = module
    given.tell(id(module), data.reshape(-1, data.shape[-axes:].numel()), records_gradient)


def _axes_of_a_row(module: Any) -> int:
    """0 for a module that is no layer."""
    if isinstance(module, torch.nn.modules.conv._ConvNd):
        return len(module.kernel_size) + 1
    return int(isinstance(module, (torch.nn.Linear, torch.nn.LayerNorm, torch.nn.RNNBase, torch.nn.RNNCellBase)))


#: Told a number for the layer, its input as a table with one row for each sample, and whether a gradient is recorded.
given = Topic(_attach)
