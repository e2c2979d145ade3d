"""Read a sweep's record of a run off its directory."""

import hashlib
from collections import Counter, defaultdict
from pathlib import Path
from statistics import median

from harness.history.events import Born, Episode, Fault, TimedOut
from harness.history.model import History
from harness.history.probe_events import EnvSeen, WrongCode
from harness.history.returns import worst_agent
from harness.history.run_dir import read_history
from harness.history.verdict import Verdict
from harness.measures.faults.fired import hits
from harness.sweep.curves import condense, rounded
from harness.sweep.records import Outcome, Record
from harness.trials.result import judge


def record_of(run: Path, twin: bool) -> Record:
    history = read_history(run)
    result = judge(run, history)
    failed = {check.name for check in result.checks if check.verdict is Verdict.FAIL}
    outcome: Outcome = "passed" if result.verdict is Verdict.PASS else "inconclusive"
    if failed:
        outcome = "timed_out" if history.of(TimedOut) else "missed_return" if failed == {"learns"} else "failed"
    crashes = (fault for fault in hits(history) if fault.nature.family == "crash")
    delays = [step.t - fault.t for fault in crashes if (step := history.recovery(fault))]
    learns = _returns_show_learning(history)
    return Record(
        scenario=result.scenario,
        seed=result.seed,
        twin=twin,
        outcome=outcome,
        reason=result.reason,
        seconds=result.seconds,
        steps=result.env_steps if outcome == "passed" and history.scenario.expect.min_return is not None else None,
        recovery_seconds=round(median(delays), 6) if delays else None,
        run=run.name,
        env=_env(history),
        final_return=_final_return(history) if learns else None,
        curve=condense(history.curve) if learns else None,
        fingerprint=fingerprint(history) if learns else None,
        faults=_digest(sorted((f.kind, f.at, f.n) for f in history.of(Fault))) if history.of(Fault) else None,
        wrong_code=_wrong_code(history),
    )


def _returns_show_learning(history: History) -> bool:
    scenario = history.scenario
    if scenario.trial != "faults" or scenario.expect.outcome != "recovers":
        return False
    if scenario.is_script:
        return True
    # An adapter is stopped at `min_return`, so the sooner it learns, the less it has to show. `steps` judges it.
    return history.target.algorithm != "none" and scenario.expect.min_return is None and bool(history.curve)


def _final_return(history: History) -> float | None:
    episodes = history.returns.episodes
    if episodes and history.returns.not_finite_at_the_end:  # it diverged, and must not keep its earlier score
        return rounded(min(min(episode.returns) for episode in episodes))
    last = episodes[-history.scenario.expect.eval_episodes :]
    return rounded(worst_agent(last)) if last else None


def _env(history: History) -> str:
    """A class is known by its name alone, since moving it to another module changes nothing."""
    names = {seen.name.rpartition(":")[2] for seen in history.of(EnvSeen)}
    return ", ".join(sorted(names)) or history.scenario.plain_env


def fingerprint(history: History) -> str | None:
    """Leaves out what timing decides: which env got which number, and how far each had come when it was stopped."""
    episodes, limit = history.of(Episode), history.scenario.step_limit
    workers, processes = ({getattr(born, key) for born in history.of(Born)} for key in ("worker", "pid"))
    sure_steps = limit / (2 * len(workers)) if limit and len(processes) > 1 else limit
    steps, by_worker = Counter[int](), defaultdict[int, list[str]](list)
    for episode in episodes:
        if sure_steps is None or steps[episode.worker] < sure_steps:
            by_worker[episode.worker].append(repr((episode.returns, episode.length, episode.last)))
        steps[episode.worker] += episode.length
    return _digest(sorted(by_worker.values())) if episodes else None


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def _wrong_code(history: History) -> str | None:
    for wrong in history.of(WrongCode):
        return wrong.told_of("the baseline")
    return None
