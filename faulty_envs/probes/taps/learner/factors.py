"""Leave out of a gradient the constants that weigh each sample, such as a policy gradient's advantages.

The gradient with them, over the gradient without them, is then the weight of each sample, whatever its action was.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from faulty_envs.probes.taps.learner.graph import operation, sources


@contextmanager
def left_out(nodes: list[Any], samples: int) -> Iterator[None]:
    """`nodes` are those between the loss and its heads, and `samples` is the most that any head has."""
    constants = {node: constant for node in nodes if (constant := _constant_of(node)) is not None}
    batched = [node for node, constant in constants.items() if 1 < constant.numel() <= samples]
    # A single number is a coefficient, unless the loss is put together step by step. Python's numbers have 8 bytes.
    single = [node for node, constant in constants.items() if constant.numel() == 1]
    computed = [node for node in single if constants[node].element_size() < 8]
    factors = batched or (computed if len(computed) >= samples else single)
    handles = [node.register_hook(_pass_on) for node in [*factors, *_divisions_after(batched, nodes)]]
    try:
        yield
    finally:
        for handle in handles:
            handle.remove()


def _divisions_after(products: list[Any], nodes: list[Any]) -> list[Any]:
    """In `log_prob * (returns - mean) / spread`, the spread is a part of each sample's weight."""
    weighed, divisions = set(products), []
    for node in nodes:
        if operation(node) in ("Neg", "Div") and len(sources(node)) == 1 and node.next_functions[0][0] in weighed:
            weighed.add(node)
            if operation(node) == "Div":
                divisions.append(node)
    return divisions


def _constant_of(node: Any) -> Any:
    """None unless the node is a product with a constant."""
    operands = {"MulBackward0": ("self", "other"), "DotBackward0": ("self", "tensor")}.get(node.name())
    for name, (source, _) in zip(operands or (), node.next_functions):
        if source is None:
            return getattr(node, f"_saved_{name}")
    return None


def _pass_on(at_inputs: tuple[Any, ...], at_outputs: tuple[Any, ...]) -> tuple[Any, ...]:
    def like(own: Any) -> Any:
        given = at_outputs[0].to(own.dtype)
        return given.reshape(()).expand_as(own) if given.numel() == 1 else given.sum_to_size(own.shape)

    return tuple(None if own is None else like(own) for own in at_inputs)
