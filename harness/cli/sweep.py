"""sweep."""

import json
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from harness.cli.common import AlgorithmName, Jobs, Json, Scenarios, TargetName, cores, finish
from harness.report import summary, text
from harness.scenario.loading import changed, load
from harness.scenario.model import ScenarioError

if TYPE_CHECKING:
    from harness.sweep.folder import SweepFolder
    from harness.sweep.records import Record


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
    save_baseline: Annotated[Path | None, typer.Option(metavar="FILE", help="Store this sweep as one.")] = None,
    alpha: Annotated[float, typer.Option(min=1e-9, max=0.5, help="The false-alarm rate, over all tests.")] = 0.05,
    jobs: Jobs = None,
    ray_address: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Ray cluster.")] = None,
    cpus: Annotated[int, typer.Option(min=1, help="What each run reserves on Ray.")] = 1,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The sweep's folder. Give it again to resume.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Run scenarios over many seeds, each beside its fault-free twin, and compare with a baseline.

    \b
    Examples:
      rl-harness sweep scenarios/ --seeds 30 --save-baseline baseline.json
      rl-harness sweep scenarios/ --seeds 30 --baseline baseline.json --out reports/sweep
      rl-harness sweep scenarios/ --seeds 100 --ray-address auto --cpus 2
    """
    from harness.report.sweep_page import row, write_sweep
    from harness.runner.folders import workspace
    from harness.sweep import records, results
    from harness.sweep.folder import SweepFolder, units
    from harness.sweep.on_ray import run_on_ray

    if bad := [pair for pair in option or [] if "=" not in pair]:
        raise ScenarioError(f"--option: expected KEY=VALUE, got {bad[0]!r}")
    options = dict(pair.split("=", 1) for pair in option or [])
    loaded = [job for name in scenarios for job in load(name, target=target, algorithm=algorithm, command=context.obj)]
    work = units([changed(j, options=j.scenario.options | options) for j in loaded], range(seed, seed + seeds), twins)
    before = records.read_records(baseline) if baseline else None
    execute: results.Executor = partial(results.run_locally, jobs=jobs or cores())
    if ray_address:
        execute = partial(run_on_ray, address=ray_address, cpus=cpus)
    with workspace(out, "sweep") as path:
        print(f"{len(work)} runs; to resume after an interruption, use --out {text.short_path(path)}", file=sys.stderr)
        folder = SweepFolder(path)
        done = results.complete(folder, work, execute, partial(_tell, folder))
        for file in filter(None, (path / "results.json", save_baseline)):
            records.write_records(file, done)
        result = results.judge_sweep(done, before, alpha)
        page = write_sweep(folder, result)
    rows = list(map(row, result.scenarios))
    findings = [{"verdict": text.label(f.verdict), "subject": f.name, "reason": f.reason} for f in result.findings]
    summary.add_to_github(findings, "Sweep")
    summary.add_to_github(rows, "Sweep figures")
    if as_json:
        print(json.dumps({**msgspec.to_builtins(result), "sweep_dir": str(path)}))
    else:
        for each in rows:
            print(
                text.printable(each.pop("scenario")), *(f"  {key:<21}{value}" for key, value in each.items()), sep="\n"
            )
        print("", *summary.table(findings), f"{text.label(result.verdict)}; report: {page.as_uri()}", sep="\n")
    finish([result.verdict])


def _tell(folder: "SweepFolder", record: "Record") -> None:
    what = f"{record.scenario}{', twin' if record.twin else ''}, seed {record.seed}"
    lines = [f"{what}: {record.outcome.replace('_', ' ')} in {record.seconds:.1f} s"]
    if record.outcome != "passed":
        lines.append(f"  {record.reason}")
        if run := folder.run_of(record):
            lines.append(f"  replay: {text.command('replay', text.short_path(run))}")
    print(text.printable("\n".join(lines)), file=sys.stderr)
