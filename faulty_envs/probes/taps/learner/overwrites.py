"""A tensor is overwritten in place with another's numbers, as when a target network is brought up to date."""

from __future__ import annotations

from typing import Any

from faulty_envs.probes.taps.learner.library import torch
from faulty_envs.probes.taps.learner.topic import Topic
from faulty_envs.probes.taps.patching import wrapping


def _tell_and_call(real: Any, tensor: Any, /, *arguments: Any, **keywords: Any) -> Any:
    if arguments and type(tensor) in (torch.Tensor, torch.nn.Parameter) and isinstance(arguments[0], torch.Tensor):
        begins.tell(tensor, arguments[0])
    return real(tensor, *arguments, **keywords)


#: Told the tensor, and the one that is copied or blended into it.
begins = Topic(*(wrapping(f"torch:Tensor.{method}", _tell_and_call) for method in ("copy_", "lerp_", "add_")))
