"""Find the layers in a loss's autograd graph, so that modules, functions and bare matrix products all look alike.

An *entry* is a layer that takes data. A *head* is a layer from which the loss follows with no other layer between.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any, NamedTuple

from faulty_envs.probes.taps.learner.library import torch

#: Operations that only move numbers about.
REARRANGING = {
    "View", "UnsafeView", "ReshapeAlias", "Squeeze", "Unsqueeze", "Transpose", "Permute", "T", "Alias", "Clone",
    "ToCopy", "Expand", "Index", "Select", "Slice",
}  # fmt: skip


def operation(node: Any) -> str:
    """Such as `Mul`, for `MulBackward0`."""
    return str(node.name().partition("Backward")[0])


def sources(node: Any) -> list[Any]:
    """The nodes of its operands, but for constants, which have none."""
    return [source for source, _ in node.next_functions if source is not None]


def edge_into(node: Any) -> Any:
    """Its first operand, as something to take a gradient at."""
    return torch.autograd.graph.GradientEdge(*node.next_functions[0])


def output_shape(node: Any, place: int = 0) -> tuple[int, ...]:
    return tuple(node._input_metadata[place].shape)


class _Operands(NamedTuple):
    data_edge: int | None
    weight_edge: int
    saved_data: str
    transposed: bool = False  # the samples are its columns


# By the name of the node, without its number. The first reading that fits is taken.
_READINGS = {
    "AddmmBackward": (_Operands(1, 2, "mat1"), _Operands(2, 1, "mat2", True)),
    "MmBackward": (_Operands(0, 1, "self"), _Operands(1, 0, "mat2", True)),
    "MvBackward": (_Operands(0, 1, "self"), _Operands(1, 0, "vec")),
    "AddmvBackward": (_Operands(1, 2, "mat"), _Operands(2, 1, "vec")),
    "DotBackward": (_Operands(0, 1, "self"), _Operands(1, 0, "tensor")),
    "BmmBackward": (_Operands(0, 1, "self"),),
    "BaddbmmBackward": (_Operands(1, 2, "batch1"),),
    "ConvolutionBackward": (_Operands(0, 1, "input"),),
    "MkldnnRnnLayerBackward": (_Operands(0, 1, "input"),),
    "CudnnRnnBackward": (_Operands(0, 1, "input"),),
    "EmbeddingBackward": (_Operands(None, 0, "indices"),),
    "IndexBackward": (_Operands(None, 0, "indices"),),  # a table of values
}


class Layer:
    def __init__(self, node: Any, weight: Any, operands: _Operands) -> None:
        self.node, self.operands = node, operands
        self.weight = weight  # the leaf that tells this layer from others

    def data(self) -> Any:
        """Its input, with one sample in each row."""
        data = getattr(self.node, f"_saved_{self.operands.saved_data}")
        if self.operands.data_edge is None:
            return (data[0] if isinstance(data, tuple) else data).reshape(-1, 1)
        if self.node.name().startswith("Convolution"):
            return data.flatten(1)
        return data.T if self.operands.transposed else data.reshape(-1, data.shape[-1])

    def shape(self) -> tuple[int, ...]:
        """Of its input, before that was flattened for a matrix product."""
        source = None if self.operands.data_edge is None else self.node.next_functions[self.operands.data_edge][0]
        saved = getattr(self.node, f"_saved_{self.operands.saved_data}")
        return tuple(getattr(source, "_saved_self_sym_sizes", None) or getattr(saved, "shape", ()))

    def by_sample(self, gradient: Any, samples: int) -> Any:
        return (gradient.T if self.operands.transposed else gradient).reshape(samples, -1)


class Graph:
    def __init__(self, roots: Iterable[Any]) -> None:
        self._roots = [root for root in roots if root is not None]
        self._inputs: dict[Any, list[Any]] = {}
        self._order = self._inputs_first()

    def leaves(self) -> list[Any]:
        return [node.variable for node in self._order if hasattr(node, "variable")]

    def holds(self, node: Any) -> bool:
        return node in self._inputs

    def marked(self, key: str) -> list[tuple[Any, bool]]:
        """The nodes that have this key in their metadata, each with whether it depends on another such."""
        found, downstream = [], set()
        for node in self._order:
            follows = any(source in downstream for source in self._inputs[node])
            if key in node.metadata:
                found.append((node, follows))
            if follows or key in node.metadata:
                downstream.add(node)
        return found

    def has_a_batch_norm(self) -> bool:
        return any("BatchNorm" in node.name() for node in self._order)

    @functools.cached_property
    def layers(self) -> tuple[list[Layer], list[Layer], list[Any]]:
        """The entries, the heads, and the nodes between the heads and the loss."""
        layers: dict[Any, Layer] = {}
        entries = []
        weight_of: dict[Any, Any] = {}  # of each node that depends on weights and on no layer
        for node in self._order:
            inputs = self._inputs[node]
            if hasattr(node, "variable"):
                weight_of[node] = node.variable
            elif layer := self._as_layer(node, weight_of):
                layers[node] = layer
                source = None if layer.operands.data_edge is None else inputs[layer.operands.data_edge]
                if source is None or source in weight_of or self._joins_data(source):
                    entries.append(layer)
            elif (known := [one for one in inputs if one is not None]) and all(one in weight_of for one in known):
                weight_of[node] = weight_of[known[0]]
        near_the_loss = set(self._roots)
        for node in reversed(self._order):
            if node in near_the_loss and node not in layers:
                near_the_loss.update(self._inputs[node])
        heads = [layer for node, layer in layers.items() if node in near_the_loss]
        return entries, heads, [node for node in self._order if node in near_the_loss and node not in layers]

    def _as_layer(self, node: Any, weight_of: dict[Any, Any]) -> Layer | None:
        for operands in _READINGS.get(node.name().rstrip("0123456789"), ()):
            source = self._inputs[node][operands.weight_edge]
            if source in weight_of and (operands.data_edge is not None or _looks_up_rows(node, source)):
                return Layer(node, weight_of[source], operands)
        return None

    def _joins_data(self, node: Any) -> bool:
        """As where a critic takes an observation beside an action that was computed."""
        if node.name().startswith("ToCopyBackward"):  # autocast's
            node = self._inputs[node][0]
        return node.name().startswith("CatBackward") and None in self._inputs[node]

    def _inputs_first(self) -> list[Any]:
        """Without recursion: a recurrent network's graph is as deep as its sequence is long."""
        order, waiting = [], [(root, False) for root in self._roots]
        while waiting:
            node, inputs_done = waiting.pop()
            if inputs_done:
                order.append(node)
            elif node not in self._inputs:
                inputs = self._inputs[node] = [source for source, _ in node.next_functions]
                waiting.append((node, True))
                waiting += [(source, False) for source in inputs if source is not None]
        return order


def _looks_up_rows(node: Any, table: Any) -> bool:
    if node.name().startswith("Embedding"):
        return True
    first = node._saved_indices[0]
    return hasattr(table, "variable") and first is not None and first.element_size() > 1  # and so no mask
