"""Optimizers: each one that is made, its steps, and its schedule."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from typing import Any, Literal

from faulty_envs import journal
from faulty_envs.on_import import when_imported
from faulty_envs.probes.taps.learner import weights
from faulty_envs.probes.taps.learner.library import torch
from faulty_envs.probes.taps.learner.topic import Topic, after_method
from faulty_envs.probes.taps.learner.weights import Weight
from faulty_envs.probes.taps.patching import changing, wrapping

# How often these have been stepped need not matter, or the script's own function may make up for it.
_WITHOUT_POSITION = ("ExponentialLR", "ReduceLROnPlateau", "ConstantLR", "LambdaLR", "MultiplicativeLR")


def hooking(side: Literal["pre", "post"], hook: Callable[..., Any]) -> Callable[[], None]:
    """A patch that calls `hook` before or after the step of every optimizer.

    cloudpickle copies all such hooks with an optimizer class of the script itself. So `hook` must be found by its name.
    """

    def attach(module: Any) -> None:
        def hide_from_compiler(dynamo: Any) -> None:
            """If the script compiles its step, the listeners would be compiled with it."""
            handle.remove()
            hidden = dynamo.disable(hook)
            setattr(sys.modules[hook.__module__], hook.__name__, hidden)
            register(hidden)

        register = getattr(module, f"register_optimizer_step_{side}_hook")
        handle = register(hook)
        when_imported("torch._dynamo", hide_from_compiler)

    return changing("torch.optim.optimizer", attach)


def _tell_of_a_beginning(optimizer: Any, *_: object) -> None:
    step_begins.tell(optimizer)


def _tell_of_an_end(optimizer: Any, *_: object) -> None:
    step_ended.tell(optimizer)


def _offer_step(real: Any, scaler: Any, optimizer: Any, *arguments: Any, **keywords: Any) -> Any:
    step_offered.tell(optimizer)
    return real(scaler, optimizer, *arguments, **keywords)


#: Each of these four is told the optimizer.
made = after_method("optim.Optimizer.__init__")
step_begins: Topic = Topic(hooking("pre", _tell_of_a_beginning))
step_ended: Topic = Topic(hooking("post", _tell_of_an_end))
# To a scaler, which skips the step after an overflow.
step_offered: Topic = Topic(wrapping("torch.amp.grad_scaler:GradScaler.step", _offer_step))
#: Told the scheduler of a learning rate.
scheduler_stepped = after_method("optim.lr_scheduler.LRScheduler.step")


def tensors_of(optimizer: Any) -> list[Any]:
    return [tensor for group in optimizer.param_groups for tensor in group["params"]]


def weights_of(optimizer: Any) -> list[Weight]:
    return [weights.meet(tensor) for tensor in tensors_of(optimizer)]


def rates_by_weight(optimizer: Any) -> list[tuple[Weight, Any]]:
    """An optimizer that has no rate counts as having 1."""
    groups = optimizer.param_groups
    return [(weights.meet(tensor), group.get("lr", 1)) for group in groups for tensor in group["params"]]


def rates(optimizer: Any) -> list[float]:
    found = (journal.finite(float(group["lr"])) for group in optimizer.param_groups if group.get("lr") is not None)
    return [rate for rate in found if rate is not None]


def has_state(optimizer: Any) -> bool:
    return bool(optimizer.state)


def position(optimizer: Any, schedulers: Iterable[Any]) -> dict[str, int]:
    """How far one of torch's own schedulers has come with this optimizer, and after how many steps it repeats."""
    own = [
        scheduler
        for scheduler in schedulers
        if getattr(scheduler, "optimizer", None) is optimizer
        and type(scheduler).__module__ == torch.optim.lr_scheduler.__name__
        and type(scheduler).__name__ not in _WITHOUT_POSITION
    ]
    if not own:
        return {}
    furthest = max(own, key=lambda scheduler: scheduler.last_epoch)
    return {"position": int(furthest.last_epoch), "period": int(getattr(furthest, "step_size", 0))}


def make_steps_idle() -> None:
    """Hide the gradients during each step. An optimizer then has nothing to do, not even to decay the weights."""
    hidden: list[tuple[Any, Any]] = []

    def hide(optimizer: Any) -> None:
        for tensor in tensors_of(optimizer):
            hidden.append((tensor, tensor.grad))
            tensor.grad = None

    def restore(optimizer: Any) -> None:
        while hidden:
            tensor, gradient = hidden.pop()
            tensor.grad = gradient

    step_begins.subscribe(hide)
    step_ended.subscribe(restore)
