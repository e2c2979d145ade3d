"""Finding a script's variables, and telling which of them are suspects."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

from faulty_envs.probes.listeners.variables import loops, reach, twin
from faulty_envs.probes.listeners.variables.course import Course
from harness.history.preempt_state import Loop, Variables
from harness.measures.preempt import places, suspects
from harness.measures.preempt.snapshots import Comparison, Snapshot


def comparison(first_life, resumed, again=None, has_episodes=True):
    """Of one variable. The last of `first_life` is from the update after the save, and the one before from the save."""
    events = [Variables(pid=1, n=n) for n in range(len(first_life) - 1)]
    events[-1].at_a_save = True
    events.append(Variables(pid=1, n=events[-1].n))
    first = [Snapshot(event, {"main:x": value}) for event, value in zip(events, first_life, strict=True)]
    once, twice = (Snapshot(Variables(pid=2, n=0), {"main:x": value}) for value in (resumed, again))
    return Comparison(0, first, events[-1].n, once, None if again is None else twice, has_episodes)


@pytest.mark.parametrize(
    ("first_life", "resumed", "is_a_suspect"),
    [
        ([0.9, 0.5, 0.06, 0.05], 0.9, True),
        ([0.9, 0.85, 0.81, 0.8], 1.0, True),  # with a buffer that was kept, its first update comes sooner
        ([0.9, 0.5, 0.06, 0.05], 0.05, False),
        ([0, 0, 0, 1], 0, False),  # it moved only after the save
        ([3, 40, 2, 30, 31], 3, False),  # the length of an episode
        ([100.0, 101.0, 102.0, 103.0], 200.0, False),  # a time
        ([[0.0, 0.0], [1.0, 2.0], [1.1, 2.1], [1.1, 2.1]], [0.0, 0.0], True),
    ],
)
def test_a_suspect_had_moved_for_good_and_is_back_at_its_start(first_life, resumed, is_a_suspect):
    assert bool(list(suspects._set_back(comparison(first_life, resumed)))) == is_a_suspect


def test_a_place_in_the_data_may_wrap_only_where_there_are_no_episodes():
    wraps = [0, 80, 0, 40, 48]
    assert [each.may_wrap for each in suspects._set_back(comparison(wraps, 0, has_episodes=False))] == [True]
    assert list(suspects._set_back(comparison(wraps, 0))) == []


@pytest.mark.parametrize(
    ("values", "drifts"),
    [
        ((1000, 250, 62), True),
        ((8, 2, 1), True),
        ((10, 40, 160), True),
        ((0.1, 0.05, 0.025), True),
        ((1.8e9, 1.8e9 + 9, 1.8e9 + 11), False),  # the time of its start
        ((0, 600, 1200), False),  # a step to begin at
        ((1, 2, 4), False),
        ((60, 55, 50), False),  # the steps that are left
        ((1000, 1, 1), False),  # a warm-up that a resume leaves out
        ((42, 43, 44), False),  # a seed for each start
    ],
)
def test_a_setting_drifts_if_each_load_scales_it(values, drifts):
    first, once, twice = values
    assert bool(list(suspects._drifting(comparison([first] * 3, once, twice)))) == drifts


@pytest.mark.parametrize(("count", "end", "is_lost"), [(0, 1000, True), (600, 1000, False), (0, 400, False)])
def test_a_loop_is_lost_if_it_starts_over_towards_the_same_end(count, end, is_lost):
    compared = comparison([0, 599, 600], count)
    for snapshot in (*compared.first_life, compared.resumed):
        its_end = end if snapshot is compared.resumed else 1000
        snapshot.event.loop = Loop(name="main:x", line="train.py:3", count=snapshot.values["main:x"], end=its_end)
    assert bool(list(places._loop(compared))) == is_lost


@pytest.mark.parametrize(
    ("values", "falls"), [([1.0, 1.2, 0.6, 2.0], False), ([1.0, 0.1], True), ([-1.0, 0.5, -1.0], False)]
)
def test_a_coefficient_may_wander_without_falling_back(values, falls):
    course = Course(lost=0.0, saved=1.0)
    for value in values:
        course.see(value)
    assert course.has_fallen == falls


class Slotted:
    __slots__ = ("count",)
    shared = 3

    @property
    def trap(self):
        raise AssertionError("the script's own code was run")


def explored(frame):
    found = reach.Found()
    found.explore("scope", frame)
    return found


@pytest.mark.needs_torch
def test_every_kind_of_holder_is_read_and_assigned():
    import torch

    def cursor():
        place = 4
        while True:
            yield place

    def closure(rate=0.5):
        return lambda: rate

    def script(net, slotted, config, batches, schedule, mean, level):
        frame = sys._getframe()
        found = explored(frame)
        for key, value in found.values.items():
            holder = reach.holder_of(found.paths[key], {"scope": frame})
            reach.assign(holder, found.paths[key][-1], [7.0] * len(value) if isinstance(value, list) else 7)
        return found.values, level

    net, slotted, config = torch.nn.BatchNorm1d(2), Slotted(), {"agent": SimpleNamespace(epsilon=np.float32(0.25))}
    batches, schedule, mean, slotted.count = cursor(), closure(), np.zeros(3), 2
    next(batches)
    values, level = script(net, slotted, config, batches, schedule, mean, level=1)
    named = {key.partition(":")[2]: value for key, value in values.items()}
    expected = {"level": 1, "slotted.count": 2, "config['agent'].epsilon": 0.25, "batches.place": 4}
    assert (expected | {"schedule.rate": 0.5, "net.running_var": [1, 1], "mean": [0, 0, 0]}).items() <= named.items()
    assert "net.weight" not in named
    now = level, slotted.count, config["agent"].epsilon, next(batches), schedule(), net.running_var[0], mean[0]
    assert now == (7,) * 7
    assert type(config["agent"].epsilon) is np.float32


def test_a_variable_keeps_its_name_once_a_checkpoint_holds_it_too():
    agent = SimpleNamespace(wrapper=SimpleNamespace(statistics=SimpleNamespace(count=3, mean=np.zeros(2))))
    first = reach.everything({})
    saved = {"statistics": agent.wrapper.statistics, "mean": agent.wrapper.statistics.mean}
    names = {key.partition(":")[2] for key in reach.everything(first.homes).values}
    assert {"agent.wrapper.statistics.count", "agent.wrapper.statistics.mean"} <= names
    agent.wrapper = None
    names = {key.partition(":")[2] for key in reach.everything(first.homes).values}
    assert {f"saved[{key!r}]" + ".count" * (key == "statistics") for key in saved} <= names


def test_a_loops_variable_stays_ahead_until_the_loop_starts_over():
    seen, tracer = [], sys.gettrace()

    def put_back():
        frame = sys._getframe(1)
        reach.assign(frame, "step", 101)
        twin._keep_ahead(frame, "step", loops.line_that_sets(frame, "step"), 1, 101)

    try:
        for epoch in range(2):
            for step in range(4):
                if (epoch, step) == (0, 1):
                    put_back()
                seen.append(step)
    finally:
        sys.settrace(tracer)
    assert seen == [0, 101, 102, 103, 0, 1, 2, 3]


@pytest.mark.parametrize(
    ("header", "last_line", "end"),
    [
        ("for step in range(2, total + 1):", "pass", 6),
        ("for step in numbers:", "pass", 9),
        ("for step in range(total):", "if stopping: break", 5),
        ("for step in range(total):", "for _ in numbers: break", 5),
        ("for step in range(total):", "if step > 2: break", None),
        ("for step in range(total):", "if step > 9: exit()", None),
        ("for step in range(len(numbers)):", "pass", None),
        ("for step in [1]:", "pass", None),
    ],
)
def test_a_loop_has_a_known_end_only_if_nothing_else_can_end_it(write, monkeypatch, header, last_line, end):
    source, found = f"{header}\n    look()\n    {last_line}\n", []
    names = {"total": 5, "numbers": range(9), "stopping": False, "look": lambda: found.append(loops.outermost())}
    monkeypatch.setattr(reach, "stack", lambda: [sys._getframe(3)])
    exec(compile(source, write("train.py", source), "exec"), names)
    assert (found[0] and found[0]["end"]) == end
