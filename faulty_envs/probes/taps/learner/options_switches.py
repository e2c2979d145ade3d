"""How a script has set torch up. An option for speed or for a GPU changes this, and on a CPU nothing else."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

from faulty_envs.probes import frames
from faulty_envs.probes.taps.learner import optimizers, switches
from faulty_envs.probes.taps.learner.library import torch
from faulty_envs.probes.taps.patching import wrap

#: Told when the user's code finds that there is none.
WANTS_A_GPU = "asks for a GPU"

_CALLS = ("torch:compile", "torch.amp.autocast_mode:autocast.__init__", "torch.utils.checkpoint:checkpoint")


def listen(tell: Callable[[str], None], claim_a_gpu: bool) -> None:
    switches.run_uncompiled()  # first, since it replaces some arguments
    for place in _CALLS:
        wrap(place, functools.partial(_call, tell, place), everywhere=False)
    wrap("torch.cuda:is_available", functools.partial(_has_a_gpu, tell, claim_a_gpu), everywhere=False)
    optimizers.made.subscribe(lambda optimizer: tell(f"makes an optimizer with {_plain(optimizer.defaults)}"))


def state() -> dict[str, object]:
    cudnn = torch.backends.cudnn
    return {
        "threads": torch.get_num_threads(),
        "deterministic": (torch.are_deterministic_algorithms_enabled(), cudnn.deterministic),
        "cudnn": (cudnn.enabled, cudnn.benchmark),
        "anomalies": torch.is_anomaly_enabled(),
        "precision": _precision(),
    }


def _precision() -> object:
    try:
        return torch.get_float32_matmul_precision(), torch.backends.cudnn.allow_tf32
    except RuntimeError:  # the script has used the newer switches, which torch will not mix with these
        return torch.backends.cuda.matmul.fp32_precision, torch.backends.cudnn.conv.fp32_precision


def _call(tell: Callable[[str], None], place: str, real: Any, /, *arguments: Any, **keywords: Any) -> Any:
    tell(f"calls {place} with {_plain({**dict(enumerate(arguments)), **keywords})}")
    return real(*arguments, **keywords)


def _has_a_gpu(tell: Callable[[str], None], claim_a_gpu: bool, real: Callable[[], bool]) -> bool:
    file = sys._getframe(2).f_code.co_filename  # past the wrapper
    has_one = real()
    if has_one or frames.is_ours(file) or frames.is_installed(file):
        return has_one
    tell(WANTS_A_GPU)
    return claim_a_gpu


def _plain(values: dict[Any, Any]) -> dict[Any, Any]:
    return {key: value for key, value in values.items() if isinstance(value, (bool, str, torch.dtype))}
