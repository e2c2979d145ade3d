"""Fingerprint the weights and the optimizer around each update, and when a save begins."""

from __future__ import annotations

import functools
import os
import sys
import threading
import weakref
from typing import Any

from faulty_envs import journal
from faulty_envs.on_import import when_imported
from faulty_envs.probes import updates
from faulty_envs.probes.preempt import digests, observations, pauses, tensor_names

# How often these have been stepped need not matter, or the script's own function may make up for it.
_WITHOUT_POSITION = ("ExponentialLR", "ReduceLROnPlateau", "ConstantLR", "LambdaLR", "MultiplicativeLR")


class _Learner:
    """All that is known of this process. Everything is held weakly and by id, as tensors compare by value."""

    def __init__(self) -> None:
        self.updates = 0
        self.thread: int | None = None
        self.modules: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()  # those that have run
        self.optimizers: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()  # those that have stepped
        self.late: weakref.WeakSet[Any] = weakref.WeakSet()  # made after the first update
        self.primed: weakref.WeakSet[Any] = weakref.WeakSet()
        self.schedulers: weakref.WeakSet[Any] = weakref.WeakSet()
        self.optimizer_count = 0
        self.names: dict[int, str] = {}
        self.journalled: dict[str, str] = {}
        self.when_first_run: dict[int, str | None] = {}
        self.when_loaded: dict[int, str | None] = {}
        self.ignoring = False
        self.schedule: dict[str, Any] = {}  # of the step that is under way
        self.saved_at = 0


_learner = _Learner()


def install() -> None:
    when_imported("torch", _attach)
    updates.before.append(_before_step)
    updates.after.append(_after_step)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_forget)


def in_the_learners_thread() -> bool:
    return _learner.thread == threading.get_ident()


def has_updated() -> bool:
    return _learner.thread is not None


def note_save() -> None:
    """The script may have changed weights since the last step, as by clipping them."""
    if in_the_learners_thread() and _learner.saved_at != _learner.updates:
        _learner.saved_at = _learner.updates
        observations.tell(at_a_save=True)
        _note_changes()


def update_count() -> int:
    return _learner.updates


def _note_changes() -> None:
    if changed := _changes():
        journal.write("adjusted", pid=os.getpid(), n=_learner.updates, changed=changed)


def _forget() -> None:
    global _learner
    _learner = _Learner()


def _attach(torch: Any) -> None:
    is_compiling = getattr(getattr(torch, "compiler", None), "is_compiling", bool)

    def before_forward(module: Any, inputs: tuple[Any, ...]) -> None:
        if is_compiling():
            return
        if id(module) not in _learner.modules:
            _learner.modules[id(module)] = module
            if not has_updated():
                _learner.when_first_run.update(_digests_by_id(module.parameters(recurse=False)))
        observations.see_input(module, inputs)

    torch.nn.modules.module.register_module_forward_pre_hook(before_forward)
    _follow(torch.nn.Module, "load_state_dict", _note_load)
    _follow(torch.optim.Optimizer, "__init__", lambda made: _learner.late.add(made) if has_updated() else None)
    base = torch.optim.lr_scheduler.StepLR.__mro__[1]  # it was renamed in torch 2
    _follow(base, "step", lambda scheduler: _learner.schedulers.add(scheduler))


def _follow(owner: Any, name: str, action: Any) -> None:
    real = getattr(owner, name)

    @functools.wraps(real)
    def method(self: Any, *arguments: Any, **keywords: Any) -> Any:
        result = real(self, *arguments, **keywords)
        action(self)
        return result

    setattr(owner, name, method)


def _note_load(module: Any) -> None:
    if not has_updated():
        _learner.when_loaded.update(_digests_by_id(module.parameters()))


def _digests_by_id(weights: Any) -> dict[int, str | None]:
    return {id(weight): digests.of_tensor(weight) for weight in weights}


def _before_step(optimizer: Any) -> None:
    _learner.ignoring = _only_primes(optimizer)
    if _learner.ignoring:
        return
    observations.tell()
    _learner.thread = threading.get_ident()
    if optimizer not in _learner.optimizers:
        _introduce(optimizer)
    _learner.schedule = {"rates": _rates(optimizer), **_position(optimizer)}
    _note_changes()


def _after_step(optimizer: Any) -> None:
    if _learner.ignoring:
        return
    _learner.updates += 1
    pauses.tell(
        "weighed",
        pauses.due_at_update(_learner.updates),
        n=_learner.updates,
        optimizer=_learner.optimizers[optimizer],
        steps=observations.steps(),
        state=digests.of_state(optimizer),
        changed=_changes(),
        **_learner.schedule,
    )


def _only_primes(optimizer: Any) -> bool:
    """Some loaders take one step at a rate of zero, so that there is a state to load into."""
    if optimizer in _learner.optimizers or optimizer in _learner.primed or optimizer.state:
        return False
    _learner.primed.add(optimizer)
    return set(_rates(optimizer)) == {0.0}


def _introduce(optimizer: Any) -> None:
    """Journal the weights that it starts from, and for the first, those of every module that has run."""
    is_first = not _learner.optimizer_count
    _learner.optimizer_count += 1
    _learner.optimizers[optimizer] = _learner.optimizer_count
    own = {id(weight): weight for weight in digests.parameters(optimizer)}
    tensors = []
    if optimizer not in _learner.late:
        weights = _tracked() if is_first else own
        _name(weights, tensor_names.find(list(_learner.modules.values())))
        for key, weight in weights.items():
            trained = key in own and weight.requires_grad
            loaded = None if trained else _learner.when_loaded.get(key)
            values = [digests.of_tensor(weight), _learner.when_first_run.get(key), loaded]
            if values[0]:
                found = list(dict.fromkeys(filter(None, values)))
                tensors.append({"name": _learner.names[key], "trained": trained, "digests": found})
    journal.write(
        "optimizer_met",
        pid=os.getpid(),
        optimizer=_learner.optimizer_count,
        kind=digests.kind_of(optimizer),
        size=sum(weight.numel() for weight in own.values() if digests.of_tensor(weight)),
        late=optimizer in _learner.late,
        tensors=tensors,
        state=digests.of_state(optimizer),
    )


def _tracked() -> dict[int, Any]:
    weights = [weight for optimizer in list(_learner.optimizers) for weight in digests.parameters(optimizer)]
    weights += [weight for module in list(_learner.modules.values()) for weight in module._parameters.values()]
    return {id(weight): weight for weight in weights if weight is not None}


def _name(weights: dict[int, Any], known: dict[int, str]) -> None:
    for key in weights:
        if key not in _learner.names:
            name, number = known.get(key, "tensor"), len(_learner.names) + 1
            is_taken = name == "tensor" or name in _learner.names.values()
            _learner.names[key] = f"{name} #{number}" if is_taken else name


def _changes() -> dict[str, str]:
    weights = _tracked()
    _name(weights, {})
    now = {_learner.names[key]: digests.of_tensor(weight) for key, weight in weights.items()}
    changed = {name: digest for name, digest in now.items() if digest and _learner.journalled.get(name) != digest}
    _learner.journalled.update(changed)
    return changed


def _rates(optimizer: Any) -> list[float]:
    rates = (journal.finite(float(group["lr"])) for group in optimizer.param_groups if group.get("lr") is not None)
    return [rate for rate in rates if rate is not None]


def _position(optimizer: Any) -> dict[str, Any]:
    """How far one of torch's own schedulers has come, and after how many steps it repeats."""
    ours = sys.modules["torch"].optim.lr_scheduler.__name__
    schedulers = [
        scheduler
        for scheduler in list(_learner.schedulers)
        if getattr(scheduler, "optimizer", None) is optimizer
        and type(scheduler).__module__ == ours
        and type(scheduler).__name__ not in _WITHOUT_POSITION
    ]
    if not schedulers:
        return {}
    furthest = max(schedulers, key=lambda scheduler: scheduler.last_epoch)
    return {"position": int(furthest.last_epoch), "period": int(getattr(furthest, "step_size", 0))}
