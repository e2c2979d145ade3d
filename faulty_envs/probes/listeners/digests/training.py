"""Fingerprint the weights and the optimizer around each update, and when a save begins."""

from __future__ import annotations

import functools
import os
import sys
import threading
import weakref
from itertools import count
from typing import Any

from faulty_envs import journal
from faulty_envs.on_import import when_imported
from faulty_envs.probes import pauses
from faulty_envs.probes.listeners.inputs import observations
from faulty_envs.probes.taps.learner import digests, tensor_names, updates
from faulty_envs.probes.taps.learner.in_use import InUse

# How often these have been stepped need not matter, or the script's own function may make up for it.
_WITHOUT_POSITION = ("ExponentialLR", "ReduceLROnPlateau", "ConstantLR", "LambdaLR", "MultiplicativeLR")
# Finding a name is slow, and a script may make new tensors at every update.
_UPDATES_WITH_NAMES = 50


class _Progress:
    """All that is known of this process. Everything is held weakly and by id, as tensors compare by value."""

    def __init__(self) -> None:
        self.updates = 0
        self.thread: int | None = None
        self.in_use = InUse()
        self.optimizers: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()  # those that have stepped
        self.late: weakref.WeakSet[Any] = weakref.WeakSet()  # made after the first update
        self.primed: weakref.WeakSet[Any] = weakref.WeakSet()
        self.schedulers: weakref.WeakSet[Any] = weakref.WeakSet()
        self.optimizer_count = 0
        self.names: dict[int, str] = {}
        self.tensor_numbers = count(1)
        self.journalled: dict[str, str] = {}
        self.met: set[str] = set()  # the tensors whose first digests have been journalled
        self.ignoring = False
        self.schedule: dict[str, Any] = {}  # of the step that is under way
        self.saved_at = 0
        self.state_taken_at = -1


_progress = _Progress()


def install() -> None:
    when_imported("torch", _attach)
    updates.before.append(_before_step)
    updates.after.append(_after_step)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_forget)


def in_the_learners_thread() -> bool:
    return _progress.thread == threading.get_ident()


def has_updated() -> bool:
    return _progress.thread is not None


def note_save() -> None:
    """The script may have changed weights since the last step, as by clipping them."""
    if in_the_learners_thread() and _progress.saved_at != _progress.updates:
        _progress.saved_at = _progress.updates
        observations.tell(at_a_save=True)
        _note_changes()
        _note_wholes()


def update_count() -> int:
    return _progress.updates


def _note_changes() -> None:
    weights = _tracked()
    # A signal handler that saves may come here while we are here.
    gone = [name for key in _progress.names.keys() - weights.keys() if (name := _progress.names.pop(key, None))]
    for name in gone:
        _progress.journalled.pop(name, None)
    if (changed := _changes(weights)) or gone:
        journal.write("adjusted", pid=os.getpid(), n=_progress.updates, changed=changed, gone=gone)


def _note_state_taken(_: Any) -> None:
    """This may be the copy that a thread or a process is going to save."""
    last, now = _progress.state_taken_at, _progress.updates
    if not now or last == now:
        return
    _progress.state_taken_at = now
    journal.write("state_taken", pid=os.getpid(), n=now)
    if in_the_learners_thread() and now - last > len(_progress.optimizers):  # not in each round, as for a target
        _note_changes()
        _note_wholes()


def _note_wholes() -> None:
    """Reading all of a large tensor is too slow for each update, but not for a save."""
    trained = [weight for optimizer in list(_progress.optimizers) for weight in digests.parameters(optimizer)]
    wholes = [(digests.of_tensor(weight), whole) for weight in trained if (whole := digests.of_whole(weight))]
    if wholes:
        journal.write("read_whole", pid=os.getpid(), n=_progress.updates, digests=wholes)


def _forget() -> None:
    global _progress
    _progress = _Progress()


def _attach(torch: Any) -> None:
    is_compiling = getattr(getattr(torch, "compiler", None), "is_compiling", bool)

    def before_forward(module: Any, inputs: tuple[Any, ...]) -> None:
        if is_compiling():
            return
        _progress.in_use.note_run(module, has_updated())
        observations.see_input(module, inputs)

    torch.nn.modules.module.register_module_forward_pre_hook(before_forward)
    _follow(torch.nn.Module, "load_state_dict", _note_load)
    _follow(torch.nn.Module, "__setstate__", _note_copy)
    _follow(torch.nn.Module, "__init__", _note_birth)
    _follow(torch.nn.Module, "state_dict", _note_state_taken)
    _follow(torch.optim.Optimizer, "__init__", lambda made: _progress.late.add(made) if has_updated() else None)
    base = torch.optim.lr_scheduler.StepLR.__mro__[1]  # it was renamed in torch 2
    _follow(base, "step", lambda scheduler: _progress.schedulers.add(scheduler))


def _follow(owner: Any, name: str, action: Any) -> None:
    real = getattr(owner, name)

    @functools.wraps(real)
    def method(self: Any, *arguments: Any, **keywords: Any) -> Any:
        result = real(self, *arguments, **keywords)
        action(self)
        return result

    setattr(owner, name, method)


def _note_birth(module: Any) -> None:
    if has_updated():
        _progress.in_use.late[id(module)] = module


def _note_load(module: Any) -> None:
    if not has_updated():
        _progress.in_use.note_load(module)


def _note_copy(module: Any) -> None:
    """By `deepcopy`, or from a pickle."""
    _note_birth(module)
    _note_load(module)
    _note_state_taken(module)


def _before_step(optimizer: Any) -> None:
    _progress.ignoring = _only_primes(optimizer)
    if _progress.ignoring:
        return
    observations.tell()
    _progress.thread = threading.get_ident()
    if optimizer not in _progress.optimizers:
        _introduce(optimizer)
    _note_use_in_training()
    _progress.schedule = {"rates": _rates(optimizer), **_position(optimizer)}
    _note_changes()


def _after_step(optimizer: Any) -> None:
    if _progress.ignoring:
        return
    _progress.updates += 1
    pauses.tell(
        "weighed",
        pauses.due_at_update(_progress.updates),
        n=_progress.updates,
        optimizer=_progress.optimizers[optimizer],
        steps=observations.steps(),
        state=digests.of_state(optimizer),
        changed=_changes(_tracked()),
        **_progress.schedule,
    )


def _only_primes(optimizer: Any) -> bool:
    """Some loaders take one step at a rate of zero, so that there is a state to load into."""
    if optimizer in _progress.optimizers or optimizer in _progress.primed or optimizer.state:
        return False
    _progress.primed.add(optimizer)
    return set(_rates(optimizer)) == {0.0}


def _introduce(optimizer: Any) -> None:
    """Journal the weights that it starts from, and those of every module that has run."""
    _progress.optimizer_count += 1
    _progress.optimizers[optimizer] = _progress.optimizer_count
    own = digests.parameters(optimizer)
    tensors = []
    if optimizer not in _progress.late:
        tensors += _meet([weight for weight in own if weight.requires_grad], trained=True)
        tensors += _meet([*own, *_progress.in_use.of_early_modules()], trained=False)
    journal.write(
        "optimizer_met",
        pid=os.getpid(),
        optimizer=_progress.optimizer_count,
        kind=digests.kind_of(optimizer),
        size=sum(weight.numel() for weight in own if digests.of_tensor(weight)),
        late=optimizer in _progress.late,
        tensors=tensors,
        state=digests.of_state(optimizer),
    )


def _note_use_in_training() -> None:
    lasting = _progress.in_use.take_lasting()
    lent = _meet(lasting, trained=False)
    names = {_progress.names.get(id(weight)) for weight in (*lasting, *_progress.in_use.take_in_training())}
    if in_training := sorted(_progress.met & names):
        journal.write("tensors_met", pid=os.getpid(), tensors=lent, in_training=in_training)


def _meet(weights: list[Any], trained: bool) -> list[dict[str, Any]]:
    """What each was as this life began. One that is known comes again only to say that it is trained."""
    in_use, tensors = _progress.in_use, []
    _name({id(weight): weight for weight in weights})
    for weight in weights:
        key, name = id(weight), _progress.names[id(weight)]
        if (name in _progress.met and not trained) or not (now := digests.of_tensor(weight)):
            continue
        _progress.met.add(name)
        found = [now, in_use.when_first_run.get(key), None if trained else in_use.when_loaded.get(key)]
        wholes = [digests.of_whole(weight), in_use.whole_when_first_run.get(key)] if trained else []
        tensors.append({"name": name, "trained": trained, "digests": _distinct(found), "wholes": _distinct(wholes)})
    return tensors


def _distinct(found: list[str | None]) -> list[str]:
    return list(dict.fromkeys(filter(None, found)))


def _tracked() -> dict[int, Any]:
    weights = [weight for optimizer in list(_progress.optimizers) for weight in digests.parameters(optimizer)]
    return {id(weight): weight for weight in (*weights, *_progress.in_use.every_tensor())}


def _name(weights: dict[int, Any]) -> None:
    nameless = [key for key in weights if key not in _progress.names]
    is_worth_a_search = nameless and _progress.updates < _UPDATES_WITH_NAMES
    known = tensor_names.find(_progress.in_use.every_module()) if is_worth_a_search else {}
    for key in nameless:
        name, number = known.get(key, "tensor"), next(_progress.tensor_numbers)
        is_taken = name == "tensor" or name in _progress.met or name in _progress.names.values()
        _progress.names[key] = f"{name} #{number}" if is_taken else name


def _changes(weights: dict[int, Any]) -> dict[str, str]:
    _name(weights)
    changed = {}
    for key, weight in weights.items():
        name = _progress.names[key]
        known = _progress.journalled.get(name)
        if (digest := digests.of_tensor(weight, known)) and digest != known:
            changed[name] = digest
    _progress.journalled.update(changed)
    return changed


def _rates(optimizer: Any) -> list[float]:
    rates = (journal.finite(float(group["lr"])) for group in optimizer.param_groups if group.get("lr") is not None)
    return [rate for rate in rates if rate is not None]


def _position(optimizer: Any) -> dict[str, Any]:
    """How far one of torch's own schedulers has come, and after how many steps it repeats."""
    ours = sys.modules["torch"].optim.lr_scheduler.__name__
    schedulers = [
        scheduler
        for scheduler in list(_progress.schedulers)
        if getattr(scheduler, "optimizer", None) is optimizer
        and type(scheduler).__module__ == ours
        and type(scheduler).__name__ not in _WITHOUT_POSITION
    ]
    if not schedulers:
        return {}
    furthest = max(schedulers, key=lambda scheduler: scheduler.last_epoch)
    return {"position": int(furthest.last_epoch), "period": int(getattr(furthest, "step_size", 0))}
