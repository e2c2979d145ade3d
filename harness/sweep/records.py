"""What a sweep keeps of each run, and the file that holds it, which also serves as a baseline."""

import hashlib
import json
import math
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, median
from typing import Literal

import msgspec
from msgspec import Struct

from faulty_envs.convert import convert
from faulty_envs.errors import ConfigError
from harness.checks.common import hits
from harness.history.events import Fault, Iteration, TimedOut
from harness.history.model import History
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
    fingerprint: str | None = None  # equal for runs that were the same throughout

    def __post_init__(self) -> None:
        if self.curve and self.final_return is None:
            raise ConfigError("final_return", "a run with a curve needs one")


def judged(records: Sequence[Record], scenario: str) -> list[Record]:
    """The runs that count for a scenario's verdict."""
    return [r for r in records if r.scenario == scenario and not r.twin and r.outcome != "lost"]


def distinct(records: Sequence[Record]) -> list[Record]:
    """One of each set of identical runs."""
    return list({record.fingerprint or index: record for index, record in enumerate(records)}.values())


def all_identical(records: Sequence[Record]) -> bool:
    return len(records) > 1 and len(distinct(records)) == 1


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
    episodes = [(steps, value) for steps, value in _episodes(history) if math.isfinite(value)]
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
        final_return=_final_return(history, episodes) if learns else None,
        curve=condense(episodes) if learns else None,
        fingerprint=_fingerprint(history),
    )


def _episodes(history: History) -> list[tuple[int, float]]:
    return [(each.env_steps, each.train_return) for each in history.of(Iteration) if each.train_return is not None]


def _returns_show_learning(history: History) -> bool:
    scenario = history.scenario
    if scenario.expect.outcome != "recovers":
        return False
    # An adapter is stopped at `min_return`, so the sooner it learns, the less it has to show. `steps` judges it.
    return history.target.algorithm != "none" and scenario.expect.min_return is None and bool(_episodes(history))


def _final_return(history: History, episodes: list[tuple[int, float]]) -> float | None:
    last = episodes[-history.scenario.expect.eval_episodes :]
    return rounded(fmean(value for _, value in last)) if last else None


def _env(history: History) -> str:
    return history.scenario.plain_env


def _fingerprint(history: History) -> str | None:
    returns = sorted(value for _, value in _episodes(history))
    if len(set(returns)) < 2:
        return None
    faults = sorted((fault.kind, fault.at, fault.n) for fault in history.of(Fault))
    return hashlib.sha256(repr((returns, faults)).encode()).hexdigest()[:16]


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
