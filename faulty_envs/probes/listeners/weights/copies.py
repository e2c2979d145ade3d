"""What the live twin knows of each weight, and which weights are copies of others, as in a target network."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from faulty_envs.probes import frames
from faulty_envs.probes.listeners import tolerances
from faulty_envs.probes.taps.learner import tensors, weights


class Share:
    """What one call added to the `.grad` of its weights."""

    def __init__(self, played: int) -> None:
        self.line, self.played = frames.users_line(), played
        self.used_by: set[object] = set()


class Course:
    """What has happened to one weight."""

    def __init__(self, weight: weights.Weight, update: int) -> None:
        self.weight, self.line, self.met = weight, frames.users_line(), update
        self.shape = list(weight.tensor.shape)
        self.start = self.last_value = tensors.snapshot(weight.tensor)
        self.constant = tensors.is_uniform(self.start)
        self.shares: list[Share] = []  # the first and the last of those that are still in its `.grad`
        self.spent: dict[object, Share] = {}  # by optimizer, the last of them that it applied to this weight
        self.gradients = 0  # calls that gave it one that was not zero
        self.discards = 0  # times that its gradient was cleared unused
        self.first_update = self.last_update = update  # with a gradient
        self.last_used = -1  # the update in which a dense layer last used it
        self.layer = ""  # its name, once a dense layer has used it
        self.moved = self.stepped = self.followed = False
        self.slope: Any = None  # a copy of the gradient that its first move will rest on
        self.never_a_copy = False  # a target that began with values of its own
        self.alike: list[Course] = []  # those that began with the same values

    @property
    def ignored_for(self) -> int:
        return max(self.last_update - self.first_update, self.discards)

    @property
    def sources(self) -> list[Course]:
        """The weights that it is a copy of: they are trained, and it is not."""
        if self.stepped:
            return []
        return [other for other in self.alike if other.gradients and (other.stepped or not self.gradients)]


class Courses:
    def __init__(self) -> None:
        self.by_weight: dict[weights.Weight | None, Course] = {}
        self.all = self.by_weight.values()

    def find(self, tensor: Any) -> Course | None:
        return self.by_weight.get(weights.find(tensor))

    def meet(self, tensor: Any, update: int) -> Course | None:
        if len(self.all) >= tolerances.MOST_WEIGHTS:
            return self.find(tensor)
        weight = weights.hold(tensor)
        if weight not in self.by_weight:
            course = Course(weight, update)
            course.alike = [other for other in self.all if tensors.are_same(course.start, other.start)]
            for other in course.alike:
                other.alike.append(course)
            self.by_weight[weight] = course
        return self.by_weight[weight]

    def trained(self) -> list[Course]:
        """Not an input that was made to require a gradient once, nor a target network that is simply not detached."""
        with_gradients = [course for course in self.all if course.gradients > 1]
        copies = [course for course in with_gradients if course.sources]
        if all(course.constant for course in copies):  # zeros are alike by chance
            return with_gradients
        return [course for course in with_gradients if course not in copies]

    def targets(self) -> list[Course]:
        return [course for course in self.all if course.last_used >= 0 and not course.constant and course.sources]

    def take_for_targets(self, layers: Sequence[str]) -> None:
        """Other twins showed that these are bootstrapped from. Any trained weight of their shape may be the source."""
        for course in self.all:
            if course.layer in layers and not course.alike:
                shaped_alike = (other for other in self.all if other.shape == course.shape)
                course.alike = [other for other in shaped_alike if other.gradients and other is not course]
                course.never_a_copy = True

    def note_following(self) -> None:
        for target in self.targets():
            if not target.followed:
                # The script may also replace its target network with a new copy.
                heirs = [x for x in self.all if x.met > target.met and not x.gradients and not x.alike]
                target.followed = any(_went_after(x, source) for x in (target, *heirs) for source in target.sources)
                target.followed |= target.never_a_copy and not tensors.are_same(target.weight.tensor, target.start)


def _went_after(course: Course, source: Course) -> bool:
    """It has gone some of the way that the source has gone."""
    if course.start.shape != source.start.shape:
        return False
    way, own_way = (tensors.move(source.start, one.weight.tensor) for one in (source, course))
    is_near = tensors.length(own_way) < tolerances.LONGEST_WAY_OF_A_TARGET * tensors.length(way)
    return is_near and tensors.cosine(way, own_way) > tolerances.COSINE_OF_A_TARGETS_WAY
