"""How a target network follows its source: when and how far it moves, and whether its running statistics do."""

from __future__ import annotations

import weakref
from collections import Counter
from typing import Any

from faulty_envs import journal
from faulty_envs.probes.listeners import tolerances
from faulty_envs.probes.listeners.weights.copies import Course, Courses
from faulty_envs.probes.taps.learner import buffers, tensors


class Pace:
    """It watches the smallest layer of a target, at each call for a gradient."""

    def __init__(self) -> None:
        self._target: Course | None = None
        self._value: Any = None
        self._moves = 0
        self._steps: Counter[int] = Counter()  # by optimizer

    @property
    def wants_more(self) -> bool:
        return self._target is not None and self._moves < tolerances.MOVES_OF_A_TARGET

    def count_step(self, optimizer: Any) -> None:
        self._steps[id(optimizer)] += 1

    def look(self, courses: Courses, updates: int) -> None:
        """The script's own count is that of its busiest optimizer. `updates` serve where it has none."""
        if not self._target:
            self._target = min(courses.targets(), key=lambda target: target.start.numel(), default=None)
            self._value = self._target.start if self._target else None
        if not self._target or not self.wants_more or tensors.are_same(self._target.weight.tensor, self._value):
            return
        before, self._value = self._value, tensors.snapshot(self._target.weight.tensor)
        move = tensors.move(before, self._value)
        ways = [tensors.move(before, source.weight.tensor) for source in self._target.sources]
        way = max(ways, key=lambda each: tensors.cosine(each, move), default=None)
        if way is not None and tensors.length(way):
            self._moves += 1
            share = tensors.cosine(way, move) * tensors.length(move) / tensors.length(way)
            journal.write(
                "target_moved", updates=max(self._steps.values(), default=updates), share=journal.finite(share)
            )


class Statistics:
    """Of every module that the script has made. They are noted at the first call for a gradient."""

    def __init__(self) -> None:
        self._modules: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._at_first: dict[int, tuple[Any, Any]] | None = None  # by the id of each tensor: itself, and its value
        self._judged: set[Course] = set()

    def meet(self, module: Any) -> None:
        self._modules[id(module)] = module

    def look(self, courses: Courses) -> None:
        if self._at_first is None:
            found = [tensor for module in list(self._modules.values()) for tensor in buffers.of_module(module)]
            self._at_first = {id(tensor): (tensor, tensors.snapshot(tensor)) for tensor in found}
        for target in courses.targets() if self._at_first else ():
            if target.followed and target not in self._judged:
                self._judged.add(target)
                self._judge(target, courses)

    def _judge(self, target: Course, courses: Courses) -> None:
        """A target's network is one that holds it and nothing trained. Its source's has the source by the same name."""
        trained = {course.weight for course in courses.all if course.stepped}
        sources = {source.weight for source in target.sources}
        networks = [(each, buffers.weights_by_name(each)) for each in list(self._modules.values())]
        for network, own in networks:
            name = next((name for name, weight in own.items() if weight is target.weight), None)
            if name is None or trained.intersection(own.values()):
                continue
            for other, others in networks:
                if type(other) is type(network) and others.get(name) in sources:
                    self._compare(buffers.of_network(network), buffers.of_network(other), target.line)

    def _compare(self, own: dict[str, Any], sources: dict[str, Any], line: str) -> None:
        changing = [name for name in own if name in sources and self._has_changed(sources[name])]
        stale = [name for name in changing if not self._has_changed(own[name])]
        if changing:
            journal.write("statistics_compared", changing=len(changing), stale=stale, line=line)

    def _has_changed(self, tensor: Any) -> bool:
        """One that has taken another's place counts as changed."""
        known = (self._at_first or {}).get(id(tensor))
        return known is None or not tensors.are_same(*known)
