"""Run a sweep's units, and judge them together."""

from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from pathlib import Path

from msgspec import Struct

from harness.history.verdict import Finding, Verdict, failed, inconclusive, overall, passed
from harness.runner.parallel import side_by_side
from harness.runner.supervisor import Watcher
from harness.sweep.estimates import Summary, summarize
from harness.sweep.folder import SweepFolder, Unit
from harness.sweep.records import Outcome, Record, all_identical, judged
from harness.sweep.regressions import Effect, compare, identical_runs
from harness.trials.runs import run_job

#: Runs units under a scratch folder, and gives each with its run directory, or with the reason that it was lost.
Executor = Callable[[list[Unit], Path], Generator[tuple[Unit, Path | str], None, None]]

VERDICTS: dict[Outcome, Verdict] = {
    "passed": Verdict.PASS,
    "timed_out": Verdict.FAIL,
    "missed_return": Verdict.FAIL,
    "failed": Verdict.FAIL,
    "inconclusive": Verdict.INCONCLUSIVE,
    "lost": Verdict.INCONCLUSIVE,
}


class SweepResult(Struct, frozen=True, kw_only=True):
    verdict: Verdict
    alpha: float | None  # the false-alarm rate, if there is a baseline
    against: str | None  # the commit that the baseline was built from
    findings: list[Finding]
    effects: list[Effect]
    scenarios: list[Summary]
    runs: list[Record]


def run_locally(units: list[Unit], scratch: Path, jobs: int) -> Generator[tuple[Unit, Path | str], None, None]:
    def run(unit: Unit, watcher: Watcher) -> tuple[Unit, Path]:
        return unit, run_job(unit.job, scratch, watcher=watcher).run_dir

    yield from side_by_side(run, units, jobs)


def complete(
    folder: SweepFolder, units: list[Unit], execute: Executor, tell: Callable[[Unit, Record], None]
) -> tuple[list[Record], list[Record]]:
    """Runs what the folder lacks. Returns one record for each unit: the baseline's, and the others."""
    records = None
    while records is None:
        records = _fill(folder, units, execute, tell)
    old = [records[unit.name] for unit in units if unit.baseline]
    return old, [records[unit.name] for unit in units if not unit.baseline]


def _fill(
    folder: SweepFolder, units: list[Unit], execute: Executor, tell: Callable[[Unit, Record], None]
) -> dict[str, Record] | None:
    """None if a run turns out to have read earlier output, so that it has to begin again."""
    records = {unit.name: record for unit in units if (record := folder.finished(unit))}
    if missing := [folder.prepared(unit) for unit in units if unit.name not in records]:
        with closing(execute(missing, folder.scratch)) as runs:
            for unit, run in runs:
                if isinstance(run, Path) and folder.finds_earlier_output(unit, run):
                    return None
                records[unit.name] = folder.accept(unit, run) if isinstance(run, Path) else _lost(unit, run)
                tell(unit, records[unit.name])
    return records


def _lost(unit: Unit, reason: str) -> Record:
    scenario = unit.job.scenario
    return Record(
        scenario=scenario.name, seed=scenario.seed, twin=unit.twin, outcome="lost", reason=reason, seconds=0.0
    )


def judge_sweep(
    records: list[Record],
    baseline: list[Record] | None,
    alpha: float,
    *,
    times: bool = True,
    against: str | None = None,
    edited: str | None = None,
    remarks: Iterable[Finding] = (),
) -> SweepResult:
    """With no baseline, every seed must pass. With one, only a regression fails, or `alpha` would not hold."""
    summaries = [summarize(name, records) for name in dict.fromkeys(record.scenario for record in records)]
    if baseline is None:
        findings, effects = list(map(_every_seed, summaries)), list[Effect]()
        repeated = (each for each in summaries if all_identical(judged(records, each.scenario)))
        findings += [identical_runs(each.scenario, each.runs) for each in repeated]
    else:
        findings, effects = compare(baseline, records, alpha, times, side_by_side=against is not None)
    findings += remarks
    if edited:
        reason = f"{edited} changed while the sweep ran, so its runs may be of different code"
        findings.append(inconclusive(reason).named("code"))
    return SweepResult(
        verdict=overall(findings),
        alpha=None if baseline is None else alpha,
        against=against,
        findings=findings,
        effects=effects,
        scenarios=summaries,
        runs=records,
    )


def _every_seed(summary: Summary) -> Finding:
    verdicts = {VERDICTS[outcome] for outcome in summary.outcomes}
    say = failed if Verdict.FAIL in verdicts else inconclusive if Verdict.INCONCLUSIVE in verdicts else passed
    counts = ", ".join(f"{count} {outcome.replace('_', ' ')}" for outcome, count in sorted(summary.outcomes.items()))
    return say(counts).named(summary.scenario)
