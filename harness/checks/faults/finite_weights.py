from harness.checks.evidence import first_with_evidence, needs
from harness.history.events import Fault, Iteration
from harness.history.model import History
from harness.history.probe_events import NotFinite, Update
from harness.history.verdict import Finding, failed, passed
from harness.measures.faults.learning import iterations_with_weights, updates_with_weights
from harness.measures.targets import run_with
from harness.system.words import counted


@needs(run_with(Iteration), iterations_with_weights)
def _after_each_iteration(_: History, seen: list[Iteration]) -> Finding:
    """After every iteration, no weight is NaN or infinite."""
    for iteration in seen:
        if not iteration.weights_finite:
            return failed(f"the weights were not finite after iteration {iteration.n}", seconds=iteration.t)
    return passed(f"the weights were finite after each of {counted(len(seen), 'iteration')}")


@needs(run_with(Update), updates_with_weights)
def _after_each_update(history: History, updates: list[Update]) -> Finding:
    """No optimizer leaves a weight NaN or infinite, unless the script then goes back to sound weights."""
    bad = [(number, update) for number, update in enumerate(updates, 1) if not update.finite]
    if not bad:
        return passed(f"the weights were finite after each of {counted(len(updates), 'update')}")
    number, first = bad[0]
    reason = f"the weights were not finite after update {number:,}; {_what_came_first(history, first)}"
    if all(_undone(updates, last) for last in {(u.pid, u.optimizer): u for _, u in bad}.values()):
        return passed(f"{reason}; the script went back to finite weights")
    faults = [f"after: {fault}" for fault in history.of(Fault) if fault.t < first.t]
    return failed(reason, *faults[-3:], seconds=first.t)


def _what_came_first(history: History, update: Update) -> str:
    earlier = next((value for value in history.of(NotFinite) if value.t < update.t), None)
    if earlier is None:
        return "the weights came first, with every observation, reward and action finite until then"
    return f"the {earlier.what} came first (worker {earlier.worker}, t={earlier.t:.2f} s)"


def _undone(updates: list[Update], last_bad: Update) -> bool:
    """The same optimizer stepped soundly afterwards, or a new one took over."""
    earlier = {(update.pid, update.optimizer) for update in updates if update.t < last_bad.t}
    others = earlier - {(last_bad.pid, last_bad.optimizer)}
    later = [u for u in updates if u.t > last_bad.t and (u.pid, u.optimizer) not in others]
    return bool(later and later[-1].finite)


finite_weights = first_with_evidence(_after_each_iteration, _after_each_update)
