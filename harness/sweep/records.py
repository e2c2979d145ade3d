"""What a sweep keeps of each run, and the file that holds it, which also serves as a baseline.

A hole in a baseline must never read as a figure, so a file that no sweep could have written is refused.
"""

import json
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from faulty_envs.convert import convert
from faulty_envs.errors import ConfigError
from harness.scenario.model import ScenarioError
from harness.storage.atomic import atomic_write
from harness.sweep.curves import Curve, Steps

FORMAT = 1
#: `lost` is a run that no node lived to finish. It says nothing of the target.
Outcome = Literal["passed", "timed_out", "missed_return", "failed", "inconclusive", "lost"]
Seconds = Annotated[float, Meta(ge=0)]


class Record(Struct, frozen=True, kw_only=True):
    scenario: str
    seed: int
    twin: bool = False  # the same scenario with no faults
    outcome: Outcome
    reason: str = ""
    seconds: Seconds
    steps: Steps | None = None  # to `min_return`, if it passed
    recovery_seconds: Seconds | None = None  # the median, from a crash to that env's next good step
    run: str | None = None  # its folder's name
    env: str = ""
    final_return: float | None = None
    curve: Curve | None = None  # empty if no episode ended; none if returns say nothing of this scenario
    fingerprint: str | None = None  # equal for runs whose episodes were the same
    faults: str | None = None  # equal for runs whose faults were the same
    wrong_code: str | None = None  # why a baseline's run cannot stand for its commit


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
    runs: tuple[dict[str, Any], ...]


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
        _check_format(data)
        records = [_record(run, f"runs[{index}]") for index, run in enumerate(convert(data, _File).runs)]
        _check_seeds(records)
        _check_steps(records)
    except OSError as error:
        raise ScenarioError(f"{path}: cannot be read: {error.strerror}") from None
    except (ValueError, TypeError, RecursionError) as error:
        raise ScenarioError(f"{path}: not a usable baseline: {error}") from None
    return records


def _check_format(data: object) -> None:
    """Before anything else, since a later format may have other keys."""
    if isinstance(data, dict) and data.get("format") is not None:
        version = convert(data["format"], int, "format")
        if version != FORMAT:
            raise ConfigError("format", f"this release reads version {FORMAT}, not {version}; upgrade rl-harness")


def _record(run: dict[str, Any], key: str) -> Record:
    points = [] if run.get("curve") is None else run["curve"]
    if not isinstance(points, list) or not all(isinstance(point, list) and len(point) == 2 for point in points):
        raise ConfigError(f"{key}.curve", "expected a list of pairs, each of steps and a return")
    record = convert(run, Record, key)
    if record.outcome == "passed" and not record.seconds:
        raise ConfigError(f"{key}.seconds", "a run that passed took more than 0")
    if record.curve and record.final_return is None:
        raise ConfigError(f"{key}.final_return", "a run with a curve needs one")
    if record.curve is None and (record.final_return is not None or record.fingerprint):
        raise ConfigError(f"{key}.curve", "a run with a final_return or a fingerprint needs one")
    if any(later < earlier for (earlier, _), (later, _) in pairwise(record.curve or ())):
        raise ConfigError(f"{key}.curve", "its steps must be in rising order")
    return record


def _check_seeds(records: Sequence[Record]) -> None:
    """A run that is listed twice would count twice, and so would a twin that has lost its mark."""
    first_at: dict[tuple[str, int, bool], int] = {}
    for index, record in enumerate(records):
        first = first_at.setdefault((record.scenario, record.seed, record.twin), index)
        if first != index:
            raise ConfigError(f"runs[{index}]", f"has the same scenario, seed and twin as runs[{first}]")


def _check_steps(records: Sequence[Record]) -> None:
    """The scenario decides whether a run that passed has steps, so all its runs have them or none does."""
    measured = {(record.scenario, record.twin) for record in records if record.steps is not None}
    for index, record in enumerate(records):
        if record.outcome == "passed" and record.steps is None and (record.scenario, record.twin) in measured:
            raise ConfigError(f"runs[{index}].steps", f"is missing, though other runs of {record.scenario} have it")
