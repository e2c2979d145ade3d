"""What the commands share. `context.obj` is the command after `--`, or None."""

import json
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from harness.history.verdict import Verdict
from harness.report import text
from harness.trials.result import RunResult, as_data

BAD_INPUT = 2

Scenarios = Annotated[list[str], typer.Argument(metavar="SCENARIO...", help="A file, a folder or a shipped name.")]
RunDir = Annotated[Path, typer.Argument(metavar="RUN_DIR", help="A run's directory.")]
TargetName = Annotated[str | None, typer.Option("--target", help="Instead of the scenario's target.")]
AlgorithmName = Annotated[str | None, typer.Option("--algorithm", help="Instead of the scenario's algorithm.")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Where results go. Default: ./runs, which is pruned.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON lines, and nothing else.")]
Verbose = Annotated[
    bool, typer.Option("--verbose", "-v", help="Also print the checks that did not apply, and all evidence.")
]
Jobs = Annotated[int | None, typer.Option(min=1, max=1024, help="Runs at once. Default: one for each core.")]
Allow = Annotated[list[str] | None, typer.Option(metavar="CHECK", help="Report this check's failure, but accept it.")]
Reach = Annotated[
    list[str] | None, typer.Option(metavar="HOST[:PORT]", help="Let the script connect to this. Repeat it, or say all.")
]
Reward = Annotated[
    str | None,
    typer.Option(metavar="MODULE:FUNCTION", help="A language model's reward function. TRL's are found without it."),
]
BaseScenario = Annotated[
    str | None, typer.Argument(metavar="[SCENARIO]", help="Gives the env, workers, options and deadlines.")
]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def show(
    result: RunResult, as_json: bool, every_check: bool = False, *, with_page: bool = True, verbose: bool = False
) -> None:
    """A run that did not pass gets its page, and under --json is still explained, on standard error."""
    if with_page and result.verdict is not Verdict.PASS:
        from harness.report.run_page import write_run_page

        write_run_page(result.run_dir)
        if as_json:
            print(text.describe(result, verbose=verbose), file=sys.stderr)
    print(json.dumps(as_data(result)) if as_json else text.describe(result, every_check, verbose))


def finish(verdicts: Iterable[Verdict]) -> NoReturn:
    """Exit with the status of the worst verdict."""
    seen = set(verdicts)
    raise typer.Exit(1 if Verdict.FAIL in seen else 3 if Verdict.INCONCLUSIVE in seen else 0)
