"""Find the tensors that a script computes with, trained or not. A network that never runs is nobody's loss."""

from __future__ import annotations

import sys
import weakref
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from faulty_envs.probes.taps.learner import digests


class InUse:
    """Everything is held weakly and by id, as tensors compare by value."""

    def __init__(self) -> None:
        self.modules: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()  # those that have run
        self.late: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()  # made after the first update
        self.when_first_run: dict[int, str | None] = {}
        self.whole_when_first_run: dict[int, str | None] = {}
        self.when_loaded: dict[int, str | None] = {}
        # All that a module has run with. `functional_call` and TorchRL lend it a target's tensors for one call.
        self._seen: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._seen_at_the_start: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._ran_in_training: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()  # modules
        self._newly_in_training: list[weakref.ref[Any]] = []  # their tensors
        self._seen_again: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()

    def note_run(self, module: Any, has_updated: bool) -> None:
        if id(module) not in self.modules:
            for part in (module, *_unhooked_parts(module)):
                self.modules[id(part)] = part
                if id(module) in self.late:
                    self.late[id(part)] = part
                else:
                    self._note_first_run(_own(part))
        if has_updated and id(module) not in self._ran_in_training:
            self._ran_in_training[id(module)] = module
            parts = (module, *_unhooked_parts(module))
            self._newly_in_training += [weakref.ref(weight) for part in parts for weight in _own(part)]
        # There TorchRL puts a tensor that is no Parameter. A layer of the script's own may keep its noise there.
        attributes = vars(module) if type(module).__module__.startswith("torch.nn.") else {}
        for weight in (*_own(module), attributes.get("weight"), attributes.get("bias")):
            if id(weight) in self._seen_at_the_start:
                if has_updated:
                    self._seen_again[id(weight)] = self._seen_at_the_start.pop(id(weight))
            elif id(weight) not in self._seen and isinstance(weight, sys.modules["torch"].Tensor) and weight.is_leaf:
                self._seen[id(weight)] = weight
                if not has_updated:
                    self._seen_at_the_start[id(weight)] = weight
                    self._note_first_run([weight])

    def note_load(self, module: Any) -> None:
        with suppress(AttributeError):  # it is being unpickled, and a part that refers back to it is still empty
            self.when_loaded.update({id(weight): digests.of_tensor(weight) for weight in module.parameters()})

    def every_module(self) -> list[Any]:
        return _alive(self.modules.valuerefs())

    def every_tensor(self) -> list[Any]:
        of_modules = [weight for module in self.every_module() for weight in _own(module)]
        return of_modules + _alive(self._seen.valuerefs())

    def of_early_modules(self) -> list[Any]:
        return [weight for module in self.every_module() if id(module) not in self.late for weight in _own(module)]

    def take_lasting(self) -> list[Any]:
        """Those that ran before the first update and again after it, and so are no passing results. Each comes once."""
        lasting, self._seen_again = self._seen_again, weakref.WeakValueDictionary()
        return _alive(lasting.valuerefs())

    def take_in_training(self) -> list[Any]:
        """Those of the modules that have run after an update. Each comes once."""
        references, self._newly_in_training = self._newly_in_training, []
        return _alive(references)

    def _note_first_run(self, weights: Iterable[Any]) -> None:
        for weight in weights:
            digest = digests.of_tensor(weight)
            if digest != self.when_first_run.get(id(weight)):
                self.when_first_run[id(weight)] = digest
                self.whole_when_first_run[id(weight)] = digests.of_whole(weight)


def _alive(references: Iterable[weakref.ref[Any]]) -> list[Any]:
    """Going through a weak dictionary itself would fail, were an actor's thread to add to it."""
    return [alive for reference in references if (alive := reference()) is not None]


def _own(module: Any) -> list[Any]:
    return [weight for weight in module._parameters.values() if weight is not None]


def _unhooked_parts(module: Any) -> list[Any]:
    """Submodules that take part in its work, and are never called from Python."""
    torch = sys.modules["torch"]
    if isinstance(module, (torch.jit.ScriptModule, torch.nn.MultiheadAttention, torch.nn.TransformerEncoderLayer)):
        return list(module.modules())
    return [part for part in module.children() if isinstance(part, (torch.nn.ParameterList, torch.nn.ParameterDict))]
