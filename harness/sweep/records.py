"""What a sweep keeps of each run, and the file that holds it, which also serves as a baseline."""

import json
from pathlib import Path
from statistics import median
from typing import Literal

import msgspec
from msgspec import Struct

from faulty_envs.convert import convert
from faulty_envs.errors import ConfigError
from faulty_envs.spec import FAMILY
from harness.checks.common import hits
from harness.history.events import TimedOut
from harness.history.run_dir import read_history
from harness.history.verdict import Verdict
from harness.scenario.model import ScenarioError
from harness.storage.atomic import atomic_write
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
    crashes = (fault for fault in hits(history) if FAMILY[fault.kind] == "crash")
    delays = [step.t - fault.t for fault in crashes if (step := history.recovery(fault))]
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
    )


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
    except (ValueError, RecursionError) as error:
        raise ScenarioError(f"{path}: not a usable baseline: {error}") from None
