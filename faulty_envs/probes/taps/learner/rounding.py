"""Make a learner round otherwise, and change nothing else."""

from __future__ import annotations

import functools
from typing import Any

from faulty_envs.probes.taps.learner import switches
from faulty_envs.probes.taps.learner.library import is_capturing, torch
from faulty_envs.probes.taps.learner.topic import Topic
from faulty_envs.probes.taps.patching import changing

_PATTERN = 8191  # a prime, so that it lines up with no layer's width
#: Rounding is never taken for finer than that of float32, through which nearly every script's data passes.
FINEST = 2.0**-23


def _hook_every_layer(torch: Any) -> None:
    switches.run_uncompiled()
    torch.nn.modules.module.register_module_forward_hook(_nudge)


def _nudge(module: Any, inputs: Any, output: Any) -> Any:
    is_a_layer = not module._modules and (module._parameters or "weight" in vars(module))
    first = output[0] if type(output) is tuple and output else output  # a recurrent layer gives its state too
    if not (is_a_layer and type(first) is torch.Tensor and first.is_floating_point()) or is_capturing():
        return None
    unit = max(torch.finfo(first.dtype).eps, FINEST)
    nudged.tell(unit)
    count = first.numel()
    factors = _factors(unit, first.dtype, first.device).repeat(count // _PATTERN + 1)[:count]
    moved = first * factors.view(first.shape)
    return (moved, *output[1:]) if type(output) is tuple else moved


@functools.cache
def _factors(unit: float, dtype: Any, device: Any) -> Any:
    """Fixed, since an activation checkpoint must get the same when it runs the layer again."""
    with torch._C._DisableFuncTorch(), torch.inference_mode(False):
        directions = torch.randint(-1, 2, (_PATTERN,), generator=torch.Generator().manual_seed(0), device="cpu")
        return (1 + unit * directions.double()).to(dtype).to(device)


#: While anyone listens, each layer's outputs are moved by a unit in the last place. Told the unit's relative size.
nudged = Topic(changing("torch", _hook_every_layer))
