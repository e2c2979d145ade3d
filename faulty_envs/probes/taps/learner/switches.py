"""Switch off what would hide a learner from its listeners. None of this changes what the script computes."""

from __future__ import annotations

import sys
import weakref
from collections.abc import Iterator
from typing import Any

from faulty_envs.probes.taps.learner.library import torch
from faulty_envs.probes.taps.patching import patch_once, wrap


def run_uncompiled() -> None:
    """Run what `torch.compile` is given as it is written. A compiled graph calls no hooks, and shows no layers.

    The wrappers stay, and with them the `_orig_mod.` in a checkpoint's keys. `TORCHDYNAMO_DISABLE` would drop those.
    """
    patch_once("torch._dynamo", _force_eager)
    wrap("torch:compile", _spare_the_backend, everywhere=False)


def _spare_the_backend(real: Any, *arguments: Any, **keywords: Any) -> Any:
    """It will never run, and to import Inductor would cost each twin a second."""
    return real(*arguments, **{**keywords, "backend": "eager", "mode": None, "options": None})


def _force_eager(dynamo: Any) -> None:
    if hasattr(dynamo, "set_stance"):
        dynamo.set_stance("force_eager")
    else:  # before torch 2.6
        dynamo.config.disable = True
    # Its one use is a warning, at each compiled module, about the hook that we have added.
    vars(sys.modules["torch.nn.modules.module"])["_has_any_global_hook"] = lambda: False


def keep_activations() -> None:
    """Run what `torch.utils.checkpoint` is given once, so that its layers and their inputs are in the loss's graph."""
    patch_once("torch.utils.checkpoint", _skip_checkpoints)


def _skip_checkpoints(module: Any) -> None:
    reentrant = module.CheckpointFunction.apply

    def apply(function: Any, keeps_random_state: bool, *arguments: Any) -> Any:
        if any(isinstance(argument, torch.Tensor) and argument.requires_grad for argument in arguments):
            return function(*arguments)
        return reentrant(function, keeps_random_state, *arguments)  # which gives its weights no gradient

    def around_the_function(*arguments: Any, **keywords: Any) -> Iterator[None]:
        yield

    module.CheckpointFunction.apply = staticmethod(apply)
    module._checkpoint_without_reentrant_generator = around_the_function


def skip_validation() -> None:
    """For a twin beside one that validates. Checking its arguments is much of what a distribution costs."""
    patch_once("torch.distributions.distribution", _skip_validation)


def _skip_validation(module: Any) -> None:
    module.Distribution.set_default_validate_args(False)


def leave_losses_unscaled() -> None:
    """For a learner that is given zeros. Its `GradScaler` sees no overflow, and so would never find a fitting scale."""
    wrap("torch.amp.grad_scaler:GradScaler.scale", _skip_scaling)


def _skip_scaling(real: Any, scaler: Any, outputs: Any) -> Any:
    scaled = real(scaler, outputs)  # the first call also sets the scaler up
    return outputs if isinstance(outputs, (torch.Tensor, list, tuple)) else scaled


def call_every_layer() -> None:
    """With no gradient to record, torch's own transformer would skip its layers for one fused call."""
    patch_once("torch", _leave_the_fast_path)


def _leave_the_fast_path(torch: Any) -> None:
    torch.backends.mha.set_fastpath_enabled(False)


def compute_in_float32() -> None:
    """This one does change what is computed. Autocast is off, and a network is widened as it is first run."""
    wrap("torch.amp.autocast_mode:autocast.__init__", _without_autocast)
    patch_once("torch", _widen_networks)


def _without_autocast(real: Any, context: Any, device_type: str, *arguments: Any, **keywords: Any) -> None:
    real(context, device_type, enabled=False)


def _widen_networks(torch: Any) -> None:
    seen: weakref.WeakSet[Any] = weakref.WeakSet()

    def widen(module: Any, inputs: Any) -> None:
        if module in seen:
            return
        seen.update(module.modules())
        torch.backends.cuda.matmul.allow_tf32 = False
        with torch.inference_mode(False):
            for tensor in (*module.parameters(), *module.buffers()):
                if tensor.dtype in (torch.float16, torch.bfloat16):
                    tensor.data = tensor.data.float()

    run_uncompiled()
    torch.nn.modules.module.register_module_forward_pre_hook(widen)
