"""Tie the base twin's samples to the tape: which heads can be followed, and which envs they learn from."""

from typing import Literal, NamedTuple

from harness.history.audit_events import EndPassed, GraphUnreadable
from harness.measures import Unmeasurable
from harness.measures.audit.frozen import naming
from harness.measures.audit.frozen.base import BaseTwin, once_for_each_base
from harness.measures.audit.frozen.coverage import Coverage
from harness.measures.audit.frozen.heads import Head, find_heads


class _Named(NamedTuple):
    heads: list[Head]
    way: Literal["values", "acting", "twins"]  # as `naming.py` lists them


def named_heads(base: BaseTwin) -> list[Head]:
    """The heads for which the row of each sample is known."""
    return _named(base).heads


def has_inputs_of_its_own(base: BaseTwin) -> bool:
    """What it learns from was seen to be neither the observations themselves, nor what it acted on."""
    return _named(base).way == "twins"


def has_plain_inputs(base: BaseTwin) -> bool:
    """It learns from the observations as they are, so it has no normaliser."""
    return _named(base).way == "values"


@once_for_each_base
def _named(base: BaseTwin) -> _Named:
    for unreadable in base.twin.history.of(GraphUnreadable):
        raise Unmeasurable(f"the loss's autograd graph cannot be read: {unreadable.error}")
    base.repeat()  # it runs beside the next twins
    rows = base.rows
    if ((rows.env[1:] == rows.env[:-1]) & (rows.number[1:] == rows.number[:-1])).any():
        raise base.steps_unknown("envs run in processes that `multiprocessing` did not start, and cannot be told apart")
    every_head = {(call.loss, name.split()[0]) for call in base.calls for name in call.named("pairs")}
    if not every_head:
        raise base.steps_unknown("the loss leads back to no layer that takes a batch of observations")
    heads = find_heads(base.calls, naming.name_by_values(base.twin))
    if len(heads) == len(every_head):
        return _Named(heads, "values")
    heads = max(heads, find_heads(base.calls, naming.name_by_acting(base)), key=len)
    if len(heads) == len(every_head):
        return _Named(heads, "acting")
    base.demand_repetition()
    heads = max(heads, find_heads(base.calls, naming.name_by_twins(base)), key=len)
    if not heads:
        raise base.steps_unknown("the networks' inputs cannot be traced to single observations of the env")
    return _Named(heads, "twins")


@once_for_each_base
def trained_envs(base: BaseTwin) -> list[int]:
    """Not those that only evaluate."""
    return list(Coverage(base.rows, base.calls, named_heads(base)).envs.tolist())


def ends_passed(base: BaseTwin) -> list[EndPassed]:
    """One for each kind of end after which an env that is trained on was stepped with no reset."""
    try:
        envs = set(trained_envs(base))
    except Unmeasurable:
        return []
    by_end = {event.end: event for event in base.twin.history.of(EndPassed) if event.env in envs}
    return [by_end[end] for end in sorted(by_end)]
