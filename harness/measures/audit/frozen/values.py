"""Find where the script estimates the value of an observation, and change that estimate alone.

A changed observation also changes a curiosity bonus, a shaped reward and a normaliser. So one twin only *locates* the
samples at which the input of a value layer changes. Another, on the unchanged tape, *nudges* the layer's output at
just those samples. Whatever then differs came through an estimate of value.
"""

from collections import defaultdict
from functools import cached_property

import numpy as np

from harness.history.audit_twins import Twin
from harness.history.recordings import Array, LayerUse
from harness.measures import tolerances
from harness.measures.audit.frozen.base import BaseTwin
from harness.measures.audit.frozen.heads import Head

#: The samples of each use of a layer, as `Twin.uses` names them.
Located = dict[str, list[int]]

#: A nudge that stands out from what normalisers spread, and one that stays where Huber's loss is not capped.
NUDGE, SLIGHT_NUDGE = -3.0, -0.05
#: One of these turns a capped error round, whatever its sign.
GREAT_NUDGES = (-1e4, 1e4)


class ValueLayers:
    """The heads that rewards reach, and the layers that may be their targets."""

    def __init__(self, base: BaseTwin, heads: list[Head]) -> None:
        self._base = base
        # A value that is trained by its error times its gradient reads like a policy.
        estimating = [head for head in heads if not head.is_policy] or heads
        self._fingerprints: defaultdict[str, list[float]] = defaultdict(list)
        self._columns = {}
        for head in estimating:
            shape, fingerprint = head.layer(base.calls)
            self._fingerprints[shape].append(fingerprint)
            self._columns[shape] = {"even": head.reading != "size", "spared": head.spared}
        #: The probe's settings for a twin that locates.
        self.watched = {"shapes": list(self._columns)}
        self.unchanged = base.repeat()

    @cached_property
    def uses(self) -> dict[str, LayerUse]:
        return {name: use for name, use in self.unchanged.uses.items() if use.shape in self._columns}

    @cached_property
    def copies(self) -> frozenset[str]:
        """The heads themselves, and each layer that ever has the same weights as one."""
        return frozenset(use.layer for use in self.uses.values() if self._is_a_copy(use))

    @cached_property
    def lookalikes(self) -> frozenset[str]:
        """The other layers of their shapes, such as a target that starts from weights of its own."""
        return frozenset(use.layer for use in self.uses.values()) - self.copies

    def lasting(self, layers: frozenset[str]) -> list[str]:
        """Those that are in use from the first update to the last. A noisy layer makes new weights all the time."""
        last = len(self._base.calls) - 1
        early = {use.layer for use in self.uses.values() if use.calls == 0}
        late = {use.layer for use in self.uses.values() if use.calls >= last > 0}
        return sorted(layers & early & late)

    def _is_a_copy(self, use: LayerUse) -> bool:
        own = self._fingerprints[use.shape]
        return any(abs(use.fingerprint - fingerprint) < tolerances.SAME_FINGERPRINT for fingerprint in own)

    def locate(self, twin: Twin, layers: frozenset[str], calls: int) -> Located:
        """Where the inputs of `layers` differ in that twin, until it had recorded so many calls for a gradient."""
        moves: dict[str, Array] = {}
        for key, use in self.uses.items():
            other = twin.uses.get(key)
            if use.layer in layers and use.calls < calls and other and other.inputs.shape == use.inputs.shape:
                moves[key] = np.nan_to_num(np.linalg.norm(other.inputs - use.inputs, axis=1))
        by_shape = defaultdict(list)
        for key in moves:
            by_shape[self.uses[key].shape].append(key)
        located: Located = {}
        for keys in by_shape.values():
            spread = np.linalg.norm(np.concatenate([self.uses[key].inputs for key in keys]).std(0))
            largest = max(moves[key].max(initial=0) for key in keys)
            least = max(tolerances.MOVE_OF_THE_SPREAD * spread, tolerances.MOVE_OF_THE_LARGEST * largest)
            located |= {key: np.flatnonzero(moves[key] > least).tolist() for key in keys}
        return {key: rows for key, rows in located.items() if rows}

    def everywhere(self, layer: str, calls: int) -> Located:
        uses = self.uses.items()
        return {key: list(range(len(use.inputs))) for key, use in uses if use.layer == layer and use.calls < calls}

    def nudge(self, role: str, located: Located, size: float, whole_layers: frozenset[str] = frozenset()) -> Twin:
        nudge = {"rows": located, "layers": sorted(whole_layers), "size": size, "columns": self._columns}
        return self._base.vary(role, {**self.watched, "nudge": nudge})
