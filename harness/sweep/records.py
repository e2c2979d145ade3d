"""What a sweep keeps of each run, and the file that holds it, which also serves as a baseline."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import Literal

import msgspec
from msgspec import Struct

from faulty_envs.convert import convert
from faulty_envs.errors import ConfigError
from harness.checks.common import hits
from harness.history.events import Born, Episode, Fault, TimedOut
from harness.history.model import History
from harness.history.probe_events import EnvSeen, WrongCode
from harness.history.returns import worst_agent
from harness.history.run_dir import read_history
from harness.history.verdict import Verdict
from harness.scenario.model import ScenarioError
from harness.storage.atomic import atomic_write
from harness.sweep.curves import Curve, condense, rounded
from harness.trials.result import judge

FORMAT = 1
#: `lost` is a run that no node lived to finish. It says nothing of the target.
Outcome = Literal["passed", "timed_out", "missed_return", "failed", "inconclusive", "lost"]


class Record(Struct, frozen=True, kw_only=True):
    scenario: str
    seed: int
    twin: bool = False  # the same scenario with no faults
    outcome: Outcome
    reason: str = ""
    seconds: float = 0.0
    steps: int | None = None  # to `min_return`, if it passed
    recovery_seconds: float | None = None  # the median, from a crash to that env's next good step
    run: str | None = None  # its folder's name
    env: str = ""
    final_return: float | None = None
    curve: Curve | None = None  # empty if no episode ended; none if returns say nothing of this scenario
    fingerprint: str | None = None  # equal for runs whose episodes were the same
    faults: str | None = None  # equal for runs whose faults were the same
    wrong_code: str | None = None  # why a baseline's run cannot stand for its commit

    def __post_init__(self) -> None:
        if self.curve and self.final_return is None:
            raise ConfigError("final_return", "a run with a curve needs one")


def judged(records: Sequence[Record], scenario: str) -> list[Record]:
    """The runs that count for a scenario's verdict."""
    return [r for r in records if r.scenario == scenario and not r.twin and r.outcome != "lost"]


def distinct(records: Sequence[Record], whatever_the_faults: bool = False) -> list[Record]:
    """One of each set of identical runs."""
    keys = ((r.fingerprint or index, whatever_the_faults or r.faults) for index, r in enumerate(records))
    return list(dict(zip(keys, records, strict=True)).values())


def all_identical(records: Sequence[Record], whatever_the_faults: bool = False) -> bool:
    return len(records) > 1 and len(distinct(records, whatever_the_faults)) == 1


def values(records: Sequence[Record], measure: str) -> list[float]:
    """Of the runs that passed: a failed one ends at some unrelated time."""
    return [x for record in records if record.outcome == "passed" and (x := getattr(record, measure)) is not None]


class _File(Struct):
    format: int
    runs: tuple[Record, ...]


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
        fingerprint=_fingerprint(history) if learns else None,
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
    last = history.returns.episodes[-history.scenario.expect.eval_episodes :]
    return rounded(worst_agent(last)) if last else None


def _env(history: History) -> str:
    """A class is known by its name alone, since moving it to another module changes nothing."""
    names = {seen.name.rpartition(":")[2] for seen in history.of(EnvSeen)}
    return ", ".join(sorted(names)) or history.scenario.plain_env


def _fingerprint(history: History) -> str | None:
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
        if wrong.installed:
            return f"{wrong.path} is an installed copy that cannot serve both sides; use `pip install -e`"
        return f"the baseline used today's {wrong.path}; reach it by a relative path or an import"
    return None


def write_records(path: Path, records: list[Record]) -> None:
    lines = b",\n".join(map(msgspec.json.encode, records))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path, "wb") as file:
            file.write(b'{"format": %d, "runs": [\n%s\n]}\n' % (FORMAT, lines))
    except OSError as error:
        raise ScenarioError(f"{path}: cannot be written: {error.strerror}") from None


def read_records(path: Path) -> list[Record]:
    try:
        data = json.loads(path.read_bytes())  # which takes a BOM, and UTF-16
        if isinstance(data, dict) and str(data.get("format", FORMAT)) != str(FORMAT):
            raise ConfigError(
                "format", f"this release reads version {FORMAT}, not {data['format']}; upgrade rl-harness"
            )
        return list(convert(data, _File).runs)
    except OSError as error:
        raise ScenarioError(f"{path}: cannot be read: {error.strerror}") from None
    except (ValueError, TypeError, RecursionError) as error:
        raise ScenarioError(f"{path}: not a usable baseline: {error}") from None
