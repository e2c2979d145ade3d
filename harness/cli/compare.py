"""compare and bisect."""

import json
import sys
from enum import Enum
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from harness.cli.common import Json, Out, Reach, Reward, Verbose, finish
from harness.cli.trials import run_trial
from harness.history.verdict import Verdict
from harness.report import text
from harness.scenario.loading import load_one, reaching
from harness.scenario.model import ScenarioError

if TYPE_CHECKING:
    from harness.search.bisect import Bisection
    from harness.trials.result import RunResult


class Expectation(str, Enum):
    SAME = "same"
    DIFFERENT = "different"


Updates = Annotated[
    int | None, typer.Option(min=1, max=10**6, metavar="N", help="How many to compare. Default: about 100.")
]
Seconds = Annotated[float | None, typer.Option(help="For each run of the script. Default: 120.")]
Env = Annotated[str | None, typer.Option(help="The env's id or module:Class. Default: any that it makes.")]
Seed = Annotated[int | None, typer.Option(help="For the tape, and for whatever the script leaves unseeded.")]


def compare(
    context: typer.Context,
    against: Annotated[str | None, typer.Option(metavar="GIT_REF", help="Compare your files with this commit.")] = None,
    other_command: Annotated[
        str | None, typer.Option(metavar="LINE", help="Compare with this command. It may start with NAME=value.")
    ] = None,
    each_option: Annotated[bool, typer.Option("--each-option", help="Name the settings that change nothing.")] = False,
    expect: Annotated[Expectation, typer.Option(help="What passes.")] = Expectation.SAME,
    updates: Updates = None,
    seconds: Seconds = None,
    allow: Annotated[list[str] | None, typer.Option(metavar="OPTION", help="Accept that it changes nothing.")] = None,
    env: Env = None,
    reward: Reward = None,
    seed: Seed = None,
    reach: Reach = None,
    out: Out = None,
    as_json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Tell whether two versions of a script compute the same, and where they first differ.

    With nothing to compare with, tell whether its seed makes a run repeat.

    \b
    Examples:
      rl-harness compare --against main -- python train.py
      rl-harness compare --other-command "python train.py --fused" -- python train.py
      rl-harness compare --each-option -- python train.py
      rl-harness compare -- python train.py --seed 1
    """
    if other_command is not None and not other_command.strip():
        raise ScenarioError("--other-command: is empty")
    run_trial(
        context,
        "compare",
        out=out,
        as_json=as_json,
        allow=allow,
        reach=reach,
        verbose=verbose,
        expect={"updates": expect.value},
        budget=_budget(updates, seconds),
        env=env,
        reward=reward,
        seed=seed,
        against=against,
        other_command=other_command,
        each_option=each_option,
    )


def bisect(
    context: typer.Context,
    good: Annotated[str, typer.Option(metavar="GIT_REF", help="A commit that computes what it should.")],
    bad: Annotated[str, typer.Option(metavar="GIT_REF", help="A later one that does not.")] = "HEAD",
    updates: Updates = None,
    seconds: Seconds = None,
    env: Env = None,
    reward: Reward = None,
    seed: Seed = None,
    reach: Reach = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Find the commit that changed what a script computes. Your repository is left as it is.

    \b
    Example:
      rl-harness bisect --good v1.2 -- python train.py
    """
    from harness.runner.folders import workspace
    from harness.search import bisect as search

    if not context.obj:
        raise ScenarioError(
            "bisect needs a command after `--`, as in: rl-harness bisect --good main -- python train.py"
        )
    scenario = {"trial": "compare", "command": context.obj, "budget": _budget(updates, seconds)}
    job = reaching(load_one(scenario, env=env, reward=reward, seed=seed), reach)
    with workspace(out, "bisect") as folder:
        found = search.bisect(job, good, bad, folder, _tell)
        if found.run_dir and found.verdict is not Verdict.PASS:
            from harness.report.run_page import write_run_page

            write_run_page(found.run_dir)
    print(json.dumps(msgspec.to_builtins(found, enc_hook=str)) if as_json else _described(found))
    finish([found.verdict])


def _budget(updates: int | None, seconds: float | None) -> dict[str, float]:
    return {key: value for key, value in {"updates": updates, "seconds": seconds}.items() if value is not None}


def _tell(commit: str, result: "RunResult") -> None:
    print(text.one_line(f"{commit[:12]}: {result.closeness or f'skipped: {result.reason}'}"), file=sys.stderr)


def _described(found: "Bisection") -> str:
    lines = [f"{found.commit} is the first commit that differs: {found.subject}"] if found.commit else []
    lines += [f"  {found.reason}" if found.commit else found.reason]
    lines += [f"  line:   {found.difference.line}"] if found.difference and found.difference.line else []
    lines += [f"  maybe:  {commit}" for commit in found.candidates]
    lines += [f"  more:   {text.command('check', text.short_path(found.run_dir))}"] if found.run_dir else []
    return "\n".join(map(text.one_line, lines))
