"""Recurrent layers: each single step that one of torch's own takes."""

from __future__ import annotations

from typing import Any, NamedTuple

from faulty_envs.probes.taps.learner.library import is_in_backward, torch
from faulty_envs.probes.taps.learner.topic import Topic
from faulty_envs.probes.taps.patching import changing


class Step(NamedTuple):
    """Each array is NumPy's, with a row for each sequence."""

    inputs: Any
    before: Any  # the hidden state; None if none was given
    after: Any


def is_recurrent(module: Any) -> bool:
    return isinstance(module, (torch.nn.RNNBase, torch.nn.RNNCellBase))


def _hook_every_module(torch: Any) -> None:
    def after_forward(module: Any, arguments: tuple[Any, ...], result: Any) -> None:
        if not is_recurrent(module) or is_in_backward() or not arguments or not torch.is_tensor(arguments[0]):
            return
        is_a_cell = isinstance(module, torch.nn.RNNCellBase)
        inputs, after = _rows(arguments[0]), _state(result if is_a_cell else result[1], is_a_cell)
        if len(inputs) == len(after):
            before = arguments[1] if len(arguments) > 1 else None
            stepped.tell(module, Step(inputs, None if before is None else _state(before, is_a_cell), after))

    torch.nn.modules.module.register_module_forward_hook(after_forward)


def _state(hidden: Any, is_a_cell: bool) -> Any:
    """Of the first layer, and without an LSTM's cell."""
    tensor = hidden[0] if isinstance(hidden, (tuple, list)) else hidden
    return _rows(tensor if is_a_cell else tensor[0])


def _rows(tensor: Any) -> Any:
    return tensor.detach().reshape(-1, tensor.shape[-1]).to("cpu", torch.float32, copy=True).numpy()


#: Told the module and its `Step`.
stepped = Topic(changing("torch", _hook_every_module))
