"""Spare each life the import of torch's compiler, which is half of a small script's start.

Optimizers import it only to tell it to leave them alone. Until the script itself has imported it, it can be compiling
nothing, so those calls are left out.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

from faulty_envs.on_import import when_imported
from faulty_envs.probes.taps.learner.library import torch

_Function = Callable[..., Any]


@functools.cache
def install() -> None:
    when_imported("torch._compile", lambda module: _bypass(module, "_disable_dynamo", lambda function: function))
    when_imported("torch.optim.optimizer", lambda module: _bypass(module, "_use_grad_for_differentiable", _with_grad))


def _bypass(module: Any, name: str, stand_in: Callable[[_Function], _Function]) -> None:
    """Replace a decorator."""
    real = getattr(module, name, None)
    if real is None:  # another version of torch
        return

    def decorate(fn: _Function | None = None, *options: Any, **named_options: Any) -> _Function:
        if fn is None:
            return lambda function: decorate(function, *options, **named_options)
        usual, quick = real(fn, *options, **named_options), stand_in(fn)

        @functools.wraps(fn)
        def either(*arguments: Any, **keywords: Any) -> Any:
            return (usual if "torch._dynamo" in sys.modules else quick)(*arguments, **keywords)

        return either

    setattr(module, name, decorate)


def _with_grad(step: _Function) -> _Function:
    def step_in_its_mode(optimizer: Any, *arguments: Any, **keywords: Any) -> Any:
        with torch.set_grad_enabled(optimizer.defaults["differentiable"]):
            return step(optimizer, *arguments, **keywords)

    return step_in_its_mode
