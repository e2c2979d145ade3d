"""Why a twin of a comparison shows nothing."""

from harness.history import events as ev
from harness.history.audit_events import NetworkMade
from harness.history.audit_twins import Twin
from harness.history.compare_events import Traced
from harness.history.file_events import FileNeeded, WriteDenied, WriteStopped
from harness.history.probe_events import ScriptBegan, WrongCode
from harness.measures import Unmeasurable
from harness.measures.compare.lanes import updates_of
from harness.system.words import counted


class DoesNotRun(Unmeasurable):
    """One side failed, or made no update."""

    def __init__(self, reason: str, output: str, is_old: bool) -> None:
        super().__init__(reason, *filter(None, [output]))
        self.is_old = is_old


def demand_an_undisturbed_run(twin: Twin, who: str) -> None:
    history = twin.history
    stops: list[ev.Event] = [*history.of(WriteStopped), *history.of(WriteDenied), *history.of(FileNeeded)]
    for stop in stops:
        raise Unmeasurable(str(stop))
    for wrong in history.of(WrongCode):
        raise Unmeasurable(wrong.told_of(who))
    if not history.of(ScriptBegan) and not twin.failed:
        raise Unmeasurable(f"{who} started no Python that reads PYTHONPATH, so no probe could attach")


def demand_updates(twin: Twin, who: str, is_old: bool) -> None:
    """It must have learnt, and have come to its own end or to the trace's."""
    updates = updates_of(twin)
    when = f"in update {updates:,} or after it" if updates else "before its first update"
    if twin.failed:
        raise DoesNotRun(f"{who} failed {when}, with {twin.failure}", twin.output, is_old)
    if late := twin.history.last(ev.TimedOut):
        advice = "raise budget.seconds, or ask for fewer updates"
        raise DoesNotRun(f"{who} ran out of its {late.seconds:g} s {when}; {advice}", twin.output, is_old)
    if not updates:
        traced = twin.history.last(Traced)
        steps = f" in {counted(sum(env.steps for env in traced.envs), 'env step')}" if traced and traced.envs else ""
        cause = "" if twin.history.of(NetworkMade) else ", and no torch network"
        raise DoesNotRun(f"{who} made no update{steps}{cause}", "", is_old)
