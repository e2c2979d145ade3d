"""audit and preempt."""

from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from harness.cli.common import Allow, Json, Out, Reach, Reward, Verbose, finish, show
from harness.report import live
from harness.scenario.loading import load_one, reaching
from harness.scenario.model import ScenarioError


def audit(
    context: typer.Context,
    allow: Allow = None,
    env: Annotated[str | None, typer.Option(help="The env's id or module:Class. Default: any that it makes.")] = None,
    seed: Annotated[int | None, typer.Option(help="For the tape, and for whatever the script leaves unseeded.")] = None,
    reward: Reward = None,
    reach: Reach = None,
    out: Out = None,
    as_json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Find the silent bugs in an unchanged script's learning.

    \b
    Examples:
      rl-harness audit -- python train.py
      rl-harness audit --allow bootstraps_on_truncation -- python ppo.py --num-envs 4
      rl-harness audit --reward grpo:score -- python grpo.py
    """
    keys: dict[str, Any] = {"env": env, "reward": reward, "seed": seed}
    run_trial(context, "audit", out=out, as_json=as_json, allow=allow, reach=reach, verbose=verbose, **keys)


def preempt(
    context: typer.Context,
    resume_command: Annotated[
        str | None, typer.Option(metavar="LINE", help="Starts it after a fault. Default: the command again.")
    ] = None,
    seconds: Annotated[
        float | None, typer.Option(help="For each life; a save must come in a quarter of it. Default: 120.")
    ] = None,
    signal: Annotated[
        str | None, typer.Option(metavar="NAME", help="The scheduler's warning: SIGTERM (default) or SIGUSR1.")
    ] = None,
    signal_to: Annotated[
        str | None, typer.Option(metavar="WHO", help="first (default): the job's first process. job: every process.")
    ] = None,
    twin: Annotated[bool, typer.Option(help="Start it again with variables put back, to see which matter.")] = True,
    allow: Allow = None,
    reward: Reward = None,
    reach: Reach = None,
    out: Out = None,
    as_json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Interrupt a script, start it again, and name what it has lost. Your own files are not touched.

    \b
    Examples:
      rl-harness preempt -- python train.py
      rl-harness preempt --resume-command "python train.py --resume" -- python train.py
    """
    budget = None if seconds is None else {"seconds": seconds}
    keys: dict[str, Any] = {"resume_command": resume_command, "budget": budget}
    keys |= {"signal": signal, "signal_to": signal_to, "twin": twin, "reward": reward}
    run_trial(context, "preempt", out=out, as_json=as_json, allow=allow, reach=reach, verbose=verbose, **keys)


def run_trial(
    context: typer.Context,
    trial: str,
    *,
    out: Path | None,
    as_json: bool,
    allow: list[str] | None,
    reach: list[str] | None,
    verbose: bool = False,
    expect: dict[str, object] | None = None,
    **keys: object,
) -> NoReturn:
    """Put one question to the command after `--`."""
    from harness.trials.runs import run_job

    if not context.obj:
        raise ScenarioError(f"{trial} needs a command after `--`, as in: rl-harness {trial} -- python train.py")
    given = {key: value for key, value in keys.items() if value is not None}
    expect = {"allow": allow or [], **(expect or {})}
    job = load_one({"name": trial, "trial": trial, "command": context.obj, "expect": expect, **given})
    with live.progress(trial) as watcher:
        result = run_job(reaching(job, reach), out, watcher=watcher)
    show(result, as_json, every_check=True, verbose=verbose)
    finish([result.verdict])
