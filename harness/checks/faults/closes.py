"""What became of each call of a script's `env.close()`."""

from typing import NamedTuple

from harness.history import events as ev
from harness.history.model import History
from harness.history.probe_events import CloseBegan, CloseEnded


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


def closes(history: History) -> list[Close]:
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
