"""The one register of the script's weights. Listeners keep their notes by `Weight`, as tensors compare by value."""

from __future__ import annotations

import functools
import weakref
from collections import Counter
from typing import Any

from faulty_envs.probes.taps.learner import sharding, tensors
from faulty_envs.probes.taps.patching import wrap

_by_id: dict[int, Weight] = {}  # of their tensors, while those live
_by_address: dict[tuple[int, str], Weight] = {}  # those that are held
_layers: Counter[str] = Counter()  # by shape


class Weight:
    """A tensor that the script computes with, trained or not."""

    def __init__(self, tensor: Any) -> None:
        self._held = None
        self._point_at(tensor)

    @property
    def tensor(self) -> Any:
        """None once the script has let go of it."""
        return self._reference()

    @property
    def is_trainable(self) -> bool:
        return getattr(self.tensor, "requires_grad", False)

    @property
    def gradient(self) -> Any:
        return self.tensor.grad

    @functools.cached_property
    def layer(self) -> str:
        """Its shape and its turn among the dense layers of that shape, such as `2x64#1`: the same in every twin."""
        shape = tensors.shape_of(self.tensor)
        _layers[shape] += 1
        return f"{shape}#{_layers[shape]}"

    def _point_at(self, tensor: Any) -> None:
        key = id(tensor)
        self._reference: Any = weakref.ref(tensor, lambda _, by_id=_by_id: by_id.pop(key, None))  # type: ignore[misc]


def find(tensor: Any) -> Weight | None:
    return _by_id.get(id(sharding.kept(tensor)))


def meet(tensor: Any) -> Weight:
    """The weight of this very tensor. It does not keep the tensor alive."""
    if weight := _by_id.get(id(tensor)):
        return weight
    wrap("torch:utils.swap_tensors", _swap_tensors)
    tensor = sharding.kept(tensor)
    return _by_id.get(id(tensor)) or _by_id.setdefault(id(tensor), Weight(tensor))


def hold(tensor: Any) -> Weight:
    """As `meet`, but it is kept alive, and a detached view of a held weight counts as that weight."""
    tensor = sharding.kept(tensor)
    if (weight := _by_id.get(id(tensor))) and weight._held is not None:
        return weight
    address = _address(tensor)
    weight = _by_address.get(address)
    if not weight or _address(weight.tensor) != address:  # `.data = ...` moves a tensor
        weight = _by_address[address] = meet(tensor)
        weight._held = tensor
    elif tensor.requires_grad and not weight.is_trainable:  # the view came first
        del _by_id[id(weight.tensor)]
        _by_id[id(tensor)] = weight
        weight._point_at(tensor)
        weight._held = tensor
    return weight


def _address(tensor: Any) -> tuple[int, str]:
    """An empty shard has no memory."""
    return sharding.local(tensor).data_ptr() or id(tensor), tensors.shape_of(tensor)


def _swap_tensors(real: Any, t1: Any, t2: Any) -> None:
    """Torch refuses to swap a tensor that has a weak reference. `Module.to` swaps each DTensor."""
    known = [(_by_id[id(tensor)], tensor) for tensor in (t1, t2) if id(tensor) in _by_id]
    for weight, tensor in known:
        weight._reference = lambda tensor=tensor: tensor
    try:
        real(t1, t2)
    finally:
        for weight, tensor in known:
            weight._point_at(tensor)
