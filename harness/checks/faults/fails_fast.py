import re

from faulty_envs.spec import Kind
from harness.checks.common import hits, last_line, messages, timed_out
from harness.history import events as ev
from harness.history.model import History
from harness.history.verdict import Finding, failed, inconclusive, not_applicable, passed
from harness.system.processes import exit_status

_DIED = r"\bdied\b|\bdead\b|\bcrashed\b|\bterminated\b|\bexited\b|exit ?(code|status)"
_SILENT = r"time[d ]* ?out|\bsilent\b|unresponsive|not respond|\bhung\b|\bstall|\bstuck\b|\bfrozen\b"
_NOT_FINITE = r"\bnans?\b|finite"
#: The words in which an error can name each cause. A bare EOFError has none of them.
CAUSES: dict[Kind, re.Pattern[str]] = {
    kind: re.compile(pattern, re.IGNORECASE)
    for kind, pattern in dict[Kind, str](
        {
            "raise": "EnvError|simulated crash",
            "unpicklable": "EnvError|simulated crash",
            "exit": _DIED,
            "kill": rf"{_DIED}|\bkilled\b|sigkill",
            "segfault": rf"{_DIED}|sigsegv|segmentation|segfault|access violation",
            "stall": _SILENT,
            "hang": _SILENT,
            "freeze": _SILENT,
            "nan_obs": _NOT_FINITE,
            "nan_reward": _NOT_FINITE,
            "bad_shape": r"shape|dimension|broadcast",
        }
    ).items()
}


def fails_fast(history: History) -> Finding:
    """The run ends soon after the fault, with words that name the cause and the worker, and leaves nothing."""
    scenario, late = history.scenario, history.last(ev.TimedOut)
    if scenario.expect.outcome != "fails_fast":
        return not_applicable("the scenario expects the run to recover")
    faults, error = hits(history), history.last(ev.Failed)
    if not faults:
        if history.of(ev.Fault):
            return not_applicable("a fault at close asks only for a clean shutdown")
        if late:
            return timed_out(late)
        if error:
            return failed(f"the run failed before any fault, with {last_line(error.error)}", error.error)
        return inconclusive("no fault fired, so there was nothing to fail on")
    first = next((fault for fault in faults if fault.kind != "stall"), faults[-1])
    after, worker = f"after: {first}", first.worker
    if not error and history.of(ev.Closing):
        return failed("silent: the run went on to its end with no error", after, worker=worker, seconds=first.t)
    if not error and late:
        return timed_out(late, after)

    ended = error.t if error else history.seconds
    said = last_line(error.error) if error else "no error"
    evidence = [after, *([error.error] if error else [])]
    if ended - first.t > scenario.budget.fail_seconds + (first.seconds or 0):
        return failed(f"the error came {ended - first.t:.1f} s after the fault", *evidence, seconds=ended)
    problems = []
    text = messages(f"{error.error if error else ''}\n{history.output}")
    named = [fault for fault in faults if CAUSES[fault.kind].search(text + _own_status(history, fault))]
    if not named:
        problems.append(f"unclear error: {said} does not name the cause ({first.kind})")
    elif not any(_names_worker(history, fault, text) for fault in named):
        problems.append(f"unclear error: {said} does not name worker {worker}")
    if late:
        problems.append(f"{timed_out(late).reason}, so it hangs")
    elif (closed := history.last(ev.Closed)) and closed.error:
        problems.append(f"closing raised {last_line(closed.error)}")
    if history.of(ev.Leaked):
        problems.append("it left a process running")
    if problems:
        return failed("; ".join(problems), *evidence, worker=worker, seconds=ended)
    return passed(f"the run ended {ended - first.t:.2f} s after the fault, with {said}")


def _own_status(history: History, fault: ev.Fault) -> str:
    """An exit status names the cause only if the process that the user started is the one that was hit."""
    life = history.lives.get((fault.worker, fault.life))
    return "".join(f"\n{exit_status(e.code)}" for e in history.of(ev.Exited) if life and e.pid == life.born.pid)


def _names_worker(history: History, fault: ev.Fault, text: str) -> bool:
    workers = len({born.worker for born in history.of(ev.Born)}) if history.target.script else history.scenario.workers
    if workers <= 1:
        return True
    numbers = {fault.worker, fault.worker - 1 + history.target.first_worker}
    words = r"(worker|runner|actor|env|environment|process|rank)s?[\s_-]*(id|idx|index)?[\s_=:#(\[-]*"
    patterns = [rf"{words}{number}\b" for number in numbers]
    if life := history.lives.get((fault.worker, fault.life)):
        patterns.append(rf"\b(pid|process)\W*{life.born.pid}\b")
    return re.search("|".join(patterns), text, re.IGNORECASE) is not None
