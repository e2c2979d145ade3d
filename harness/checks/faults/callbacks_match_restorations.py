from collections import Counter

from harness.checks.common import ended_by
from harness.checks.evidence import needs
from harness.history.events import Callback, Restored
from harness.history.model import History, Life
from harness.history.verdict import Finding, failed, passed
from harness.measures.faults.restorations import last_count_of_restarts, reborn, restorations
from harness.measures.targets import training_with
from harness.system.words import counted


@needs(training_with(Callback), restorations, reborn)
def callbacks_match_restorations(history: History, told: list[Restored] | list[Callback], lives: list[Life]) -> Finding:
    """Every restoration fires the callback once, for that worker, and every later life that sampled has one."""
    restored, called = Counter(event.worker for event in told), history.count_by_worker(Callback)
    for worker in sorted(restored | called):
        if restored[worker] != called[worker]:
            heard = {history.life_of(event) for event in history.of(Callback)}
            missed = next((life for life in lives if life.worker == worker and life not in heard), None)
            reason = f"was restored {counted(restored[worker], 'time')}, the callback fired"
            return _failed(f"worker {worker} {reason} {counted(called[worker], 'time')}", worker, missed)

    noun = "restoration" if "restorations" in history.target.witnesses else "callback"
    if all(event.pid for event in told):
        by_life = Counter(history.life_of(event) for event in told)
        for life in lives:
            if by_life[life] != 1:
                return _failed(f"{life} sampled with {counted(by_life[life], noun)}, not 1", life.worker, life)
    sampled = Counter(life.worker for life in lives)
    deaths = Counter(life.worker for life in history.lives.values() if life.previous or life.faults)
    for worker in sorted(sampled | restored):
        if restored[worker] < sampled[worker]:
            reason = f"worker {worker} came back {counted(sampled[worker], 'time')}"
            return _failed(f"{reason}, with {counted(restored[worker], noun)}", worker, None)
        if restored[worker] and not deaths[worker] and not _died_unborn(history, worker):
            return _failed(f"worker {worker} had {counted(restored[worker], noun)}, but never died", worker, None)

    if iteration := last_count_of_restarts(history):
        so_far = sum(event.t <= iteration.t for event in history.of(Callback))
        if iteration.restarts != so_far:
            reason = f"the target counted {counted(iteration.restarts or 0, 'restart')}"
            return failed(f"{reason}, the callback fired {counted(so_far, 'time')}", seconds=iteration.t)
    each = ", ".join(f"worker {worker}: {count}" for worker, count in sorted(restored.items()))
    return passed(f"{counted(restored.total(), 'restoration')}, each with one callback ({each})")


def _died_unborn(history: History, worker: int) -> bool:
    """A process that dies before its first reset claims no life, so its replacement is life 1."""
    first = history.lives.get((worker, 1))
    return first is None or any(event.worker == worker and event.t <= first.born.t for event in history.of(Callback))


def _failed(reason: str, worker: int, life: Life | None) -> Finding:
    evidence = [f"missing {line}" for line in ended_by(life.previous)] if life else []
    return failed(reason, *evidence, worker=worker, seconds=life.born.t if life else None)
