"""Record or change what chosen dense layers compute, such as those that estimate a value or choose an action.

A *use* is one call of such a layer. It is named `process/shape/count`, which means the same call in every twin.
"""

from __future__ import annotations

import time
from collections import Counter
from typing import Any

from faulty_envs import journal
from faulty_envs.probes import records
from faulty_envs.probes.listeners.gradients.steering import Steering
from faulty_envs.probes.taps.learner import dense, gradients, tensors, weights


class Estimates:
    """Each use of a layer with one of these `shapes`, or `widths` of output, is recorded, unless there is a `nudge`.

    - `nudge`: its `size` is added to the outputs at `rows`, which are listed by use, and to all outputs of `layers`.
      For each shape, `columns` says how: `even` or not, and which are `spared`.
    - `scrambled`: the names of layers whose outputs are made quite different
    - `outputs`: a record also has the outputs, and a loss's gradient at them is recorded
    - `steering`: the arguments of `Steering`. Only the uses that it takes over are recorded.
    """

    def __init__(
        self,
        shapes: list[str],
        widths: list[int] | None = None,
        nudge: dict[str, Any] | None = None,
        scrambled: list[str] | None = None,
        outputs: bool = False,
        steering: dict[str, Any] | None = None,
    ) -> None:
        self._shapes, self._widths, self._nudge, self._scrambled = shapes, widths or [], nudge, scrambled or []
        self._scrambled_shapes = {name.partition("#")[0] for name in self._scrambled}
        self._with_outputs, self._steering = outputs, Steering(**steering) if steering else None
        self._uses: Counter[str] = Counter()
        self._fingerprints: dict[tuple[weights.Weight, int], float] = {}
        self._has_scrambled = False

    def see(self, use: dense.Use, calls: int) -> None:
        """`calls` for a gradient have been recorded so far."""
        shape = tensors.shape_of(use.weight)
        is_watched = shape in self._shapes or use.width in self._widths
        if not is_watched and shape not in self._scrambled_shapes:
            return
        weight = weights.hold(use.weight)
        if weight.layer in self._scrambled:
            self._scramble(use)
        if not is_watched:
            return
        name = f"{records.process_number()}/{shape}/{self._uses[shape]}"
        self._uses[shape] += 1
        if self._nudge:
            rows = list(range(use.samples)) if weight.layer in self._nudge["layers"] else self._nudge["rows"].get(name)
            if rows:
                use.nudge(rows, self._nudge["size"], **self._nudge["columns"][shape])
        else:
            self._record(use, weight, name, calls)

    def record_pulls(self, call: gradients.Backward, number: int) -> None:
        """The gradient at each recorded use that takes part in this call. `number` is its place among the recorded."""
        for pull in dense.pulls(call) if self._with_outputs else ():
            header = {"name": pull.name, "call": number, "follows_a_use": pull.follows_a_use}
            records.append_arrays(records.PULLS, header, {"gradient": pull.gradient})

    def _record(self, use: dense.Use, weight: weights.Weight, name: str, calls: int) -> None:
        stage = self._steering.stage_of(use) if self._steering else ""
        if stage is None:
            return
        if (weight, calls) not in self._fingerprints:  # between two calls it can change only once, by a copy
            self._fingerprints[weight, calls] = tensors.fingerprint(use.weight)
        header = {"name": name, "calls": calls, "layer": weight.layer, "fingerprint": self._fingerprints[weight, calls]}
        header |= {"t": time.perf_counter(), "stage": stage}
        if self._steering:
            arrays = {"outputs": use.outputs(), "steered": self._steering.steer(use, weight.layer)}
        elif self._with_outputs:
            arrays = {"inputs": use.inputs(), "outputs": use.outputs()}
            use.mark(name)
        else:
            arrays = {"inputs": use.inputs()}
        records.append_arrays(records.ESTIMATES, header, arrays)

    def _scramble(self, use: dense.Use) -> None:
        if not self._has_scrambled:
            self._has_scrambled = True
            journal.write("layer_scrambled")
        use.scramble()
