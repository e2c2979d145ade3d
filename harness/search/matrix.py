"""Every pair of fault kind and site, the reset budget, and the save and log checks, for some targets."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from faulty_envs.kinds import KINDS, PAIRS
from harness.checks.endings import failure, finished
from harness.checks.said import Shape, shape
from harness.history import events as ev
from harness.history.run_dir import read_history
from harness.history.verdict import Verdict
from harness.runner.folders import safe_name
from harness.runner.parallel import side_by_side
from harness.runner.supervisor import Watcher
from harness.scenario.files import to_yaml
from harness.scenario.loading import changed, to_data
from harness.scenario.model import Job, Unsupported
from harness.search.cases import with_faults
from harness.trials.result import RunResult
from harness.trials.runs import run_job

Outcome = Literal[
    "recovers", "fails fast", "passes", "unclear error", "hangs", "leaks", "silent", "inconclusive", "n/a"
]

_CHECK_ROWS = {"reset budget": "reset_budget", "saves": "saves_atomically", "logs": "logs_kept"}
_CALL = {"init": 1, "reset": 2, "step": 20, "close": 1, "idle": 1}
ROWS = (*(f"{name} at {site}" for name, site in PAIRS), *_CHECK_ROWS)


class Cell(Struct, kw_only=True):
    target: str
    row: str
    outcome: Outcome
    verdict: Verdict
    reason: str
    seconds: float = 0.0
    scenario_file: Path | None = None
    run_dir: Path | None = None
    note: str = ""


def run_matrix(bases: list[Job], rows: Collection[str], folder: Path, jobs: int) -> Iterator[Cell]:
    cases = [(base, row) for base in bases for row in ROWS if row in rows]
    cells = side_by_side(lambda case, watcher: _cell(case[0], case[1], folder, watcher), cases, jobs)
    return _noting_like_errors(cells)


def _noting_like_errors(cells: Iterator[Cell]) -> Iterator[Cell]:
    """A dead worker and a stuck one call for different remedies, so one message for both misleads."""
    seen: dict[tuple[str, str, Shape], str] = {}  # a row, by its target, family and error
    for cell in cells:
        kind = KINDS.get(cell.row.partition(" at ")[0])
        if kind and kind.ends_life and cell.run_dir and (error := failure(read_history(cell.run_dir))):
            other_family = "stall" if kind.family == "crash" else "crash"
            if row := seen.get((cell.target, other_family, shape(error.summary))):
                cell.note = f"one message for a dead worker and for a stuck one, as in {row}: {error.summary}"
            seen.setdefault((cell.target, kind.family, shape(error.summary)), cell.row)
        yield cell


def _cell(base: Job, row: str, folder: Path, watcher: Watcher) -> Cell:
    target = base.scenario.target
    name, reason = safe_name(f"{target[-30:]}-{row}"), "a script is not asked to evaluate, save or log"
    for job in _jobs(base, row, name):
        try:
            result = run_job(job, folder, watcher=watcher)
        except Unsupported as error:
            if not error.key.startswith("faults.plan"):
                raise
            reason = error.cause
            continue
        if row not in _CHECK_ROWS and _gave_up(job, result):
            job = changed(job, expect={"outcome": "fails_fast"})
            result = run_job(job, folder, watcher=watcher)
        file = result.run_dir / f"{name}.scenario.yaml"
        file.write_text(to_yaml(to_data(job.scenario)), encoding="utf-8")
        outcome = _outcome(row, result)
        verdict = Verdict.NOT_APPLICABLE if outcome == "n/a" else result.verdict
        return Cell(
            target=target,
            row=row,
            outcome=outcome,
            verdict=verdict,
            reason=result.reason,
            seconds=result.seconds,
            scenario_file=file,
            run_dir=result.run_dir,
        )
    return Cell(target=target, row=row, outcome="n/a", verdict=Verdict.NOT_APPLICABLE, reason=reason)


def _jobs(base: Job, row: str, name: str) -> list[Job]:
    """The cell's scenario, and then any lesser one for a target that refuses it."""
    scenario = base.scenario
    if row not in _CHECK_ROWS:
        kind, _, site = row.partition(" at ")
        # Not worker 1, of which vector envs build a throwaway in the driver. A script may have no other.
        worker = 1 if scenario.is_script else min(2, scenario.workers)
        entry: dict[str, Any] = {"kind": kind, "at": site, "worker": worker, "n": _CALL[site]}
        return [with_faults(base, name, [entry | ({"seconds": 0.3} if KINDS[kind].passes else {})])]
    if scenario.is_script:
        return []
    job = changed(base, name=name, expect={"checks": [_CHECK_ROWS[row]]})
    if row == "logs":
        return [changed(job, faults={"plan": [{"kind": "kill", "at": "idle", "worker": 0, "n": 2}]}), job]
    budget = {"env_steps": 0, "seconds": max(scenario.budget.seconds, 180)}
    return [changed(job, budget=budget, **({"expect": {"reset_budget": 5}} if row == "reset budget" else {}))]


def _gave_up(job: Job, result: RunResult) -> bool:
    """A stack that was expected to recover, and raised instead, may still fail fast."""
    history = read_history(result.run_dir)
    hit = any(fault.at != "close" for fault in history.of(ev.Fault))
    died = bool(failure(history)) or not (finished(history) or history.of(ev.TimedOut))
    return job.scenario.expect.outcome == "recovers" and hit and died


def _outcome(row: str, result: RunResult) -> Outcome:
    history = read_history(result.run_dir)
    if result.verdict is Verdict.PASS:
        return "passes" if row in _CHECK_ROWS else "recovers" if not failure(history) else "fails fast"
    if result.verdict is Verdict.INCONCLUSIVE:
        return "n/a" if row in _CHECK_ROWS and history.target.algorithm == "none" else "inconclusive"
    if history.of(ev.TimedOut):
        return "hangs"
    if history.of(ev.Leaked):
        return "leaks"
    closed = history.last(ev.Closed)
    return "unclear error" if not finished(history) or (closed and closed.error) else "silent"
