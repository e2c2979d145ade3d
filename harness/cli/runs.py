"""run, check, report and list."""

import json
import sys
from typing import Annotated

import typer

from harness.cli.common import AlgorithmName, Json, Out, Reach, RunDir, Scenarios, TargetName, Verbose, finish, show
from harness.report import live, summary, text
from harness.scenario.loading import load, reaching, shipped
from harness.trials.result import differs_from_stored, judge


def run(
    context: typer.Context,
    scenarios: Scenarios,
    target: TargetName = None,
    algorithm: AlgorithmName = None,
    seed: Annotated[int | None, typer.Option(help="Instead of the scenario's seed.")] = None,
    reach: Reach = None,
    out: Out = None,
    as_json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Run scenarios and print their verdicts.

    \b
    Examples:
      rl-harness run cartpole-crashing-ppo --seed 3
      rl-harness run scenarios/ --target sb3 --json
      rl-harness run crash.scenario.yaml -- python train.py
    """
    from harness.trials.runs import run_job

    overrides = {"target": target, "algorithm": algorithm, "seed": seed, "command": context.obj}
    jobs = [reaching(job, reach) for source in scenarios for job in load(source, **overrides)]
    results = []
    for job in jobs:
        with live.progress(job.scenario.name) as watcher:
            results.append(result := run_job(job, out, watcher=watcher, warm=len(jobs) > 1))
        show(result, as_json, every_check=len(jobs) == 1, verbose=verbose)
    rows = [summary.row(result) for result in results]
    if len(rows) > 1 and not as_json:
        print("", *summary.table(rows), sep="\n")
    summary.add_to_github(rows)
    finish(result.verdict for result in results)


def check(run_dir: RunDir, as_json: Json = False, verbose: Verbose = False) -> None:
    """Judge a run again, from its directory alone.

    \b
    Example:
      rl-harness check runs/cartpole-crashing-appo-0
    """
    result = judge(run_dir)
    show(result, as_json, every_check=True, with_page=False, verbose=verbose)
    if difference := differs_from_stored(result):
        print(text.one_line(f"note: {difference}"), file=sys.stderr if as_json else sys.stdout)
    finish([result.verdict])


def report(run_dir: RunDir) -> None:
    """Write a run's HTML page into its directory.

    \b
    Example:
      rl-harness report runs/cartpole-crashing-appo-0
    """
    from harness.report.run_page import write_run_page

    print(write_run_page(run_dir))


def list_scenarios(
    scenarios: Annotated[list[str] | None, typer.Argument(metavar="[SCENARIO...]", help="Default: shipped.")] = None,
    as_json: Json = False,
) -> None:
    """List the shipped scenarios, or validate and list your own.

    \b
    Example:
      rl-harness list scenarios/
    """
    jobs = [job for source in scenarios or map(str, shipped().values()) for job in load(source)]
    entries = [(job.scenario, job.source) for job in jobs]
    if as_json:
        for each, file in entries:
            print(json.dumps({"name": each.name, "target": each.target, "tags": each.tags, "file": file}))
        return
    rows = [{"name": each.name, "target": each.target, "tags": " ".join(each.tags)} for each, _ in entries]
    print(*summary.table(rows), sep="\n")
