"""Fingerprint the weights and the optimizer around each update, and when a save begins."""

from __future__ import annotations

import os
import threading
import weakref
from itertools import count
from typing import Any

from faulty_envs import journal
from faulty_envs.probes import own_errors, pauses
from faulty_envs.probes.listeners import inputs
from faulty_envs.probes.listeners.digests.in_use import InUse
from faulty_envs.probes.taps import processes
from faulty_envs.probes.taps.learner import digests, modules, optimizers, tensor_names
from faulty_envs.probes.taps.learner.weights import Weight
from faulty_envs.probes.taps.patching import Topic

# Finding a name is slow, and a script may make new tensors at every update.
_UPDATES_WITH_NAMES = 50


class _Progress:
    """How far the training in this process has come. Nothing of the script's is kept alive."""

    def __init__(self) -> None:
        self.updates = 0
        self.thread: int | None = None
        self.in_use = InUse()
        self.optimizers: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()  # those that have stepped
        self.late: weakref.WeakSet[Any] = weakref.WeakSet()  # made after the first update
        self.primed: weakref.WeakSet[Any] = weakref.WeakSet()
        self.schedulers: weakref.WeakSet[Any] = weakref.WeakSet()
        self.optimizer_count = 0
        self.names: dict[Weight, str] = {}
        self.tensor_numbers = count(1)
        self.journalled: dict[str, str] = {}
        self.met: set[str] = set()  # the tensors whose first digests have been journalled
        self.ignoring = False
        self.schedule: dict[str, Any] = {}  # of the step that is under way
        self.saved_at = 0
        self.state_taken_at = -1
        self.announced_at = 0


_progress = _Progress()
#: Told once between two updates, when the script writes a file or copies its weights, in whichever thread.
save_may_begin = Topic()


def install() -> None:
    modules.made.subscribe(_note_birth)
    modules.loaded.subscribe(_note_load)
    modules.state_taken.subscribe(_note_state_taken)
    for note in (_note_birth, _note_load, _note_state_taken):  # a copy is all three
        modules.copied.subscribe(note)
    modules.runs.subscribe(lambda module, _: _progress.in_use.note_run(module, has_updated()))
    optimizers.made.subscribe(_note_optimizer)
    optimizers.scheduler_stepped.subscribe(lambda scheduler: _progress.schedulers.add(scheduler))
    optimizers.step_begins.subscribe(_before_step)
    optimizers.step_ended.subscribe(_after_step)
    processes.after_fork(in_child=_forget)


def in_the_learners_thread() -> bool:
    return _progress.thread == threading.get_ident()


def has_updated() -> bool:
    return _progress.thread is not None


def is_an_update() -> bool:
    """Of the optimizer's step that is under way."""
    return not _progress.ignoring


def note_save() -> None:
    """The script may have changed weights since the last step, as by clipping them."""
    _announce_save()
    if in_the_learners_thread() and _progress.saved_at != _progress.updates:
        _progress.saved_at = _progress.updates
        inputs.tell(at_a_save=True)
        _note_changes()
        _note_wholes()


def update_count() -> int:
    return _progress.updates


def _announce_save() -> None:
    if _progress.announced_at != _progress.updates:
        _progress.announced_at = _progress.updates
        with own_errors.reported():
            save_may_begin.tell()


def _note_changes() -> None:
    weights = _tracked()
    # A signal handler that saves may come here while we are here.
    gone = [name for weight in _progress.names.keys() - weights if (name := _progress.names.pop(weight, None))]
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
        _announce_save()
        _note_changes()
        _note_wholes()


def _note_wholes() -> None:
    """Reading all of a large tensor is too slow for each update, but not for a save."""
    trained = [weight.tensor for weight in _trained()]
    wholes = [(digests.of_tensor(tensor), whole) for tensor in trained if (whole := digests.of_whole(tensor))]
    if wholes:
        journal.write("read_whole", pid=os.getpid(), n=_progress.updates, digests=wholes)


def _forget() -> None:
    global _progress
    _progress = _Progress()


def _note_optimizer(optimizer: Any) -> None:
    if has_updated():
        _progress.late.add(optimizer)


def _note_birth(module: Any) -> None:
    if has_updated():
        _progress.in_use.late[id(module)] = module


def _note_load(module: Any) -> None:
    if not has_updated():
        _progress.in_use.note_load(module)


def _before_step(optimizer: Any) -> None:
    _progress.ignoring = _only_primes(optimizer)
    if _progress.ignoring:
        return
    inputs.tell()
    _progress.thread = threading.get_ident()
    if optimizer not in _progress.optimizers:
        _introduce(optimizer)
    _note_use_in_training()
    position = optimizers.position(optimizer, list(_progress.schedulers))
    _progress.schedule = {"rates": optimizers.rates(optimizer), **position}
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
        steps=inputs.steps(),
        state=digests.of_state(optimizer),
        changed=_changes(_tracked()),
        **_progress.schedule,
    )


def _only_primes(optimizer: Any) -> bool:
    """Some loaders take one step at a rate of zero, so that there is a state to load into."""
    if optimizer in _progress.optimizers or optimizer in _progress.primed or optimizers.has_state(optimizer):
        return False
    _progress.primed.add(optimizer)
    return set(optimizers.rates(optimizer)) == {0.0}


def _introduce(optimizer: Any) -> None:
    """Journal the weights that it starts from, and those of every module that has run."""
    _progress.optimizer_count += 1
    _progress.optimizers[optimizer] = _progress.optimizer_count
    own = optimizers.weights_of(optimizer)
    tensors = []
    if optimizer not in _progress.late:
        # It may hold a target network too, which gets no gradient. With a closure, no weight has one yet.
        trainable = [weight for weight in own if weight.is_trainable]
        tensors += _meet([weight for weight in trainable if weight.gradient is not None] or trainable, trained=True)
        tensors += _meet([*own, *_progress.in_use.of_early_modules()], trained=False)
    journal.write(
        "optimizer_met",
        pid=os.getpid(),
        optimizer=_progress.optimizer_count,
        kind=digests.kind_of(optimizer),
        size=digests.size_of(optimizer),
        late=optimizer in _progress.late,
        tensors=tensors,
        state=digests.of_state(optimizer),
    )


def _note_use_in_training() -> None:
    lasting = _progress.in_use.take_lasting()
    lent = _meet(lasting, trained=False)
    names = {_progress.names.get(weight) for weight in (*lasting, *_progress.in_use.take_in_training())}
    if in_training := sorted(_progress.met & names):
        journal.write("tensors_met", pid=os.getpid(), tensors=lent, in_training=in_training)


def _meet(weights: list[Weight], trained: bool) -> list[dict[str, Any]]:
    """What each was as this life began. One that is known comes again only to say that it is trained."""
    in_use, tensors = _progress.in_use, []
    _name(weights)
    for weight in weights:
        name = _progress.names[weight]
        if (name in _progress.met and not trained) or not (now := digests.of_tensor(weight.tensor)):
            continue
        _progress.met.add(name)
        found = [now, in_use.when_first_run.get(weight), None if trained else in_use.when_loaded.get(weight)]
        wholes = [digests.of_whole(weight.tensor), in_use.whole_when_first_run.get(weight)] if trained else []
        tensors.append({"name": name, "trained": trained, "digests": _distinct(found), "wholes": _distinct(wholes)})
    return tensors


def _distinct(found: list[str | None]) -> list[str]:
    return list(dict.fromkeys(filter(None, found)))


def _trained() -> list[Weight]:
    return [weight for optimizer in list(_progress.optimizers) for weight in optimizers.weights_of(optimizer)]


def _tracked() -> list[Weight]:
    return list(dict.fromkeys([*_trained(), *_progress.in_use.every_weight()]))


def _name(weights: list[Weight]) -> None:
    nameless = [weight for weight in dict.fromkeys(weights) if weight not in _progress.names]
    is_worth_a_search = nameless and _progress.updates < _UPDATES_WITH_NAMES
    known = tensor_names.find(_progress.in_use.every_module()) if is_worth_a_search else {}
    for weight in nameless:
        name, number = known.get(weight, "tensor"), next(_progress.tensor_numbers)
        is_taken = name == "tensor" or name in _progress.met or name in _progress.names.values()
        _progress.names[weight] = f"{name} #{number}" if is_taken else name


def _changes(weights: list[Weight]) -> dict[str, str]:
    _name(weights)
    changed = {}
    for weight in weights:
        name = _progress.names.get(weight)  # a signal handler that saves may have found it gone
        known = _progress.journalled.get(name or "")
        if name and (digest := digests.of_tensor(weight.tensor, known)) and digest != known:
            changed[name] = digest
    _progress.journalled.update(changed)
    return changed
