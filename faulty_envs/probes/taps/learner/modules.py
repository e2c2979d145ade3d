"""Networks: each `torch.nn.Module` that is made, copied, loaded or run."""

from __future__ import annotations

from typing import Any

from faulty_envs.probes.taps.learner import sharding, switches, tensors, weights
from faulty_envs.probes.taps.learner.library import is_compiling, is_in_backward, torch
from faulty_envs.probes.taps.learner.topic import Topic, after_method
from faulty_envs.probes.taps.learner.weights import Weight
from faulty_envs.probes.taps.patching import changing


def _hook_every_module(torch: Any) -> None:
    nn = torch.nn
    layers = (nn.Linear, nn.LayerNorm, nn.RNNBase, nn.RNNCellBase, nn.modules.conv._ConvNd)

    def before_forward(module: Any, inputs: tuple[Any, ...]) -> None:
        if is_compiling() or is_in_backward():
            return
        runs.tell(module, inputs)
        if layer_input.listeners and isinstance(module, layers) and inputs and isinstance(inputs[0], torch.Tensor):
            layer_input.tell(inputs[0].detach())

    switches.run_uncompiled()
    sharding.follow()
    nn.modules.module.register_module_forward_pre_hook(before_forward)


#: Each of these four is told the module.
made = after_method("nn.Module.__init__")
copied = after_method("nn.Module.__setstate__")  # by `deepcopy`, or from a pickle
loaded = after_method("nn.Module.load_state_dict")
state_taken = after_method("nn.Module.state_dict")
#: Told the module and its inputs, before it runs.
runs = Topic(changing("torch", _hook_every_module))
#: Told the input of each layer that may be a network's first, as an array with `shape`, `reshape` and `tolist`.
#: A container does not count, nor a normaliser of the script's own, whose input would be the raw observation.
layer_input = Topic(changing("torch", _hook_every_module))


def own_weights(module: Any) -> list[Weight]:
    """Without those of its submodules."""
    return [weights.meet(tensor) for tensor in module._parameters.values() if tensor is not None]


def shape_among(module: Any, shapes: list[str]) -> str | None:
    """The first of these that one of its own weights has."""
    own = (tensors.shape_of(tensor) for tensor in module._parameters.values() if tensor is not None)
    return next((shape for shape in own if shape in shapes), None)


def all_weights(module: Any) -> list[Weight]:
    try:
        return [weights.meet(tensor) for tensor in module.parameters()]
    except AttributeError:  # it is being unpickled, and a part that refers back to it is still empty
        return []


def current_weights(module: Any) -> list[Weight]:
    """Those that it is about to run with. `functional_call` and TorchRL lend it a target's tensors for one call."""
    used = list(module._parameters.values())
    # TorchRL lends them as plain attributes. A layer of the script's own may keep its noise there.
    if type(module).__module__.startswith("torch.nn."):
        used += [vars(module).get("weight"), vars(module).get("bias")]
    kept = [sharding.kept(tensor) for tensor in used if isinstance(tensor, torch.Tensor)]
    return [weights.meet(tensor) for tensor in kept if tensor.is_leaf]


def silent_parts(module: Any) -> list[Any]:
    """Submodules that take part in its work, and are never called from Python, so that `runs` is not told of them."""
    if isinstance(module, (torch.jit.ScriptModule, torch.nn.MultiheadAttention, torch.nn.TransformerEncoderLayer)):
        return list(module.modules())
    return [part for part in module.children() if isinstance(part, (torch.nn.ParameterList, torch.nn.ParameterDict))]
