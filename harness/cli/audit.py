"""audit."""

from typing import Annotated

import typer

from harness.cli.common import Allow, Json, Out, Reach, Verbose, run_trial


def audit(
    context: typer.Context,
    allow: Allow = None,
    env: Annotated[str | None, typer.Option(help="The env's id or module:Class. Default: any that it makes.")] = None,
    seed: Annotated[int | None, typer.Option(help="For the tape, and for whatever the script leaves unseeded.")] = None,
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
    """
    run_trial(context, "audit", out=out, as_json=as_json, allow=allow, reach=reach, verbose=verbose, env=env, seed=seed)
