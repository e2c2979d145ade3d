"""replay, shrink and explore."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.common import BaseScenario, Jobs, Json, Out, Reach, RunDir, TargetName, Verbose, cores, finish, show
from harness.history.verdict import Verdict
from harness.report import live, text
from harness.scenario.loading import reaching

if TYPE_CHECKING:
    from harness.search.explore import Exploration
    from harness.search.shrink import Shrunk


def replay(
    run_dir: RunDir,
    times: Annotated[int, typer.Option(min=1, help="How often to run it.")] = 3,
    reach: Reach = None,
    out: Out = None,
    as_json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Run the faults that fired again, as an exact plan. The exit status is the worst verdict's.

    \b
    Example:
      rl-harness replay runs/cartpole-crashing-appo-0
    """
    from harness.search.replay import Recording
    from harness.trials.runs import run_job

    recording, results = Recording(run_dir, reach), []
    for _ in range(times):
        with live.progress(recording.job.scenario.name) as watcher:
            results.append(run_job(recording.exact_job(), out, watcher=watcher))
        show(results[-1], as_json, verbose=verbose)
    count = sum(map(recording.reproduced_by, results))
    what = " of ".join(filter(None, (recording.result.verdict.value, recording.check)))
    flaky = "; it is flaky" if 0 < count < times else ""
    print(f"reproduced {count} of {times} ({what}){flaky}", file=sys.stderr if as_json else sys.stdout)
    finish(result.verdict for result in results)


def shrink(
    run_dir: RunDir,
    seconds: Annotated[float, typer.Option(min=0, help="The time for the search.")] = 120,
    reach: Reach = None,
    out: Annotated[Path | None, typer.Option(metavar="PATH", help="A YAML file or a folder. Default: RUN_DIR.")] = None,
    as_json: Json = False,
) -> None:
    """Cut a failure to its fewest and earliest faults, and write it as a scenario. Exits 3 if it never came back.

    \b
    Example:
      rl-harness shrink runs/crash-0 --out tests/stale-weights.scenario.yaml
    """
    from harness.search import shrink as shrinking

    file = out / shrinking.FILE if out and out.suffix.lower() not in (".yaml", ".yml") else out
    shrunk = shrinking.shrink(run_dir, seconds, file, reach)
    print(text.one_line(_describe(shrunk)), file=sys.stderr if as_json else sys.stdout)
    if as_json:
        print(json.dumps(_data(shrunk)))
    finish([Verdict.PASS if shrunk.reproduced[0] else Verdict.INCONCLUSIVE])


def explore(
    context: typer.Context,
    scenario: BaseScenario = None,
    target: TargetName = None,
    seconds: Annotated[float, typer.Option(min=0, help="The time for the search.")] = 60,
    shrink_seconds: Annotated[float, typer.Option(min=0, help="The time for shrinking what failed.")] = 120,
    seed: Annotated[int, typer.Option(help="Names the sequence of plans.")] = 0,
    jobs: Jobs = None,
    reach: Reach = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Search fault plans for a failure, then group and shrink what failed.

    \b
    Examples:
      rl-harness explore --seconds 1200
      rl-harness explore mine.scenario.yaml --seconds 300 -- python train.py
    """
    from harness.runner.folders import workspace
    from harness.search.cases import base_job
    from harness.search.explore import Exploration

    base = reaching(base_job(scenario, target, context.obj, **({"workers": 1} if context.obj else {})), reach)
    with workspace(out, "explore") as folder:
        found = Exploration(base, folder, seed, vary_trainer=scenario is None and base.scenario.target == "reference")
        found.search(seconds, jobs or cores(), lambda result: print(text.describe(result), file=sys.stderr))
        found.shrink(shrink_seconds)
        _conclude(found, as_json)
    finish([found.verdict])


def _conclude(found: "Exploration", as_json: bool) -> None:
    from harness.report import junit, summary
    from harness.report.run_page import write_run_page

    passed, failed, unfired = (found.verdicts[v] for v in (Verdict.PASS, Verdict.FAIL, Verdict.INCONCLUSIVE))
    total = f"{found.verdicts.total()} plans: {passed} passed, {failed} failed, {unfired} inconclusive"
    if found.verdict is Verdict.INCONCLUSIVE and found.doubts:
        total += f"; most often, {found.doubts.most_common(1)[0][0]}"
        if as_json:
            print(text.one_line(total), file=sys.stderr)
    cases, groups, lines = [junit.Case("explore", "search", found.verdict, total)], [], []
    for group in found.groups.values():
        assert group.shrunk
        write_run_page(group.first.run_dir)
        cases.append(junit.Case("explore", group.first.scenario, Verdict.FAIL, group.first.reason))
        groups.append({"reason": group.first.reason, "count": group.count, **_data(group.shrunk)})
        lines += [f"{group.count} like {group.first.reason}", f"  {_describe(group.shrunk)}"]
    junit.write(found.folder, cases)
    summary.add_to_github([{"verdict": text.label(c.verdict), "reason": c.reason} for c in cases], "Exploration")
    if as_json:
        counts = {"passed": passed, "failed": failed, "inconclusive": unfired}
        print(json.dumps({"verdict": found.verdict.value, **counts, "groups": groups}))
    else:
        print(*map(text.one_line, lines), text.one_line(f"{text.label(found.verdict)} {total}"), sep="\n")


def _describe(shrunk: "Shrunk") -> str:
    count, times = shrunk.reproduced
    notes = ["the failure is flaky"] if shrunk.flaky else []
    notes += ["the time ran out, so it may shrink further"] if shrunk.out_of_time else []
    cut = f"{shrunk.faults} of {shrunk.faults_before} faults left; {shrunk.check} reproduced {count} of {times}"
    return f"{'; '.join([cut, *notes])}: {text.short_path(shrunk.file)}"


def _data(shrunk: "Shrunk") -> dict[str, object]:
    return {"scenario_file": str(shrunk.file.absolute()), "faults": shrunk.faults, "reproduced": shrunk.reproduced}
