"""Find the weights that a script computes with, trained or not. A network that never runs is nobody's loss."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

from faulty_envs.probes.taps.learner import digests, modules
from faulty_envs.probes.taps.learner.weights import Weight


class InUse:
    """Modules are held weakly, and by id, since one may have no hash."""

    def __init__(self) -> None:
        self.late: WeakValueDictionary[int, Any] = WeakValueDictionary()  # the modules made after the first update
        self.when_first_run: WeakKeyDictionary[Weight, str | None] = WeakKeyDictionary()
        self.whole_when_first_run: WeakKeyDictionary[Weight, str | None] = WeakKeyDictionary()
        self.when_loaded: WeakKeyDictionary[Weight, str | None] = WeakKeyDictionary()
        self._ran: WeakValueDictionary[int, Any] = WeakValueDictionary()
        self._ran_in_training: WeakValueDictionary[int, Any] = WeakValueDictionary()
        # Each weight that a module has run with, and whether that has been only before the first update.
        self._only_early: WeakKeyDictionary[Weight, bool] = WeakKeyDictionary()
        self._lasting: list[Weight] = []
        self._in_training: list[Weight] = []

    def note_run(self, module: Any, has_updated: bool) -> None:
        if id(module) not in self._ran:
            for part in (module, *modules.silent_parts(module)):
                self._ran[id(part)] = part
                if id(module) in self.late:
                    self.late[id(part)] = part
                else:
                    self._note_first_run(modules.own_weights(part))
        if has_updated and id(module) not in self._ran_in_training:
            self._ran_in_training[id(module)] = module
            for part in (module, *modules.silent_parts(module)):
                self._in_training += modules.own_weights(part)
        for weight in modules.current_weights(module):
            if weight not in self._only_early:
                self._only_early[weight] = not has_updated
                self._note_first_run([] if has_updated else [weight])
            elif has_updated and self._only_early[weight]:
                self._only_early[weight] = False
                self._lasting.append(weight)

    def note_load(self, module: Any) -> None:
        self.when_loaded.update({weight: digests.of_tensor(weight.tensor) for weight in modules.all_weights(module)})

    def every_module(self) -> list[Any]:
        return _alive(self._ran.valuerefs())

    def every_weight(self) -> list[Weight]:
        of_modules = [weight for module in self.every_module() for weight in modules.own_weights(module)]
        return of_modules + _still_there(_alive(self._only_early.keyrefs()))

    def of_early_modules(self) -> list[Weight]:
        early = [module for module in self.every_module() if id(module) not in self.late]
        return [weight for module in early for weight in modules.own_weights(module)]

    def take_lasting(self) -> list[Weight]:
        """Those that ran before the first update and again after it, and so are no passing results. Each comes once."""
        lasting, self._lasting = self._lasting, []
        return _still_there(lasting)

    def take_in_training(self) -> list[Weight]:
        """Those of the modules that have run after an update. Each comes once."""
        in_training, self._in_training = self._in_training, []
        return _still_there(in_training)

    def _note_first_run(self, weights: Iterable[Weight]) -> None:
        for weight in weights:
            digest = digests.of_tensor(weight.tensor)
            if digest != self.when_first_run.get(weight):
                self.when_first_run[weight] = digest
                self.whole_when_first_run[weight] = digests.of_whole(weight.tensor)


def _alive(references: Iterable[Any]) -> list[Any]:
    """Going through a weak dictionary itself would fail, were an actor's thread to add to it."""
    return [alive for reference in references if (alive := reference()) is not None]


def _still_there(weights: list[Weight]) -> list[Weight]:
    return [weight for weight in weights if weight.tensor is not None]
