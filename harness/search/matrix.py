"""Run the matrix's rows on some targets, and say in a word how each coped."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from harness.history import events as ev
from harness.history.run_dir import read_history
from harness.history.verdict import Verdict
from harness.measures import tolerances
from harness.measures.endings import failure, finished
from harness.measures.said import Shape, shape
from harness.runner.folders import safe_name
from harness.runner.parallel import side_by_side
from harness.runner.supervisor import Watcher
from harness.scenario.files import to_yaml
from harness.scenario.loading import changed, to_data
from harness.scenario.model import Job, Unsupported
from harness.search.rows import ROWS
from harness.trials.result import RunResult
from harness.trials.runs import run_job

Outcome = Literal[
    "recovers", "fails fast", "passes", "gives up", "unclear error", "hangs", "leaks", "silent", "inconclusive", "n/a"
]

_MORE_TIME = 3


class MatrixCell(Struct, kw_only=True):
    target: str
    row: str
    outcome: Outcome
    verdict: Verdict
    reason: str
    seconds: float = 0.0
    scenario_file: Path | None = None
    run_dir: Path | None = None
    note: str = ""


def run_matrix(bases: list[Job], rows: Collection[str], folder: Path, jobs: int) -> Iterator[MatrixCell]:
    cases = [(base, row) for base in bases for row in ROWS if row in rows]
    cells = side_by_side(lambda case, watcher: _cell(case[0], case[1], folder, watcher), cases, jobs)
    return _noting_like_errors(cells)


def _noting_like_errors(cells: Iterator[MatrixCell]) -> Iterator[MatrixCell]:
    """A dead worker and a stuck one call for different remedies, so one message for both misleads."""
    seen: dict[tuple[str, str, Shape], str] = {}  # a row, by its target, family and error
    for cell in cells:
        kind = ROWS[cell.row].kind
        if kind and kind.ends_life and cell.run_dir and (error := failure(read_history(cell.run_dir))):
            other_family = "stall" if kind.family == "crash" else "crash"
            if row := seen.get((cell.target, other_family, shape(error.summary))):
                cell.note = f"one message for a dead worker and for a stuck one, as in {row}: {error.summary}"
            seen.setdefault((cell.target, kind.family, shape(error.summary)), cell.row)
        yield cell


def _cell(base: Job, row: str, folder: Path, watcher: Watcher) -> MatrixCell:
    target = base.scenario.target
    name, reason = safe_name(f"{target[-30:]}-{row}"), ""
    for job in ROWS[row].jobs(changed(base, name=name)):
        try:
            result = run_job(job, folder, watcher=watcher)
        except Unsupported as error:
            if not error.key.startswith(("faults.plan", *ROWS[row].optional_keys)):
                raise
            reason = error.cause
            continue
        if _was_slow_to_start(result):  # on a busy machine, the start alone can use up the deadline
            job = changed(job, budget=replace(job.scenario.budget, seconds=_MORE_TIME * job.scenario.budget.seconds))
            result = run_job(job, folder, watcher=watcher)
        gave_up = ROWS[row].must_cope and _gave_up(job, result)
        needlessly = gave_up and _survives_one_of_them(job, folder, watcher)
        if gave_up and not needlessly:
            job = changed(job, expect={"outcome": "fails_fast"})
            result = run_job(job, folder, watcher=watcher)
        file = result.run_dir / f"{name}.scenario.yaml"
        file.write_text(to_yaml(to_data(job.scenario)), encoding="utf-8")
        outcome: Outcome = "gives up" if needlessly else _outcome(row, result)
        verdict = Verdict.NOT_APPLICABLE if outcome == "n/a" else result.verdict
        reason = result.reason
        if _was_slow_to_start(result):
            outcome, verdict = "inconclusive", Verdict.INCONCLUSIVE
            reason = f"the fault came late or never ({reason}); give a scenario with a larger budget.seconds"
        return MatrixCell(
            target=target,
            row=row,
            outcome=outcome,
            verdict=verdict,
            reason=reason,
            seconds=result.seconds,
            scenario_file=file,
            run_dir=result.run_dir,
        )
    return MatrixCell(
        target=target, row=row, outcome="n/a", verdict=Verdict.NOT_APPLICABLE, reason=reason or ROWS[row].why_not
    )


def _was_slow_to_start(result: RunResult) -> bool:
    """The run's deadline passed, and most of it went by before the fault. So that says nothing of how it copes."""
    history = read_history(result.run_dir)
    late = history.last(ev.TimedOut)
    if late is None or late.phase != "run" or not history.scenario.faults.plan:
        return False
    return not any(fault.t < late.t * tolerances.SLOW_START_SHARE for fault in history.of(ev.Fault))


def _gave_up(job: Job, result: RunResult) -> bool:
    """A stack that was expected to recover, and raised instead, may still fail fast."""
    history = read_history(result.run_dir)
    hit = any(fault.at != "close" for fault in history.of(ev.Fault))
    died = bool(failure(history)) or not (finished(history) or history.of(ev.TimedOut))
    return job.scenario.expect.outcome == "recovers" and hit and died


def _survives_one_of_them(job: Job, folder: Path, watcher: Watcher) -> bool:
    """For a fault that hit every worker. A stack that restarts one worker has no excuse for failing fast on all."""
    [entry] = job.scenario.faults.plan
    if entry.worker is not None or job.scenario.workers == 1:
        return False
    one = changed(job, name=f"{job.scenario.name}-only-one", faults={"plan": [replace(entry, worker=2)]})
    return run_job(one, folder, watcher=watcher).verdict is Verdict.PASS


def _outcome(row: str, result: RunResult) -> Outcome:
    history = read_history(result.run_dir)
    if result.verdict is Verdict.PASS:
        return "passes" if not ROWS[row].must_cope else "recovers" if not failure(history) else "fails fast"
    if result.verdict is Verdict.INCONCLUSIVE:
        return "n/a" if history.scenario.expect.checks and history.target.algorithm == "none" else "inconclusive"
    if history.of(ev.TimedOut):
        return "hangs"
    if history.of(ev.Leaked):
        return "leaks"
    closed = history.last(ev.Closed)
    return "unclear error" if not finished(history) or (closed and closed.error) else "silent"
