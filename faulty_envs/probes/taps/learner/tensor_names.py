"""Call a tensor what the script calls it, such as `agent.critic.0.weight`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from types import ModuleType
from typing import Any

from faulty_envs.probes import frames
from faulty_envs.probes.taps.learner import weights
from faulty_envs.probes.taps.learner.library import torch
from faulty_envs.probes.taps.learner.weights import Weight


def find(used_modules: Iterable[Any]) -> dict[Weight, str]:
    """Of the weights that have been met. The outermost callers' variables come first, as they are the user's own."""
    callers = reversed(list(frames.callers()))
    variables = [item for frame in callers for item in list(frame.f_locals.items())]
    attributes = [item for name, value in variables for item in _parts(name, value)]
    candidates = [(name, value) for name, value in variables + attributes if issubclass(type(value), torch.nn.Module)]
    candidates += [(type(module).__name__, module) for module in used_modules]
    names: dict[Weight | None, str] = {}
    # A whole network names its layers better than a loop variable does.
    for prefix, module in sorted(candidates, key=lambda item: -len(list(item[1].modules()))):
        for name, tensor in module.named_parameters():
            names.setdefault(weights.find(tensor), f"{prefix}.{name}".replace("._orig_mod.", "."))  # from torch.compile
    for name, value in variables + attributes:
        if issubclass(type(value), torch.Tensor):
            names.setdefault(weights.find(value), name)
    return {weight: name for weight, name in names.items() if weight}


def _parts(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if type(value) is dict:
        parts = value
    elif issubclass(type(value), (type, ModuleType)):
        return
    else:
        try:
            parts = object.__getattribute__(value, "__dict__")  # not `getattr`, which would run the script's code
        except AttributeError:
            return
    for key, part in list(parts.items())[:200]:
        if isinstance(key, str) and not key.startswith("_"):
            yield f"{name}.{key}", part
