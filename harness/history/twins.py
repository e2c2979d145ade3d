"""The twins of a run with faults. A role is also the name of the twin's folder."""

from faulty_envs.kinds import KINDS
from harness.history import events as ev
from harness.history.model import History
from harness.history.probe_events import ScriptBegan

PLAIN = "plain"
PLAIN_AGAIN = "plain-again"
#: No faults, and stopped soon after the point at which the run ended.
PLAIN_START = "plain-start"
UNCORRUPTED = "uncorrupted"
SAME_WORKER = "same-worker"
OTHER_WORKER = "other-worker"
#: The same faults, in a scratch folder, where its log files are kept.
REPEAT = "repeat"
POOR_LUCK = "poor-luck"
# The roles below are about one kind of corrupt data, and `of_kind` completes them.
#: The same crashes, and no corrupt data but of this kind.
ONLY = "only"
#: Its first corrupt value alone, at the call before. Stopped soon after that.
SHIFTED = "shifted"
ONCE_MORE = "once-more"
HIGH, LOW = "high", "low"

_DESCRIPTIONS = {
    PLAIN: "a twin with no faults",
    PLAIN_AGAIN: "a second twin with no faults",
    PLAIN_START: "a twin with no faults",
    UNCORRUPTED: "a twin with the same crashes and no corrupt data",
    SAME_WORKER: "a twin in which the same worker is hit at another step",
    OTHER_WORKER: "a twin in which another worker is hit",
    REPEAT: "a twin with the same faults, whose log files are kept",
    POOR_LUCK: "a twin that does badly on sound data",
    ONLY: "a twin with one kind of corrupt data",
    SHIFTED: "a twin whose corrupt value comes at another step",
    ONCE_MORE: "a twin with one more corrupt value",
    HIGH: "a twin with a very high number in place of the corrupt one",
    LOW: "a twin with a very low number in place of the corrupt one",
}


def of_kind(role: str, kind: str) -> str:
    return f"{role}-{kind}"


def without_kind(role: str) -> tuple[str, str | None]:
    """The two parts that `of_kind` joined. Any other role comes back whole, with None."""
    general, _, kind = role.rpartition("-")
    return (general, kind) if kind in KINDS else (role, None)


def describe(role: str) -> str:
    return _DESCRIPTIONS.get(without_kind(role)[0], f"the twin {role!r}")


def corruptions(history: History, kind: str | None = None) -> list[ev.Fault]:
    return [f for f in history.of(ev.Fault) if f.is_hit and f.nature.spoil and kind in (None, f.kind)]


def plain_start(history: History) -> History:
    """For what a run that ended early would have printed anyway. A whole twin serves as well."""
    return history.twin(PLAIN if PLAIN in history.twin_roles else PLAIN_START)


def first_blow(history: History) -> ev.Fault:
    """The fault that a run which is to fail has to fail on."""
    faults = [fault for fault in history.of(ev.Fault) if fault.is_hit]
    return next((fault for fault in faults if not fault.nature.passes), faults[-1])


def other_worker(history: History) -> int | None:
    """A worker in a process of its own, as the one that was hit is. With none, there is no one to tell it from."""
    hit = first_blow(history).worker
    if not history.target.script:
        return next((worker for worker in range(history.scenario.workers, 0, -1) if worker != hit), None)
    tops = {began.pid for began in history.of(ScriptBegan)}
    homes = {born.worker: born.pid for born in reversed(history.of(ev.Born))}
    if homes.get(hit) in tops:
        return None
    others = [worker for worker, pid in homes.items() if pid not in tops and pid != homes.get(hit)]
    return min(others, key=lambda worker: (abs(worker - hit), worker), default=None)
