"""One call for a gradient, as matrices with a row for each sample.

- `input E`: what entry E was given
- `head H`: the gradient at the output of head H: its sum, and then a few projections
- `unweighted H`: the same, without the constants that weigh each sample
- `layer H SHAPE`: the fingerprint of its weight, which has that shape

A call that is read *in detail* also has these:

- `pairs H E`: for each sample of H, its row in `input E`, or -1 if it has none
- `entry E SHAPE`: the fingerprint of that entry's weight
- `columns H`: the first and the last output with a gradient, the one with the most, weighted and unweighted; and
  the number of outputs
- `plain H`: the unweighted gradient at the first outputs, as it is
- `coupled H O`: a sample of H, and a sample of head O whose output changes the first one's gradient
- `ratio` and `chances KIND`: what `ratios.py` and `chances.py` found
"""

from __future__ import annotations

import functools
from collections import Counter, defaultdict
from contextlib import suppress
from typing import Any

from faulty_envs.probes.records import MOST_COLUMNS, OUTPUT_COLUMNS
from faulty_envs.probes.taps.learner import (
    chances,
    factors,
    gradients,
    mixing,
    pairing,
    ratios,
    sharding,
    tensors,
    weights,
)
from faulty_envs.probes.taps.learner.graph import Layer
from faulty_envs.probes.taps.learner.library import torch

UNREADABLE = (RuntimeError, AttributeError, IndexError)

_PROJECTIONS, _COLUMNS_OF_AN_IMAGE = 7, 47
_COUPLED_CALLS, _COUPLED_SAMPLES = 2, 6  # for each head of a loss, and in each such call
_FLOAT16_SCALES = [4**power for power in range(7, 0, -1)]  # powers of two change no digit


class Samples:
    """What is kept from call to call."""

    def __init__(self, in_detail: bool) -> None:
        self.in_detail = in_detail
        self.coupled: Counter[tuple[str, int]] = Counter()  # calls, by the kind of loss and the head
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
        entries, heads, self._after_heads = call.graph.layers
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
        return arrays | (self._details(weighted, unweighted) if self._kept.in_detail else {})

    def some_inputs(self, most: int) -> dict[str, Any]:
        """`input E` alone, for a few samples from all over the batch."""
        inputs = {entry: self._inputs(layers) for entry, layers in self._entries.items()}
        return {f"input {entry}": rows[:: -(-len(rows) // most) or 1].numpy() for entry, rows in inputs.items()}

    def facts(self) -> dict[str, Any]:
        """What is no array, for a call that is read in detail."""
        if not self._kept.in_detail:
            return {}
        heads = {layer: (head, self._counts[layer.node]) for head, group in self._heads.items() for layer in group}
        data = [layer.data() for layer in heads]
        precision = "single" if all(each.is_cpu for each in data) else "device"
        if any(each.is_floating_point() and each.element_size() < 4 for each in data):
            precision = "half"
        facts = {"precision": precision, "has_a_batch_norm": self._call.graph.has_a_batch_norm()}
        facts["is_stepwise"] = any(len(layers) > 2 for layers in self._entries.values())
        with suppress(*UNREADABLE):
            facts["mixing"] = mixing.find(self._after_heads, heads)
        return facts

    def _details(self, weighted: dict[Any, Any], unweighted: dict[Any, Any]) -> dict[str, Any]:
        arrays = {}
        for entry, (layer, *_) in self._entries.items():
            arrays[f"entry {entry} {tensors.shape_of(layer.weight)}"] = _matrix([tensors.fingerprint(layer.weight)], 1)
        for head, layers in self._heads.items():
            for entry in self._entries:
                if pairs := self._pairs(head, entry, weighted):
                    arrays[f"pairs {head} {entry}"] = _matrix(pairs, 1)
            with suppress(*UNREADABLE, KeyError):
                gradient, plain = (self._whole(layers, found) for found in (weighted, unweighted))
                arrays[f"columns {head}"] = _columns(gradient, plain)
                arrays[f"plain {head}"] = plain[:, :OUTPUT_COLUMNS].numpy()
        with suppress(*UNREADABLE):
            if ratio := ratios.find(self._call):
                arrays["ratio"] = ratio.values.reshape(-1, 1)
        with suppress(*UNREADABLE):
            arrays |= {f"chances {kind}": rows for kind, rows in chances.in_a_loss(self._call).items()}
        due = [head for head in self._heads if self._kept.coupled[self.kind, head] < _COUPLED_CALLS]
        counting = {head: self._rows(self._heads[head], weighted).any(1).nonzero()[:, 0].tolist() for head in due}
        if counting := {head: samples for head, samples in counting.items() if samples}:
            self._kept.coupled.update((self.kind, head) for head in counting)
            with suppress(*UNREADABLE):  # not every operation has a second derivative
                arrays |= self._couplings(weighted, counting)
        return arrays

    def _whole(self, layers: list[Layer], found: dict[Any, Any]) -> Any:
        return (
            torch.cat([layer.by_sample(found[layer.node], self._counts[layer.node]) for layer in layers]).float().cpu()
        )

    def _couplings(self, weighted: dict[Any, Any], counting: dict[int, list[int]]) -> dict[str, Any]:
        """From the loss's second derivative, at a few of these samples of each head."""
        every = [layer for group in self._heads.values() for layer in group]
        slopes = _gradients(self._call.losses, self._call.seeds, every, create_graph=True)
        pairs: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
        for head, samples in counting.items():
            for sample in samples[:: -(-len(samples) // _COUPLED_SAMPLES)]:
                layer, seed = self._seed_at(self._heads[head], weighted, sample)
                if slopes[layer.node].requires_grad:
                    curvature = _gradients([slopes[layer.node]], [seed], every)
                    for other, its_layers in self._heads.items():
                        reached = self._rows(its_layers, curvature).any(1).nonzero()[:, 0].tolist()
                        pairs[f"coupled {head} {other}"] += [(sample, each) for each in reached]
        return {name: _matrix(found, 2) for name, found in pairs.items()}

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
        return torch.cat([part[:, _kept_columns(width)] for part in parts]).float().cpu()

    def _rows(self, layers: list[Layer], found: dict[Any, Any]) -> Any:
        return torch.cat([self._projected(layer, found.get(layer.node)) for layer in layers])

    def _projected(self, layer: Layer, gradient: Any) -> Any:
        rows = torch.zeros(self._counts[layer.node], 1 + _PROJECTIONS, device="cpu", dtype=torch.float32)
        if gradient is not None and len(rows):
            gradient = layer.by_sample(gradient.detach(), len(rows)).float().cpu()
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
        if key in self._kept.pairs:
            return self._kept.pairs[key]
        count, reach = self._count(heads), functools.partial(self._reach, heads, entries, at_heads)
        if (pairs := pairing.pair(count, reach)) is None:
            seeds = [tensors.noise(*at_heads[layer.node].shape).to(at_heads[layer.node]) for layer in heads]
            reached = self._rows(entries, _gradients([*map(_output, heads)], seeds, entries)).any(1)
            if reached.any() and (unpadded := pairing.pair_without_padding(count, reach, reached)):
                return unpadded  # they depend on the lengths of the sequences, so they serve only once
        self._kept.pairs[key] = pairs
        return pairs

    def _reach(self, heads: list[Layer], entries: list[Layer], at_heads: dict[Any, Any], sample: int) -> Any:
        head, seed = self._seed_at(heads, at_heads, sample)
        return self._rows(entries, _gradients([_output(head)], [seed], entries)).abs().sum(1)

    def _seed_at(self, heads: list[Layer], at_heads: dict[Any, Any], sample: int) -> tuple[Layer, Any]:
        """The layer that has this sample, and a gradient for it that is zero at all others."""
        waiting = list(heads)
        while sample >= self._counts[waiting[0].node]:
            sample -= self._counts[waiting.pop(0).node]
        head = waiting[0]
        like = at_heads[head.node]
        seed = torch.zeros(like.shape, dtype=like.dtype, device=like.device)
        rows = head.by_sample(seed, self._counts[head.node])  # a view
        rows[sample] = tensors.noise(rows.shape[1]).to(seed)
        return head, seed


def as_recorded(data: Any, is_an_image: bool, most: int) -> Any:
    """A layer's input, laid out as in `input E`. None if it has more than `most` samples."""
    rows = data.detach().flatten(1) if is_an_image else data.detach().reshape(-1, data.shape[-1])
    return (
        rows[:, _kept_columns(rows.shape[1])].to("cpu", torch.float32, copy=True).numpy() if len(rows) <= most else None
    )


def _kept_columns(width: int) -> Any:
    if width <= MOST_COLUMNS:
        return slice(width)
    return torch.linspace(0, width - 1, _COLUMNS_OF_AN_IMAGE, device="cpu").long()


def _columns(gradient: Any, plain: Any) -> Any:
    counts = (gradient != 0).float()
    first, last = counts.argmax(1), gradient.shape[1] - 1 - counts.flip(1).argmax(1)
    width = torch.full_like(first, gradient.shape[1])
    return torch.stack([first, last, gradient.abs().argmax(1), plain.abs().argmax(1), width], 1).float().numpy()


def _gradients(outputs: list[Any], seeds: list[Any], layers: list[Layer], create_graph: bool = False) -> dict[Any, Any]:
    """At the output of each layer that is reached, by its node."""
    found = gradients.own_pass(outputs, [_output(layer) for layer in layers], seeds, create_graph)
    return {layer.node: gradient for layer, gradient in zip(layers, found) if gradient is not None}


def _output(layer: Layer) -> Any:
    return torch.autograd.graph.GradientEdge(layer.node, 0)


def _matrix(values: list[Any], columns: int) -> Any:
    return torch.tensor(values, dtype=torch.float32, device="cpu").reshape(-1, columns).numpy()
