"""Record or change what chosen dense layers compute, such as those that estimate a value.

A *use* is one call of such a layer. It is named `process/count`, which means the same call in every twin.
"""

from __future__ import annotations

from typing import Any

from faulty_envs import journal
from faulty_envs.probes import records
from faulty_envs.probes.taps.learner import dense, tensors, weights


class Estimates:
    """Each use of a layer with one of these `shapes` is recorded, unless there is a `nudge`.

    - `nudge`: its `size` is added to the outputs at `rows`, which are listed by use. For each shape,
      `columns` says how: `even` or not, and which are `spared`.
    - `scrambled`: the names of layers whose outputs are made quite different
    """

    def __init__(
        self, shapes: list[str], nudge: dict[str, Any] | None = None, scrambled: list[str] | None = None
    ) -> None:
        self._shapes, self._nudge, self._scrambled = shapes, nudge, scrambled or []
        self._named_shapes = {*shapes, *(name.partition("#")[0] for name in self._scrambled)}
        self._uses = 0
        self._has_scrambled = False

    def see(self, use: dense.Use, calls: int) -> None:
        """`calls` for a gradient have been recorded so far."""
        shape = tensors.shape_of(use.weight)
        if shape not in self._named_shapes:
            return
        layer = weights.hold(use.weight).layer
        if layer in self._scrambled:
            self._scramble(use)
        if shape not in self._shapes:
            return
        name, self._uses = f"{records.process_number()}/{self._uses}", self._uses + 1
        if not self._nudge:
            header = {"name": name, "calls": calls, "layer": layer, "fingerprint": tensors.fingerprint(use.weight)}
            records.append_arrays(records.ESTIMATES, header, {"inputs": use.inputs()})
        elif rows := self._nudge["rows"].get(name):
            use.nudge(rows, self._nudge["size"], **self._nudge["columns"][shape])

    def _scramble(self, use: dense.Use) -> None:
        if not self._has_scrambled:
            self._has_scrambled = True
            journal.write("layer_scrambled")
        use.scramble()
