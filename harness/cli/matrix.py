"""matrix."""

import json
import sys
from typing import Annotated

import msgspec
import typer

from faulty_envs.convert import suggest
from harness.cli.common import BaseScenario, Jobs, Json, Out, Reach, cores, finish
from harness.history.verdict import Verdict
from harness.scenario.loading import reaching
from harness.scenario.model import ScenarioError


def matrix(
    context: typer.Context,
    scenario: BaseScenario = None,
    target: Annotated[list[str] | None, typer.Option(help="A column. Repeat it, or use commas.")] = None,
    only: Annotated[list[str] | None, typer.Option(metavar="WORDS", help="Rows that have these words.")] = None,
    jobs: Jobs = None,
    reach: Reach = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Try every kind of fault, and the reset budget, saves and logs, on some targets side by side.

    \b
    Examples:
      rl-harness matrix --target gymnasium --target sb3
      rl-harness matrix --target rllib --only "kill at idle" --only logs
      rl-harness matrix -- python train.py
    """
    from harness.report import summary, text
    from harness.report.matrix_page import grid, write_matrix
    from harness.runner.folders import workspace
    from harness.search.cases import base_job
    from harness.search.matrix import run_matrix
    from harness.search.rows import ROWS

    rows: set[str] = set()
    for words in only or [""]:
        if not (matching := {row for row in ROWS if set(words.lower().split()) <= set(row.lower().split())}):
            raise ScenarioError(f"--only: no row has {words!r}; {suggest(words, ROWS)}")
        rows |= matching
    names = dict.fromkeys(name.strip() for given in target or [] for name in given.split(","))
    columns_asked: list[str | None] = [*names] or [None]
    bases = [reaching(base_job(scenario, name, context.obj, workers=2), reach) for name in columns_asked]
    cells = []
    with workspace(out, "matrix") as folder:
        for cell in run_matrix(bases, rows, folder, jobs or cores()):
            cells.append(cell)
            if as_json:
                print(json.dumps(msgspec.to_builtins(cell, enc_hook=str)))
            else:
                print(text.one_line(f"{cell.target}: {cell.row}: {cell.outcome}"), file=sys.stderr)
        columns = [base.scenario.target for base in bases]
        cells.sort(key=lambda cell: (list(ROWS).index(cell.row), columns.index(cell.target)))
        page = write_matrix(folder, cells)
    summary.add_to_github(grid(cells), "Fault matrix")
    if not as_json:
        notes = [text.one_line(f"note: {cell.target}: {cell.row}: {cell.note}") for cell in cells if cell.note]
        doubts = dict.fromkeys(cell.reason for cell in cells if cell.verdict is Verdict.INCONCLUSIVE)
        notes += [text.one_line(f"inconclusive: {reason}") for reason in doubts]
        print(*summary.table(grid(cells)), *notes, f"report: {page.as_uri()}", sep="\n")
    judged = [cell.verdict for cell in cells if cell.verdict is not Verdict.NOT_APPLICABLE]
    finish(judged or [Verdict.INCONCLUSIVE])
