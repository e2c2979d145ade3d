"""What the live twin knows of each weight, and which weights are copies of others, as in a target network."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from faulty_envs.probes import frames

_MOST_WEIGHTS = 5000


class Share:
    """What one call added to the `.grad` of its weights."""

    def __init__(self, played: int) -> None:
        self.line, self.played = frames.users_line(), played
        self.used_by: set[object] = set()


class Weight:
    def __init__(self, tensor: Any, update: int) -> None:
        self.tensor, self.line, self.met = tensor, frames.users_line(), update
        self.start = self.last_value = tensor.detach().clone()
        self.constant = not tensor.numel() or bool(self.start.min() == self.start.max())
        self.shares: list[Share] = []  # the first and the last of those that are still in its `.grad`
        self.spent: dict[object, Share] = {}  # by optimizer, the last of them that it applied to this weight
        self.gradients = 0  # calls that gave it one that was not zero
        self.discards = 0  # times that its gradient was cleared unused
        self.first_update = self.last_update = update  # with a gradient
        self.last_used = -1  # the update in which a dense layer last used it
        self.layer = ""  # its name, once a dense layer has used it
        self.moved = self.stepped = self.followed = False
        self.never_a_copy = False  # a target that began with values of its own
        self.alike: list[Weight] = []  # those that began with the same values

    @property
    def ignored_for(self) -> int:
        return max(self.last_update - self.first_update, self.discards)

    @property
    def sources(self) -> list[Weight]:
        """The weights that it is a copy of: they are trained, and it is not."""
        if self.stepped:
            return []
        return [other for other in self.alike if other.gradients and (other.stepped or not self.gradients)]


class Weights:
    def __init__(self) -> None:
        self.all: list[Weight] = []
        # A tensor keeps its id while we hold it. A detached view shares its address, and `.data = ...` changes that.
        self._by_id: dict[int, Weight] = {}
        self._by_address: dict[tuple[int, Any], Weight] = {}

    def get(self, tensor: Any) -> Weight | None:
        return self._by_id.get(id(tensor))

    def meet(self, tensor: Any, update: int) -> Weight | None:
        if weight := self.get(tensor):
            return weight
        address = tensor.data_ptr(), tensor.shape
        weight = self._by_address.get(address)
        if weight and tensor.requires_grad and not weight.tensor.requires_grad:
            del self._by_id[id(weight.tensor)]
            weight.tensor, self._by_id[id(tensor)] = tensor, weight
        if weight is None and len(self.all) < _MOST_WEIGHTS:
            weight = self._by_id[id(tensor)] = self._by_address[address] = Weight(tensor, update)
            for other in self.all:
                if _same(weight.start, other.start):
                    weight.alike.append(other)
                    other.alike.append(weight)
            self.all.append(weight)
        return weight

    def trained(self) -> list[Weight]:
        """Not an input that was made to require a gradient once, nor a target network that is simply not detached."""
        with_gradients = [weight for weight in self.all if weight.gradients > 1]
        copies = [weight for weight in with_gradients if weight.sources]
        if all(weight.constant for weight in copies):  # zeros are alike by chance
            return with_gradients
        return [weight for weight in with_gradients if weight not in copies]

    def targets(self) -> list[Weight]:
        return [weight for weight in self.all if weight.last_used >= 0 and not weight.constant and weight.sources]

    def take_for_targets(self, layers: Sequence[str]) -> None:
        """Other twins showed that these are bootstrapped from. Any trained weight of their shape may be the source."""
        for weight in self.all:
            if weight.layer in layers and not weight.alike:
                shaped_alike = (other for other in self.all if other.start.shape == weight.start.shape)
                weight.alike = [other for other in shaped_alike if other.gradients and other is not weight]
                weight.never_a_copy = True

    def note_following(self) -> None:
        for target in self.targets():
            if not target.followed:
                # The script may also replace its target network with a new copy.
                heirs = [w for w in self.all if w.met > target.met and not w.gradients and not w.alike]
                target.followed = any(_went_after(w, source) for w in (target, *heirs) for source in target.sources)
                target.followed |= target.never_a_copy and not target.tensor.equal(target.start)


def _same(one: Any, other: Any) -> bool:
    return (one.shape, one.dtype, one.device) == (other.shape, other.dtype, other.device) and bool(one.equal(other))


def _went_after(weight: Weight, source: Weight) -> bool:
    """It has gone some of the way that the source has gone."""
    if weight.start.shape != source.start.shape or weight.start.device != source.start.device:
        return False
    way, own_way = ((one.tensor.detach() - source.start).flatten().float() for one in (source, weight))
    length, own_length = float(way.norm()), float(own_way.norm())
    return 0 < own_length < 2 * length and float(way @ own_way) > 0.3 * length * own_length
