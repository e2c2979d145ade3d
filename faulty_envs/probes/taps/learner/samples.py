"""One call for a gradient, as matrices with a row for each sample.

- `input E`: what entry E was given
- `head H`: the gradient at the output of head H: its sum, and then a few projections
- `unweighted H`: the same, without the constants that weigh each sample
- `layer H SHAPE`: the fingerprint of its weight, which has that shape
- `pairs H E`: for each sample of H, its row in `input E`
"""

from __future__ import annotations

import functools
from collections import defaultdict
from typing import Any

from faulty_envs.probes.records import MOST_COLUMNS
from faulty_envs.probes.taps.learner import factors, gradients, pairing, sharding, tensors, weights
from faulty_envs.probes.taps.learner.graph import Layer
from faulty_envs.probes.taps.learner.library import torch

UNREADABLE = (RuntimeError, AttributeError, IndexError)

_PROJECTIONS, _COLUMNS_OF_AN_IMAGE = 7, 47
_FLOAT16_SCALES = [4**power for power in range(7, 0, -1)]  # powers of two change no digit


class Samples:
    """What is kept from call to call."""

    def __init__(self, with_pairs: bool) -> None:
        self.with_pairs = with_pairs
        self.pairs: dict[Any, list[int] | None] = {}
        self._numbers: dict[weights.Weight, int] = {}
        sharding.allow_own_passes()

    def read(self, call: gradients.Backward) -> LossGraph:
        """This and the methods of `LossGraph` raise one of `UNREADABLE` for a graph of a kind that they do not know."""
        if any(map(sharding.is_flat, call.weights())):
            raise RuntimeError("FullyShardedDataParallel joins its layers' weights in one; fully_shard does not")
        return LossGraph(self, call)

    def by_weight(self, layers: list[Layer]) -> dict[int, list[Layer]]:
        """A layer has many nodes where it was applied step by step. They are listed in the order of their making."""
        groups = defaultdict(list)
        for layer in sorted(layers, key=lambda layer: layer.node._sequence_nr()):
            groups[self._numbers.setdefault(weights.meet(layer.weight), len(self._numbers))].append(layer)
        return groups


class LossGraph:
    def __init__(self, samples: Samples, call: gradients.Backward) -> None:
        self._kept, self._call = samples, call
        entries, heads, self._after_heads = call.graph.layers()
        self._entries, self._heads = samples.by_weight(entries), samples.by_weight(heads)
        self._counts = {layer.node: len(layer.data()) for layer in entries + heads}
        self.kind = f"{sorted(self._entries)}{sorted(self._heads)}"
        self.count = max(map(self._count, self._heads.values()), default=1)

    def sizes_of_weights(self) -> dict[str, Any]:
        return {"weights": _matrix([tensors.sum_and_length(leaf) for leaf in self._call.graph.leaves()], 2)}

    def arrays(self) -> dict[str, Any]:
        """NumPy's, of `float32`."""
        heads = [layer for group in self._heads.values() for layer in group]
        if not heads:
            return {}
        weighted = self._at_heads(heads)
        with factors.left_out(self._after_heads, self.count):
            unweighted = self._at_heads(heads)
        arrays = {f"input {entry}": self._inputs(layers).numpy() for entry, layers in self._entries.items()}
        for head, layers in self._heads.items():
            arrays[f"head {head}"] = self._rows(layers, weighted).numpy()
            arrays[f"unweighted {head}"] = self._rows(layers, unweighted).numpy()
            weight = layers[0].weight
            arrays[f"layer {head} {tensors.shape_of(weight)}"] = _matrix([tensors.fingerprint(weight)], 1)
            for entry in self._entries if self._kept.with_pairs else ():
                if pairs := self._pairs(head, entry, weighted):
                    arrays[f"pairs {head} {entry}"] = _matrix(pairs, 1)
        return arrays

    def _count(self, layers: list[Layer]) -> int:
        return sum(self._counts[layer.node] for layer in layers)

    def _at_heads(self, heads: list[Layer]) -> dict[Any, Any]:
        """`float16` loses a small gradient, so there it is scaled up as far as it will go, and then down again."""
        losses, seeds = self._call.losses, self._call.seeds
        plain = _gradients(losses, seeds, heads)
        if any(gradient.dtype == torch.float16 for gradient in plain.values()):
            for scale in _FLOAT16_SCALES:
                scaled = _gradients(losses, [seed * scale for seed in seeds], heads)
                if all(gradient.isfinite().all() for gradient in scaled.values()):
                    return {node: gradient.float() / scale for node, gradient in scaled.items()}
        return plain

    def _inputs(self, layers: list[Layer]) -> Any:
        parts = [layer.data().detach() for layer in layers]
        width = min(part.shape[1] for part in parts)
        wide = width > MOST_COLUMNS
        columns = torch.linspace(0, width - 1, _COLUMNS_OF_AN_IMAGE).long() if wide else slice(width)
        return torch.cat([part[:, columns] for part in parts]).float().cpu()

    def _rows(self, layers: list[Layer], found: dict[Any, Any]) -> Any:
        return torch.cat([self._projected(layer, found.get(layer.node)) for layer in layers])

    def _projected(self, layer: Layer, gradient: Any) -> Any:
        rows = torch.zeros(self._counts[layer.node], 1 + _PROJECTIONS, device="cpu", dtype=torch.float32)
        if gradient is not None and len(rows):
            gradient = layer.by_sample(gradient, len(rows)).float().cpu()
            rows[:, 0] = gradient.sum(1)
            if (width := gradient.shape[1]) <= _PROJECTIONS:
                rows[:, 1 : 1 + width] = gradient
            else:
                rows[:, 1:] = tensors.projected(gradient, _PROJECTIONS) / _PROJECTIONS**0.5
        return rows

    def _pairs(self, head: int, entry: int, at_heads: dict[Any, Any]) -> list[int] | None:
        heads, entries = self._heads[head], self._entries[entry]
        if any(layer.node not in at_heads for layer in heads) or not self._count(heads):
            return None
        shapes = tuple((self._counts[layer.node], layer.shape()) for layer in heads + entries)
        key = self.kind, head, entry, shapes
        if key not in self._kept.pairs:
            reach = functools.partial(self._reach, heads, entries, at_heads)
            self._kept.pairs[key] = pairing.pair(self._count(heads), reach)
        return self._kept.pairs[key]

    def _reach(self, heads: list[Layer], entries: list[Layer], at_heads: dict[Any, Any], sample: int) -> Any:
        waiting = list(heads)
        while sample >= self._counts[waiting[0].node]:
            sample -= self._counts[waiting.pop(0).node]
        head = waiting[0]
        like = at_heads[head.node]
        seed = torch.zeros(like.shape, dtype=like.dtype, device=like.device)
        rows = head.by_sample(seed, self._counts[head.node])  # a view
        rows[sample] = tensors.noise(rows.shape[1]).to(seed)
        return self._rows(entries, _gradients([_output(head)], [seed], entries)).abs().sum(1)


def _gradients(outputs: list[Any], seeds: list[Any], layers: list[Layer]) -> dict[Any, Any]:
    """At the output of each layer that is reached, by its node."""
    found = gradients.own_pass(outputs, [_output(layer) for layer in layers], seeds)
    return {layer.node: gradient for layer, gradient in zip(layers, found) if gradient is not None}


def _output(layer: Layer) -> Any:
    return torch.autograd.graph.GradientEdge(layer.node, 0)


def _matrix(values: list[Any], columns: int) -> Any:
    return torch.tensor(values, dtype=torch.float32, device="cpu").reshape(-1, columns).numpy()
