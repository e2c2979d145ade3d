"""Watch each step of every torch optimizer, and whether it left the weights finite."""

from __future__ import annotations

import math
import os
import sys
import weakref
from collections.abc import Callable
from itertools import count
from typing import Any

from faulty_envs import journal
from faulty_envs.on_import import when_imported
from faulty_envs.probes import own_errors

#: Other probes add to these. Each is called with the optimizer.
before: list[Callable[[Any], None]] = []
after: list[Callable[[Any], None]] = []

_numbers: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()
_next_number = count(1)


def install(settings: dict[str, Any]) -> None:
    when_imported("torch.optim.optimizer", _attach)


def _attach(optimizers: Any) -> None:
    optimizers.register_optimizer_step_pre_hook(_before_step)
    optimizers.register_optimizer_step_post_hook(_after_step)


def _before_step(optimizer: Any, *_: object) -> None:
    with own_errors.reported():
        for listener in before:
            listener(optimizer)


def _after_step(optimizer: Any, *_: object) -> None:
    if optimizer not in _numbers:
        _numbers[optimizer] = next(_next_number)
    with own_errors.reported():
        journal.write("update", pid=os.getpid(), optimizer=_numbers[optimizer], finite=_finite(optimizer))
        for listener in after:
            listener(optimizer)


def _finite(optimizer: Any) -> bool | None:
    """None for weights that cannot be read, such as those on the meta device."""
    torch = sys.modules["torch"]
    weights = [weight for group in optimizer.param_groups for weight in group["params"] if weight.grad is not None]
    try:
        with torch.no_grad():
            # One call for all the tensors. A norm can overflow, so a bad one is only a suspicion.
            if not weights or math.isfinite(sum(map(float, torch._foreach_norm(weights)))):
                return True
            return all(weight.isfinite().all() for weight in weights)
    except RuntimeError:
        return None
