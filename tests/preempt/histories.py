"""Histories of two lives, written by hand: the first saves once and is killed, and the second starts from there."""

from itertools import count

from harness.checks import check_all
from harness.history import events as ev
from harness.history import preempt_events as pe
from harness.history.model import History
from harness.scenario.model import Scenario

SCENARIO = Scenario(trial="preempt", target="command", command=("python",))


def _life(number, start, rates, extras, steps=0):
    """Its one tensor and its optimizer's state are named after the update that they come from."""
    yield pe.LifeBegan(life=number, after=1 if number == 2 else None)
    tensors = [pe.Tensor(name="weight", trained=True, digests=[f"4:{start}"])]
    state = {"step": str(start)} if start else {}
    yield pe.OptimizerMet(pid=number, optimizer=1, kind="Adam:0", size=4, tensors=tensors, state=state)
    yield from extras.get(0, ())
    for n, rate in enumerate(rates, 1):
        rate, position = rate if isinstance(rate, tuple) else (rate, None)
        now = {"changed": {"weight": f"4:{start + n}"}, "state": {"step": str(start + n)}}
        yield pe.Weighed(pid=number, n=n, optimizer=1, steps=n * steps, rates=[rate], position=position, **now)
        yield from extras.get(n, ())
    yield pe.LifeEnded(how="killed")


def two_lives(old_rates, saved_at, new_rates, *, before_the_save=(), at_the_start=(), resumed_at=None, steps=0):
    """A rate may come with its scheduler's position. The kill comes after the last of `old_rates`."""
    second = _life(2, saved_at if resumed_at is None else resumed_at, new_rates, {0: at_the_start})
    return judge([*first_life(old_rates, saved_at, before_the_save, steps), *second])


def first_life(old_rates, saved_at, before_the_save=(), steps=0):
    stages = [
        pe.SaveStage(pid=1, operation=operation, path="last.pt", size=100, binary=True, n=saved_at)
        for operation in ("open", "close")
    ]
    extras = {saved_at: [*before_the_save, *stages]}
    extras.setdefault(len(old_rates), []).append(pe.Interrupted(number=1, kind="kill", update=len(old_rates)))
    return _life(1, 0, old_rates, extras, steps // saved_at)


def judge(events, seconds_apart=1):
    events = [*events, ev.Ended()]
    for event, index in zip(events, count(), strict=False):
        event.t = index * seconds_apart
    return {finding.name: finding for finding in check_all(History(SCENARIO, events))}
