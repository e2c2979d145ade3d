"""A resumed life in which some variables are put back at its first update, to see whether it then trains otherwise.

The orders, which are `TwinOrders` in the harness:

- `watched`: by rank, the value of each variable at the save. The twin journals those that do not last.
- `put_back`: by rank, the values to assign.
- `counts` and `window`: after that many updates, these variables are put far ahead, to see whether the job then ends.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import suppress
from types import FrameType
from typing import Any

from faulty_envs import journal
from faulty_envs.probes import own_errors
from faulty_envs.probes.listeners import tolerances
from faulty_envs.probes.listeners.digests import training
from faulty_envs.probes.listeners.variables import generators, loops, reach
from faulty_envs.probes.listeners.variables.course import Course, Value
from faulty_envs.probes.taps import envs
from faulty_envs.probes.taps.envs import arrays
from faulty_envs.probes.taps.envs.interfaces import Interface, Step
from faulty_envs.probes.taps.learner import first_layers, optimizers

_FAR_AHEAD = 10**9


class Twin:
    def __init__(self, orders: dict[str, Any]) -> None:
        self._orders = orders
        self._paths: dict[str, reach.Path] = {}
        self._courses: dict[str, Course] = {}
        self._unmoved: dict[str, Value] = {}
        self._generators: list[Any] = []
        self._has_begun = False
        self._rank = 0
        self._latest_env: object = None  # as the twin begins, the one that it trains on
        self._steps = 0  # of that env
        self._layers_run = 0  # they stand in for steps, where no env is seen
        self._held_by_envs: dict[str, tuple[Value, int]] = {}  # each one's last value, and how often it has changed
        envs.on_use(lambda env, interface: _EnvWatcher(interface, self._after_env_step))
        first_layers.given.subscribe(self._at_layer)
        optimizers.step_ended.subscribe(self._after_update)

    def begin(self, found: reach.Found) -> None:
        own = journal.current()
        self._rank, self._has_begun, self._paths = own.rank if own else 0, True, found.paths
        self._generators = found.generators
        watched, put_back = (self._orders[name].get(str(self._rank), {}) for name in ("watched", "put_back"))
        scopes = reach.scopes_on_the_stack()
        for key in watched.keys() & found.values.keys():
            self._courses[key] = Course(found.values[key], watched[key])
            if not isinstance(found.values[key], int) and _is_an_env(reach.holder_of(found.paths[key], scopes)):
                self._held_by_envs[key] = found.values[key], 0
            if key not in put_back:
                self._unmoved[key] = found.values[key]
        for key, value in put_back.items():
            if key in found.values and _length(value) == _length(found.values[key]):
                self._put(key, value)
        self._look()

    def _put(self, key: str, value: Value) -> None:
        path = self._paths[key]
        holder = reach.holder_of(path, reach.scopes_on_the_stack())
        old = reach.value_of(reach.part_of(holder, path[-1]))
        if old is None:
            return
        reach.assign(holder, path[-1], value)
        is_a_local_count = isinstance(holder, FrameType) and isinstance(old, int) and isinstance(value, int)
        if is_a_local_count and (line := loops.line_that_sets(holder, path[-1])):
            _keep_ahead(holder, path[-1], line, old, value)  # type: ignore[arg-type]

    def _after_env_step(self, env: object) -> None:
        if not self._has_begun:
            self._latest_env = env
        elif training.in_the_learners_thread():
            self._steps += env is self._latest_env
            with own_errors.reported():
                self._look()
                self._seed_again()

    def _at_layer(self, *_: object) -> None:
        """For a script whose envs are in other processes, or of its own making."""
        if self._has_begun and self._latest_env is None and training.in_the_learners_thread():
            self._layers_run += 1
            self._look()

    def _after_update(self, _: Any) -> None:
        if not self._has_begun:
            return
        self._look()
        self._seed_again()
        if training.update_count() == self._orders["window"]:
            self._courses.clear()
            for key in self._paths.keys() & set(self._orders["counts"]):
                self._put(key, _FAR_AHEAD)

    def _seed_again(self) -> None:
        generators.seed_all(self._generators, (self._rank, training.update_count(), self._steps))

    def _look(self) -> None:
        scopes = reach.scopes_on_the_stack() if self._courses else {}
        for key, course in list(self._courses.items()):
            path = self._paths[key]
            value = reach.value_of(reach.part_of(reach.holder_of(path, scopes), path[-1]))
            if value is None:  # its function is not running now
                continue
            course.see(value)
            if course.has_fallen or self._has_recovered(key, course, value) or self._moves_with_the_env(key, value):
                journal.write("variable_passed", name=key, fell=course.has_fallen)
                del self._courses[key]

    def _has_recovered(self, key: str, course: Course, value: Value) -> bool:
        if self._unmoved.get(key, value) == value or training.update_count() > tolerances.UPDATES_TO_RECOVER:
            return False
        del self._unmoved[key]
        return abs((course.place_of(value) or 0) - 1) <= tolerances.RECOVERED_WITHIN

    def _moves_with_the_env(self, key: str, value: Value) -> bool:
        last, changes = self._held_by_envs.get(key, (value, 0))
        if value == last:
            return False
        self._held_by_envs[key] = value, changes + 1
        steps = self._steps or self._layers_run
        return changes >= tolerances.FEWEST_CHANGES and changes * tolerances.STEPS_FOR_A_CHANGE >= steps


def _is_an_env(holder: Any) -> bool:
    """Or a wrapper, of any library or of none."""
    return hasattr(type(holder), "step") and hasattr(type(holder), "reset")


class _EnvWatcher:
    def __init__(self, interface: Interface, after_step: Callable[[object], None]) -> None:
        self._interface, self._after_step = interface, after_step
        is_for_agents = interface.name in ("parallel", "aec")
        self._episodes_left = 0 if is_for_agents else tolerances.EPISODES_TO_SEE * (interface.rows or 1)

    def step(self, step: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        result = step(*arguments, **keywords)
        self._after_step(self)
        if self._episodes_left > 0:
            self._count_ends(self._interface.read(result))
        return result

    def _count_ends(self, step: Step) -> None:
        flags = [flag for flag in (step.terminated, step.truncated) if flag is not None]
        with suppress(TypeError, ValueError, KeyError):  # no flags, or no NumPy
            self._episodes_left -= max(int(arrays.on_host(flag).sum()) for flag in flags)
        if self._episodes_left <= 0:
            journal.write("episodes_ended")


def _length(value: Value) -> int:
    return len(value) if isinstance(value, list) else 1


def _keep_ahead(frame: FrameType, name: str, line: int, old: int, new: int) -> None:
    """A `for` loop sets its variable anew in each round. Move it by as much each time, until the loop starts over."""
    other = frame.f_trace  # for another loop of the same function
    last_line, last_count, lead = 0, old, new - old

    def trace(frame: FrameType, event: str, argument: Any) -> Any:
        nonlocal last_line, last_count, lead
        if other:
            other(frame, event, argument)
        if event == "line":
            count = frame.f_locals.get(name) if last_line == line != frame.f_lineno else None
            if type(count) is int:
                lead = lead if count > last_count else 0
                last_count = count
                reach.assign(frame, name, count + lead)
            last_line = frame.f_lineno
        return trace

    frame.f_trace = trace
    sys.settrace(sys.gettrace() or (lambda *_: None))  # a frame's own function is called only while there is one
