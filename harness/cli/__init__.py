"""The `rl-harness` command. Each command imports what it needs when it runs, so that all start quickly."""

import io
import sys

import typer

from harness.cli import compare, matrix, reduce, runs, start, sweep, trials
from harness.cli.common import BAD_INPUT
from harness.history.run_dir import RunDirError
from harness.report.text import printable
from harness.scenario.model import ScenarioError

_HELP = """Inject faults into a reinforcement-learning stack, and judge how it copes.

\b
Examples:
  rl-harness compare --against main -- python train.py
  rl-harness audit -- python train.py
  rl-harness run cartpole-crashing-appo
  rl-harness init -- python train.py
  rl-harness run crash.scenario.yaml -- python train.py
  rl-harness preempt -- python train.py
  rl-harness matrix --target sb3

Exit status: 0 pass, 1 fail, 2 bad input, 3 inconclusive.
"""

app = typer.Typer(
    help=_HELP, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)
for _command in (
    *(runs.run, runs.check, runs.report, reduce.replay, reduce.shrink, reduce.explore),
    *(compare.compare, compare.bisect),
    *(trials.audit, trials.preempt, matrix.matrix, sweep.sweep, start.init, start.schema),
):
    app.command()(_command)
app.command("list")(runs.list_scenarios)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace", line_buffering=True)
    words = sys.argv[1:]
    split = words.index("--") if "--" in words else len(words)
    try:
        app(words[:split], prog_name="rl-harness", obj=words[split + 1 :] or None)
    except (ScenarioError, RunDirError) as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        sys.exit(BAD_INPUT)
