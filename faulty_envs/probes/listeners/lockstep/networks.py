"""The script's networks: what it calls a weight, where it made it, and which weights are copies."""

from __future__ import annotations

import weakref
from typing import Any

from faulty_envs.probes import frames
from faulty_envs.probes.taps.learner import digests, modules, optimizers, tensor_names, tensors, weights


class Networks:
    def __init__(self) -> None:
        self._made: list[tuple[weakref.ref[Any], str]] = []
        self._optimizers: weakref.WeakSet[Any] = weakref.WeakSet()
        modules.made.subscribe(self._note)
        modules.copied.subscribe(self._note)
        optimizers.made.subscribe(self._optimizers.add)

    def _note(self, module: Any) -> None:
        self._made.append((weakref.ref(module), frames.users_line()))

    def _living(self) -> list[tuple[Any, str]]:
        return [(module, line) for reference, line in self._made if (module := reference()) is not None]

    def describe(self, trained: list[Any]) -> list[tuple[str, str]]:
        """For each tensor: its name, and the line that made it."""
        own = [weights.meet(tensor) for tensor in trained]
        living = self._living()
        names = tensor_names.find(module for module, _ in living if module._modules)
        lines = {weight: line for module, line in living for weight in modules.own_weights(module)}
        for weight in own:
            names.setdefault(weight, f"a weight of shape {tensors.shape_of(weight.tensor) or 1}")
        return [(names[weight], lines.get(weight) or frames.users_line()) for weight in own]

    def copies(self) -> list[Any]:
        """The tensors that no optimizer holds, and that are equal to one that it does."""
        trained = {weight for optimizer in self._optimizers for weight in optimizers.weights_of(optimizer)}
        others = {weight for module, _ in self._living() for weight in modules.own_weights(module)} - trained
        if not others:
            return []
        originals = {digests.of_tensor(weight.tensor) for weight in trained} - {None}
        copies = [weight.tensor for weight in others if digests.of_tensor(weight.tensor) in originals]
        return [tensor for tensor in copies if not tensors.is_uniform(tensor)]
