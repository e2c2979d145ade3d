"""preempt."""

from typing import Annotated

import typer

from harness.cli.common import Allow, Json, Out, Reach, Verbose, run_trial


def preempt(
    context: typer.Context,
    resume_command: Annotated[
        str | None, typer.Option(metavar="LINE", help="Starts it after a fault. Default: the command again.")
    ] = None,
    seconds: Annotated[
        float | None, typer.Option(help="For each life; a save must come in a quarter of it. Default: 120.")
    ] = None,
    allow: Allow = None,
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
    keys = {"resume_command": resume_command, "budget": None if seconds is None else {"seconds": seconds}}
    run_trial(context, "preempt", out=out, as_json=as_json, allow=allow, reach=reach, verbose=verbose, **keys)
