"""Which way a token's log-probability rises, and which way a loss pulls. Both are read at the input of the head.

The *head* is the layer that gives the logits. For a token y that was drawn from p, and a head with rows W, the *score*
W[y] - p @ W points to where y gets likelier. A policy gradient is a multiple of it, if the learner has the same p.
Both are projected onto a few fixed directions.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from faulty_envs.probes.taps.learner import gradients, sharding, tensors
from faulty_envs.probes.taps.learner.graph import Graph
from faulty_envs.probes.taps.learner.library import torch
from faulty_envs.probes.taps.learner.tokens import Call, Draw, Pass, Place

_DIRECTIONS = 16
_SMALLEST_CHANCE = 1e-12  # below it, a logarithm is mostly rounding


class Readout(NamedTuple):
    """Where a pass gives the input of its head."""

    vocabulary: int
    head: Place | None  # None if the embedding's table serves, with no module
    before: Place | None  # the layer whose output that is, if one gives it unchanged


class Scores(NamedTuple):
    """Of one draw. The arrays are NumPy's, with a row for each sequence."""

    readout: Readout
    drawn: Any
    uncut: Any  # had the unlikely tokens not been cut off, as by top-k
    chances: Any  # of the tokens that were drawn
    sampler: dict[str, Any]  # as `Sampler` in the harness has it


def of_a_draw(draw: Draw) -> Scores | None:
    """None if no head is found."""
    rows, vocabulary = draw.weights.shape
    calls = [call for call in draw.of.last_calls if call.output is not None]
    head = next((call for call in reversed(calls) if _is_a_head(call, vocabulary)), None)
    table = sharding.local((head or draw.of.lookup_of_tokens(vocabulary)).module.weight).detach()
    only_looks_up = all(call.output is draw.of.lookups[0].output for call in calls)
    if only_looks_up and table.shape == (vocabulary, vocabulary):  # the table's rows are the logits
        table = torch.eye(vocabulary).to(table)
    earlier = calls[: calls.index(head)] if head else calls
    before = next((call for call in reversed(earlier) if call.output.shape[-1:] == table.shape[1:]), None)
    source = head.input if head else before.output if before else None
    if len(table) != vocabulary or source is None or source.numel() % (rows * table.shape[1]):
        return None
    state = _last_position(source, rows)
    if before and (before.output.numel() % state.numel() or not _last_position(before.output, rows).equal(state)):
        before = None
    readout = Readout(vocabulary, head.place if head else None, before.place if before else None)
    bias = getattr(head.module, "bias", None) if head else None
    with torch.no_grad(), torch._C._DisableAutocast():
        logits = state.to(table.dtype) @ table.T + (0 if bias is None else bias)
        return _scores(draw, readout, logits.float(), tensors.projected(table, _DIRECTIONS))


def _is_a_head(call: Call, vocabulary: int) -> bool:
    """An adapter on the head ends in a layer of the same width, which begins as zeros."""
    shape = call.place.shape
    is_as_wide = len(shape) == 2 and shape[0] == call.output.shape[-1] == vocabulary
    return is_as_wide and call.input.is_floating_point() and tensors.is_nonzero(call.module.weight)


def _last_position(states: Any, rows: int) -> Any:
    return states.detach().reshape(rows, -1, states.shape[-1])[:, -1].float()


def _scores(draw: Draw, readout: Readout, logits: Any, table: Any) -> Scores:
    chances = draw.weights.to(logits)
    chances = chances / chances.sum(1, keepdim=True)
    is_possible = chances > _SMALLEST_CHANCE
    given, taken = _centred(logits, is_possible), _centred(chances.clamp_min(_SMALLEST_CHANCE).log(), is_possible)
    spread = float(given.square().sum())
    slope = float((given * taken).sum()) / spread if spread else 1.0
    uncut = (logits * slope).softmax(1)
    tokens = draw.tokens.to(logits.device)
    return Scores(
        readout,
        drawn=_on_host(table[tokens] - chances @ table),
        uncut=_on_host(table[tokens] - uncut @ table),
        chances=_on_host(chances.gather(1, tokens[:, None])),
        sampler={
            "temperature": 1 / slope if spread and slope else None,
            "misfit": float((taken - slope * given).abs().max()),
            "is_cut": bool(((chances == 0) & (uncut > _SMALLEST_CHANCE)).any()),
            "is_single": draw.of.is_in_single_precision and draw.weights.element_size() >= 4,
            "has_a_head": readout.head is not None,
        },
    )


def _centred(values: Any, counts: Any) -> Any:
    values = values.where(counts, 0)
    return (values - values.sum(1, keepdim=True) / counts.sum(1, keepdim=True)).where(counts, 0)


class Tapped:
    """A pass that may be learnt from. A fused head is no module, so then the layer before it is read."""

    def __init__(self, own: Pass, readout: Readout) -> None:
        self._pass, self._readout = own, readout
        self._edge: Any = None
        self._is_at_the_head = False

    def before(self, call: Call) -> None:
        if call.place == self._readout.head and self._covers_every_token(call.input):
            call.input = call.input.view_as(call.input)  # a node of its own, which a value head does not pull on
            self._edge, self._is_at_the_head = torch.autograd.graph.get_gradient_edge(call.input), True

    def after(self, call: Call) -> None:
        if call.place == self._readout.before and self._covers_every_token(call.output):
            self._edge = torch.autograd.graph.get_gradient_edge(call.output)

    def caught_up(self) -> Tapped:
        """For a pass that had run before its readout was known."""
        for call in self._pass.last_calls:
            if call.place == self._readout.head and self._covers_every_token(call.input):
                self._edge, self._is_at_the_head = torch.autograd.graph.get_gradient_edge(call.input), True
            elif call.output is not None:
                self.after(call)
        return self

    def _covers_every_token(self, states: Any) -> bool:
        tokens = self._pass.lookup_of_tokens(self._readout.vocabulary).input
        return bool(states.requires_grad and states.shape[:-1] in (tokens.shape, (tokens.numel(),)))

    def finish(self) -> Learnable | None:
        lookup = self._pass.lookup_of_tokens(self._readout.vocabulary)
        node = None if lookup.output is None else lookup.output.grad_fn
        if (self._edge is None and node is None) or (self._pass.estimates_a_value and not self._is_at_the_head):
            return None
        tokens = _on_host(lookup.input.reshape(-1, lookup.input.shape[-1]))
        return Learnable(self._edge, node, self._readout.vocabulary, tokens)


class Learnable(NamedTuple):
    edge: Any  # None if no module was called at the head, or just before it
    lookup: Any  # the node of its embeddings
    vocabulary: int
    tokens: Any  # a NumPy array, with a row for each sequence

    def edge_in(self, graph: Graph) -> Any:
        """With no module to go by, the head is the loss's matrix product that gives logits from this pass's tokens."""
        for head in graph.layers[1] if self.edge is None else ():
            source = head.operands.data_edge
            if source is not None and len(head.weight) == self.vocabulary and len(head.data()) == self.tokens.size:
                edge = torch.autograd.graph.GradientEdge(*head.node.next_functions[source])
                if Graph([edge.node]).holds(self.lookup):
                    return edge
        return self.edge


def pulls(call: gradients.Backward, passes: list[Learnable]) -> list[Any]:
    """For each pass a NumPy array, with a row for each of its tokens; or None if the loss does not depend on it."""
    edges = {index: edge for index, each in enumerate(passes) if (edge := each.edge_in(call.graph)) is not None}
    found = gradients.own_pass(call.losses, list(edges.values()), call.seeds) if edges else ()
    rows = {index: pull.reshape(-1, pull.shape[-1]) for index, pull in zip(edges, found) if pull is not None}
    projected = {index: _on_host(tensors.projected(pull, _DIRECTIONS)) for index, pull in rows.items()}
    return [projected.get(index) for index in range(len(passes))]


def disturbed(embeddings: Any, share: float) -> Any:
    return embeddings + share * embeddings.detach().std() * tensors.noise(embeddings.shape[-1]).to(embeddings)


def _on_host(values: Any) -> Any:
    return values.detach().to("cpu", torch.float32, copy=True).numpy()
