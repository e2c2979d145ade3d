"""sweep."""

import json
import sys
from contextlib import ExitStack
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from harness.cli.common import AlgorithmName, Jobs, Json, Reach, Scenarios, TargetName, cores, finish
from harness.report import summary, text
from harness.scenario.loading import changed, load, reaching
from harness.scenario.model import Job, ScenarioError

if TYPE_CHECKING:
    from harness.sweep.folder import SweepFolder, Unit
    from harness.sweep.records import Record
    from harness.sweep.results import SweepResult


def sweep(
    context: typer.Context,
    scenarios: Scenarios,
    seeds: Annotated[int, typer.Option(min=1, max=100_000, help="How many, for each scenario.")] = 10,
    seed: Annotated[int, typer.Option(min=0, help="The first.")] = 0,
    target: TargetName = None,
    algorithm: AlgorithmName = None,
    option: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="Set one of `options`.")] = None,
    twins: Annotated[bool, typer.Option(help="Also run each seed with no faults.")] = True,
    baseline: Annotated[Path | None, typer.Option(metavar="FILE", help="Fail on a regression against it.")] = None,
    against: Annotated[str | None, typer.Option(metavar="GIT_REF", help="Build the baseline from this commit.")] = None,
    save_baseline: Annotated[Path | None, typer.Option(metavar="FILE", help="Store this sweep as one.")] = None,
    alpha: Annotated[float, typer.Option(min=1e-9, max=0.5, help="The false-alarm rate, over all tests.")] = 0.05,
    times: Annotated[bool, typer.Option(help="Also compare seconds. Not for a baseline of another machine.")] = True,
    jobs: Jobs = None,
    reach: Reach = None,
    ray_address: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Ray cluster.")] = None,
    cpus: Annotated[int, typer.Option(min=1, help="What each run reserves on Ray.")] = 1,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The sweep's folder. Give it again to resume.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Run scenarios over many seeds, and fail if they learn or cope worse than a baseline.

    \b
    Examples:
      rl-harness sweep learn.scenario.yaml --seeds 5 --against main
      rl-harness sweep scenarios/ --seeds 30 --save-baseline baseline.json
      rl-harness sweep scenarios/ --seeds 30 --baseline baseline.json --out reports/sweep
      rl-harness sweep scenarios/ --seeds 100 --ray-address auto --cpus 2
    """
    from harness.report.sweep_page import write_sweep
    from harness.runner.checkout import check_out
    from harness.runner.folders import workspace
    from harness.sweep import records, results
    from harness.sweep.first_updates import compare_first
    from harness.sweep.folder import BASELINE, RESULTS, open_folder, units
    from harness.sweep.on_ray import run_on_ray
    from harness.sweep.sources import sources_of

    if baseline and against is not None:
        raise ScenarioError("--against: builds the baseline, so it cannot go with --baseline")
    if bad := [pair for pair in option or [] if "=" not in pair]:
        raise ScenarioError(f"--option: expected KEY=VALUE, got {bad[0]!r}")
    options = dict(pair.split("=", 1) for pair in option or [])

    def jobs_in(name: str) -> list[Job]:
        loaded = load(name, target=target, algorithm=algorithm, command=context.obj)
        return [reaching(changed(job, options=job.scenario.options | options), reach) for job in loaded]

    new_jobs = [job for name in scenarios for job in jobs_in(name)]
    before = records.read_records(baseline) if baseline else None
    execute: results.Executor = partial(results.run_locally, jobs=jobs or cores())
    if ray_address:
        execute = partial(run_on_ray, address=ray_address, cpus=cpus)
    with ExitStack() as stack:
        checkout = None if against is None else stack.enter_context(check_out(against))
        commit = checkout.commit if checkout else None
        old_jobs = checkout.jobs_like(new_jobs, jobs_in) if checkout else []
        work = units(new_jobs, old_jobs, range(seed, seed + seeds), twins)
        path = stack.enter_context(workspace(out, "sweep"))
        sources = sources_of(new_jobs, results=filter(None, (path, baseline, save_baseline)))
        folder = stack.enter_context(open_folder(path, sources, commit))
        print(f"{len(work)} runs; to resume after an interruption, use --out {text.short_path(path)}", file=sys.stderr)
        remarks = []
        for job, old_job in zip(new_jobs, old_jobs, strict=False):
            if commit and (finding := compare_first(job, old_job, commit, path)):
                print(text.one_line(f"{finding.name}: {finding.reason}"), file=sys.stderr)
                remarks.append(finding)
        old, done = results.complete(folder, work, execute, partial(_tell, folder))
        if checkout:
            before = old
            records.write_records(path / BASELINE, old)
        for file in filter(None, (path / RESULTS, save_baseline)):
            records.write_records(file, done)
        remarks += [
            finding
            for job, old_job in zip_longest(new_jobs, old_jobs)
            for finding in folder.old_files[job.scenario.name].findings(job, old_job, checkout)
        ]
        result = results.judge_sweep(
            done, before, alpha, times=times, against=commit, edited=folder.edited, remarks=remarks
        )
        page = write_sweep(folder, result, before or [])
    _show(result, page, as_json)
    finish([result.verdict])


def _show(result: "SweepResult", page: Path, as_json: bool) -> None:
    from harness.report.sweep_page import effect_row, row

    rows, effects = list(map(row, result.scenarios)), list(map(effect_row, result.effects))
    findings = [{"verdict": text.label(f.verdict), "subject": f.name, "reason": f.reason} for f in result.findings]
    summary.add_to_github(findings, "Sweep")
    summary.add_to_github(effects, "Sweep returns")
    summary.add_to_github(rows, "Sweep figures")
    if as_json:
        print(json.dumps({**msgspec.to_builtins(result), "sweep_dir": str(page.parent)}))
        return
    for each in rows:
        print(text.one_line(each.pop("scenario")))
        print(*(f"  {key:<22}{value}" for key, value in each.items() if value != "-"), sep="\n")
    for table in filter(None, (effects, findings)):
        print("", *summary.table(table), sep="\n")
    print(f"{text.label(result.verdict)}; report: {page.as_uri()}")


def _tell(folder: "SweepFolder", unit: "Unit", record: "Record") -> None:
    role = ", twin" if unit.twin else ", baseline" if unit.baseline else ""
    score = "" if record.final_return is None else f", return {record.final_return:,.5g}"
    outcome = record.outcome.replace("_", " ")
    lines = [f"{record.scenario}{role}, seed {record.seed}: {outcome} in {record.seconds:.1f} s{score}"]
    if record.outcome != "passed":
        lines.append(f"  {record.reason}")
        if run := folder.run_of(record):
            # The baseline's checkout is gone by the time that anyone could replay it.
            lines.append(f"  run: {text.short_path(run)}" if unit.baseline else f"  replay: {text.replay_line(run)}")
    print(*map(text.one_line, lines), sep="\n", file=sys.stderr)
