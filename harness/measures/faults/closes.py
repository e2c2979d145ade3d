"""How a target closed, and what became of each call of a script's `env.close()`."""

from typing import NamedTuple

from harness.history import events as ev
from harness.history.model import History
from harness.history.probe_events import CloseBegan, CloseEnded, ProcessEnded, ScriptBegan
from harness.measures import NoSubject
from harness.measures.endings import failure, hit_the_top
from harness.measures.faults.fired import hits


class Close(NamedTuple):
    began: CloseBegan
    ended: CloseEnded | None  # None if its process ended first
    faults: list[ev.Fault]  # all that this worker's process had met by the end of the call

    @property
    def returned(self) -> bool:
        return self.ended is not None and self.ended.how == "returned"

    @property
    def cut_short(self) -> bool:
        return self.ended is None or self.ended.how == "interrupted"


def driver_closing(history: History) -> ev.Closing:
    if closing := history.last(ev.Closing):
        return closing
    raise NoSubject("the run ended before the target could be closed")


def faults_at_close(history: History) -> list[ev.Fault]:
    return [fault for fault in history.of(ev.Fault) if fault.at == "close"]


def late_in_closing(history: History) -> ev.TimedOut | None:
    late = history.last(ev.TimedOut)
    return late if late and (late.phase == "close" or faults_at_close(history)) else None


def script_closes(history: History) -> list[Close]:
    late, calls = history.last(ev.TimedOut), _closes(history)
    if not late_in_closing(history) and not failed_in_close(history):
        if history.of(ev.Stopped):
            raise NoSubject("the script was stopped at budget.env_steps")
        if late or not calls:
            raise NoSubject("the run ended before it closed" if late else "the script closed no env")
    return calls


def _closes(history: History) -> list[Close]:
    events: list[CloseBegan | CloseEnded] = [*history.of(CloseBegan), *history.of(CloseEnded)]
    under_way: dict[tuple[int, int], list[CloseBegan]] = {}
    calls: list[tuple[CloseBegan, CloseEnded | None]] = []
    for event in sorted(events, key=lambda event: event.t):
        waiting = under_way.setdefault((event.worker, event.pid), [])
        if isinstance(event, CloseBegan):
            waiting.append(event)
        elif waiting:
            calls.append((waiting.pop(), event))
    calls += [(began, None) for waiting in under_way.values() for began in waiting]

    faults = {(life.worker, life.born.pid): life.faults for life in history.lives.values()}
    found = []
    for began, ended in calls:
        met = faults.get((began.worker, began.pid), [])
        found.append(Close(began, ended, [fault for fault in met if ended is None or fault.t <= ended.t]))
    return found


def is_excused(history: History, call: Close) -> bool:
    """No script could have seen this close to its end, or none need try."""
    began, gave_up = call.began, failure(history) is not None
    in_this_call = [fault for fault in call.faults if fault.t >= began.t]
    fatal = any(fault.nature.ends_life for fault in in_this_call)
    if _in_the_scripts_main_thread(history, call):
        # Some simulators end the process as they close. Its exit status then tells how that went.
        return not gave_up and (call.ended is not None or not fatal)
    too_slow = any((fault.seconds or 0) >= history.scenario.budget.close_seconds for fault in in_this_call)
    # A script that gives up may end all its workers at once, and any script may so end one that has just failed.
    blows = [fault for fault in call.faults if fault.is_blow]
    last_recovery = history.recovery(blows[-1]) if blows else None
    just_failed = bool(blows) and (last_recovery is None or last_recovery.t > began.t)
    return fatal or too_slow or gave_up or just_failed


def _in_the_scripts_main_thread(history: History, call: Close) -> bool:
    """If that thread got to its end while the call was under way, the call was another's."""
    pid = call.began.pid
    went_on = any(ended.pid == pid and ended.t > call.began.t for ended in history.of(ProcessEnded))
    return any(top.pid == pid for top in history.of(ScriptBegan)) and (call.ended is not None or not went_on)


def failed_in_close(history: History) -> bool:
    """A fault at `close` ended the script, which had not failed before."""
    error, last = failure(history), history.last(ev.Fault)
    if error is None or last is None or last.at != "close" or last.nature.passes:
        return False
    if hit_the_top(history, last):
        return all(each.injected for each in error.errors[-1:])
    return not (hits(history) and history.scenario.expect.outcome == "fails_fast")
