"""Leave out of a gradient the constants that weigh each sample, such as a policy gradient's advantages.

The gradient with them, over the gradient without them, is then the weight of each sample, whatever its action was.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def left_out(nodes: list[Any], samples: int) -> Iterator[None]:
    """`nodes` are those between the loss and its heads, and `samples` is the most that any head has."""
    sizes = {node: size for node in nodes if (size := _size_of_constant(node))}
    # A single number is a coefficient, unless the loss is put together step by step.
    factors = [node for node, size in sizes.items() if 1 < size <= samples]
    handles = [node.register_hook(_pass_on) for node in factors or [node for node in sizes if sizes[node] == 1]]
    try:
        yield
    finally:
        for handle in handles:
            handle.remove()


def _size_of_constant(node: Any) -> int:
    """0 unless the node is a product with a constant."""
    operands = {"MulBackward0": ("self", "other"), "DotBackward0": ("self", "tensor")}.get(node.name())
    for name, (source, _) in zip(operands or (), node.next_functions):
        if source is None:
            return int(getattr(node, f"_saved_{name}").numel())
    return 0


def _pass_on(at_inputs: tuple[Any, ...], at_outputs: tuple[Any, ...]) -> tuple[Any, ...]:
    def like(own: Any) -> Any:
        given = at_outputs[0].to(own.dtype)
        return given.reshape(()).expand_as(own) if given.numel() == 1 else given.sum_to_size(own.shape)

    return tuple(None if own is None else like(own) for own in at_inputs)
