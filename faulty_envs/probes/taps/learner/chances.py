"""The probabilities of discrete choices: those that a choice is drawn from, and those that a loss computes."""

from __future__ import annotations

from typing import Any, NamedTuple

from faulty_envs.probes.records import OUTPUT_COLUMNS
from faulty_envs.probes.taps.learner import gradients, tensors
from faulty_envs.probes.taps.learner.graph import edge_into, operation
from faulty_envs.probes.taps.learner.library import is_compiling, torch
from faulty_envs.probes.taps.learner.topic import Topic
from faulty_envs.probes.taps.patching import changing


class Choice(NamedTuple):
    """One call of `multinomial`."""

    weights: Any
    result: Any


def _patch_multinomial(torch: Any) -> None:
    real, method = torch.multinomial, torch.Tensor.multinomial

    def telling(draw: Any) -> Any:
        def multinomial(input: Any, *arguments: Any, **keywords: Any) -> Any:
            result = draw(input, *arguments, **keywords)
            if not is_compiling() and tensors.count_of_floats(input):
                made.tell(Choice(input, result))
            return result

        return multinomial

    torch.multinomial, torch.Tensor.multinomial = telling(real), telling(method)
    torch.jit._builtins._register_builtin(torch.multinomial, "aten::multinomial")  # TorchScript would compile ours


#: Told the `Choice` of each draw, as by `Categorical`.
made = Topic(changing("torch", _patch_multinomial))


def of(weights: Any, chosen: list[int]) -> list[float]:
    """The probability of one choice in each row."""
    places = torch.tensor(chosen, device=weights.device)[:, None]
    return list((weights.gather(1, places)[:, 0].float() / weights.float().sum(1)).tolist())


def as_rows(weights: Any) -> Any:
    """A NumPy array, with the probabilities of each sample."""
    rows = weights.detach().reshape(-1, weights.shape[-1]).to("cpu", torch.float32, copy=True).numpy()
    return rows / rows.sum(1, keepdims=True)


def in_a_loss(call: gradients.Backward) -> dict[str, Any]:
    """Of each kind of softmax between the heads and the loss, as rows: those of the samples that count in it."""
    *_, nodes = call.graph.layers
    found = [node for node in nodes if _probabilities(node) is not None]
    pulls = gradients.own_pass(call.losses, [edge_into(node) for node in found], call.seeds) if found else ()
    by_kind: dict[str, list[Any]] = {}
    for node, pull in zip(found, pulls):
        if pull is not None:
            probabilities = _probabilities(node)
            counting = probabilities[(pull != 0).any(-1)]
            by_kind.setdefault(f"{operation(node)} {counting.shape[-1]}", []).append(counting)
    return {kind: as_rows(torch.cat(parts)) for kind, parts in by_kind.items()}


def _probabilities(node: Any) -> Any:
    """None unless it is a softmax over a few choices, in the last axis."""
    if (kind := operation(node)) not in ("Softmax", "LogSoftmax", "Logsumexp"):
        return None
    saved = (node._saved_self if kind == "Logsumexp" else node._saved_result).detach()
    axes = node._saved_dim if kind == "Logsumexp" else [node._saved_dim]
    is_the_last = [axis % 2**64 for axis in axes] in ([2**64 - 1], [saved.ndim - 1])  # -1 is kept unsigned
    if not is_the_last or not saved.ndim or not 1 < saved.shape[-1] <= OUTPUT_COLUMNS:
        return None
    return saved if kind == "Softmax" else saved.float().softmax(-1)
