"""Tell dense layers apart, in a way that is the same in every twin.

A layer's *name* is its weight's shape and its turn among the layers of that shape, such as `2x64#1`. A copy has another
name than its source, and the same *fingerprint*.
"""

from __future__ import annotations

import functools
from collections import Counter
from typing import Any


@functools.lru_cache(maxsize=64)
def noise(torch: Any, *shape: int) -> Any:
    """The same in every twin, and drawn from none of the script's generators."""
    with torch._C._DisableFuncTorch():  # vmap would refuse a random draw, or make one for each slice
        return torch.randn(*shape, generator=torch.Generator().manual_seed(0), device="cpu", dtype=torch.float32)


def shape_of(weight: Any) -> str:
    return "x".join(map(str, weight.shape))


def fingerprint(torch: Any, weight: Any) -> float:
    """About 1 in size. A norm would not do, since orthogonal weights all have the same."""
    values = weight.detach().float().cpu().flatten()
    return float(values @ noise(torch, len(values)) / (values.norm() + 1e-30))


class Names:
    def __init__(self) -> None:
        self._by_id: dict[int, str] = {}
        self._by_address: dict[tuple[int, str], str] = {}  # a detached view is the same layer
        self._turns: Counter[str] = Counter()
        self._held: list[Any] = []  # so that no id or address is used again

    def of(self, weight: Any) -> str:
        shape = shape_of(weight)
        if name := self._by_id.get(id(weight)) or self._by_address.get((weight.data_ptr(), shape)):
            return name
        self._turns[shape] += 1
        name = self._by_id[id(weight)] = self._by_address[weight.data_ptr(), shape] = f"{shape}#{self._turns[shape]}"
        self._held += [weight, weight.detach()]
        return name
