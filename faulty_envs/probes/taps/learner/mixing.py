"""Find the operations of a loss in which one sample's numbers reach another's term.

- `square`: a column of the samples is broadcast against a row of them
- `softmax`: it runs along the samples
- `pooled`: a mean over the whole batch, or the like, is taken of a head's outputs and put back into each sample

One more kind is found on the same walk. In a `product`, a head's estimate multiplies a log-probability, and so is
trained by it.
"""

from __future__ import annotations

import math
from typing import Any

from faulty_envs.probes.taps.learner import gradients, tensors
from faulty_envs.probes.taps.learner.graph import REARRANGING, Layer, operation, output_shape, sources
from faulty_envs.probes.taps.learner.library import torch

_BROADCASTING = {"Add", "Sub", "Rsub", "Mul", "Div", "Expand", "MseLoss", "SmoothL1Loss", "HuberLoss"}
_LINEAR = REARRANGING | {"Add", "Sub", "Rsub", "Neg", "Mul", "Div", "Cat", "Stack", "Mean", "Std", "Unbind"}
_LOGARITHMS = {"Log", "LogSoftmax", "Logsumexp", "Pow"}  # the last is in a Gaussian's
_FEWEST_POOLED = 8  # samples; fewer may be one env's agents, or the actions of one step


def find(nodes: list[Any], heads: dict[Layer, tuple[int, int]]) -> list[dict[str, Any]]:
    """`nodes` lie between the heads and the loss, inputs first. Each head comes with its number and its samples."""
    upstream = {head.node: head for head in heads}  # for each node, the largest head that it depends on
    widths = {_width(head, samples) for head, (_, samples) in heads.items()}
    found: dict[tuple[str, int], dict[str, Any]] = {}
    for node in nodes:
        if not (reaching := [upstream[source] for source in sources(node) if source in upstream]):
            continue
        head = upstream[node] = max(reaching, key=lambda each: heads[each][1])
        number, samples = heads[head]
        if samples < 2:
            continue
        kind = ""
        if operation(node) in _BROADCASTING:
            if _is_a_square(node, samples, widths):
                kind = "square"
            elif pooled := _pooled_head(node, upstream, heads):
                kind, number = "pooled", heads[pooled][0]
        elif operation(node) in ("Softmax", "LogSoftmax") and _runs_along_samples(node, head, samples):
            kind = "softmax"
        if kind:
            found.setdefault((kind, number), {"kind": kind, "head": str(number), "shape": list(output_shape(node))})
    for head in _in_products(nodes, heads):
        found["product", heads[head][0]] = {"kind": "product", "head": str(heads[head][0]), "shape": []}
    return list(found.values())


def _in_products(nodes: list[Any], heads: dict[Layer, tuple[int, int]]) -> list[Layer]:
    """The heads of which one output multiplies a log-probability, with nothing but sums and scales on the way."""
    estimates = {head.node: head for head in heads}
    from_a_head, logarithms, found = {head.node for head in heads}, set[Any](), []
    for node in nodes:
        operands = sources(node)
        if not from_a_head.intersection(operands):
            continue
        from_a_head.add(node)
        linear = [estimates[operand] for operand in operands if operand in estimates]
        if operation(node) == "Mul" and linear and logarithms.intersection(operands):
            found += [
                head
                for head in linear
                if math.prod(output_shape(node)) == heads[head][1] or _width(head, heads[head][1]) == 1
            ]
        if operation(node) in _LOGARITHMS or logarithms.intersection(operands):
            logarithms.add(node)
        elif operation(node) in _LINEAR and len(linear) == len(operands):
            estimates[node] = linear[0]
    return found


def _width(head: Layer, samples: int) -> int:
    return math.prod(output_shape(head.node)) // max(samples, 1)


def _is_a_square(node: Any, samples: int, widths: set[int]) -> bool:
    """Each operand has a number for each sample, and the result has one axis twice."""
    shape = [size for size in output_shape(node) if size > 1]
    operands = [(source, place) for source, place in node.next_functions if source is not None]
    if any(math.prod(output_shape(*operand)) != samples for operand in operands):
        return False
    added, rest = divmod(math.prod(shape), samples)
    if rest or added < 2 or not (shape.count(added) > 1 or added == samples):
        return False
    # The new axis may be that of the actions or of the quantiles, and as long as the batch by chance.
    if any(width % added == 0 for width in widths):
        return False
    # A loss on pairs of samples takes the same numbers twice.
    return len({_origin(source) for source, _ in operands}) == len(operands)


def _origin(node: Any) -> Any:
    while operation(node) in REARRANGING and sources(node):
        node = sources(node)[0]
    return node


def _pooled_head(node: Any, upstream: dict[Any, Layer], heads: dict[Layer, tuple[int, int]]) -> Layer | None:
    """One operand has numbers for each sample. The other comes from as many of this head's, and has no such axis."""
    edges = [edge for edge in node.next_functions if edge[0] in upstream]
    if len(edges) < 2:
        return None
    small, large = sorted(edges[:2], key=lambda edge: math.prod(output_shape(*edge)))
    head, size = upstream[small[0]], math.prod(output_shape(*small))
    samples = heads[head][1]
    is_whole = samples >= _FEWEST_POOLED and math.prod(output_shape(*large)) >= samples == heads[upstream[large[0]]][1]
    return head if is_whole and size < samples and size in (1, _width(head, samples)) else None


def _runs_along_samples(node: Any, head: Layer, samples: int) -> bool:
    """One of its outputs depends on several samples. A head of width 1 may score each action as a sample."""
    result, width = node._saved_result, _width(head, samples)
    if width < 2 or result.numel() > samples * width or not result.numel():
        return False
    seed = torch.zeros(result.shape, dtype=result.dtype, device=result.device)
    seed.view(-1)[0] = tensors.noise(1)[0]
    edges = [torch.autograd.graph.GradientEdge(each, 0) for each in (node, head.node)]
    [reached] = gradients.own_pass(edges[:1], edges[1:], [seed])
    return reached is not None and int((head.by_sample(reached, samples) != 0).any(1).sum()) > 1
