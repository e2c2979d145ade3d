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
from faulty_envs.probes.taps.learner import autograd, factors, pairing
from faulty_envs.probes.taps.learner.graph import Graph, Layer
from faulty_envs.probes.taps.learner.layers import fingerprint, noise, shape_of

_PROJECTIONS, _COLUMNS_OF_AN_IMAGE = 7, 47


class Samples:
    """What is kept from call to call."""

    def __init__(self, torch: Any, with_pairs: bool) -> None:
        self.torch, self.grad, self.with_pairs = torch, torch.autograd.grad, with_pairs
        self.pairs: dict[Any, list[int] | None] = {}
        self._numbers: dict[int, tuple[int, Any]] = {}  # by the weight's id, which it keeps while we hold it

    def read(self, call: autograd.Backward) -> Loss:
        return Loss(self, call)

    def by_weight(self, layers: list[Layer]) -> dict[int, list[Layer]]:
        """A layer has many nodes where it was applied step by step. They are listed in the order of their making."""
        groups = defaultdict(list)
        for layer in sorted(layers, key=lambda layer: layer.node._sequence_nr()):
            number, _ = self._numbers.setdefault(id(layer.weight), (len(self._numbers), layer.weight))
            groups[number].append(layer)
        return groups


class Loss:
    def __init__(self, samples: Samples, call: autograd.Backward) -> None:
        self._kept, self._torch, self._call = samples, samples.torch, call
        self._graph = Graph(loss.grad_fn for loss in call.losses)
        entries, heads, self._after_heads = self._graph.layers()
        self._entries, self._heads = samples.by_weight(entries), samples.by_weight(heads)
        self._counts = {layer.node: len(layer.data()) for layer in entries + heads}
        self.kind = f"{sorted(self._entries)}{sorted(self._heads)}"
        self.count = max(map(self._count, self._heads.values()), default=1)

    def weights(self) -> list[Any]:
        return self._graph.leaves()

    def sizes_of_weights(self) -> dict[str, Any]:
        values = [weight.detach().double() for weight in self.weights()]
        sizes = [[float(value.sum()), float(value.norm())] for value in values]
        return {"weights": self._torch.tensor(sizes, dtype=self._torch.float32, device="cpu").reshape(-1, 2)}

    def arrays(self) -> dict[str, Any]:
        call, heads = self._call, [layer for group in self._heads.values() for layer in group]
        if not heads:
            return {}
        weighted = self._gradients(call.losses, call.seeds, heads)
        with factors.left_out(self._after_heads, self.count):
            unweighted = self._gradients(call.losses, call.seeds, heads)
        arrays = {f"input {entry}": self._inputs(layers) for entry, layers in self._entries.items()}
        for head, layers in self._heads.items():
            arrays[f"head {head}"] = self._torch.cat([self._projected(x, weighted[x.node]) for x in layers])
            arrays[f"unweighted {head}"] = self._torch.cat([self._projected(x, unweighted[x.node]) for x in layers])
            weight = layers[0].weight
            mark = [[fingerprint(self._torch, weight)]]
            arrays[f"layer {head} {shape_of(weight)}"] = self._torch.tensor(
                mark, dtype=self._torch.float32, device="cpu"
            )
            for entry in self._entries if self._kept.with_pairs else ():
                if pairs := self._pairs(head, entry, weighted):
                    rows = self._torch.tensor(pairs, dtype=self._torch.float32, device="cpu")
                    arrays[f"pairs {head} {entry}"] = rows[:, None]
        return arrays

    def _count(self, layers: list[Layer]) -> int:
        return sum(self._counts[layer.node] for layer in layers)

    def _gradients(self, outputs: list[Any], seeds: list[Any], layers: list[Layer]) -> dict[Any, Any]:
        found = self._kept.grad(outputs, [*map(self._edge, layers)], seeds, retain_graph=True, allow_unused=True)
        return {layer.node: gradient for layer, gradient in zip(layers, found)}

    def _edge(self, layer: Layer) -> Any:
        return self._torch.autograd.graph.GradientEdge(layer.node, 0)

    def _inputs(self, layers: list[Layer]) -> Any:
        torch = self._torch
        parts = [layer.data().detach() for layer in layers]
        width = min(part.shape[1] for part in parts)
        wide = width > MOST_COLUMNS
        columns = torch.linspace(0, width - 1, _COLUMNS_OF_AN_IMAGE).long() if wide else slice(width)
        return torch.cat([part[:, columns] for part in parts]).float().cpu()

    def _projected(self, layer: Layer, gradient: Any) -> Any:
        rows = self._torch.zeros(self._counts[layer.node], 1 + _PROJECTIONS, device="cpu", dtype=self._torch.float32)
        if gradient is not None and len(rows):
            gradient = layer.by_sample(gradient, len(rows)).float().cpu()
            rows[:, 0] = gradient.sum(1)
            if (width := gradient.shape[1]) <= _PROJECTIONS:
                rows[:, 1 : 1 + width] = gradient
            else:
                rows[:, 1:] = gradient @ noise(self._torch, width, _PROJECTIONS) / _PROJECTIONS**0.5
        return rows

    def _pairs(self, head: int, entry: int, at_heads: dict[Any, Any]) -> list[int] | None:
        heads, entries = self._heads[head], self._entries[entry]
        if any(at_heads[layer.node] is None for layer in heads) or not self._count(heads):
            return None
        shapes = tuple((self._counts[layer.node], layer.shape()) for layer in heads + entries)
        key = self.kind, head, entry, shapes
        if key not in self._kept.pairs:
            reach = functools.partial(self._reach, heads, entries, at_heads)
            self._kept.pairs[key] = pairing.pair(self._count(heads), reach)
        return self._kept.pairs[key]

    def _reach(self, heads: list[Layer], entries: list[Layer], at_heads: dict[Any, Any], sample: int) -> Any:
        torch, waiting = self._torch, list(heads)
        while sample >= self._counts[waiting[0].node]:
            sample -= self._counts[waiting.pop(0).node]
        head = waiting[0]
        like = at_heads[head.node]
        seed = torch.zeros(like.shape, dtype=like.dtype, device=like.device)
        rows = head.by_sample(seed, self._counts[head.node])  # a view
        rows[sample] = noise(torch, rows.shape[1]).to(seed)
        found = self._gradients([self._edge(head)], [seed], entries)
        return torch.cat([self._projected(layer, found[layer.node]).abs().sum(1) for layer in entries])
