"""A sweep as a table, a page and JUnit XML."""

from pathlib import Path

from harness.report import junit, summary
from harness.report.pages import write_page
from harness.report.run_page import write_run_page
from harness.sweep.estimates import Estimate, Summary
from harness.sweep.folder import SweepFolder
from harness.sweep.results import VERDICTS, SweepResult


def row(figures: Summary) -> summary.Row:
    def shown(estimate: Estimate | None, form: str) -> str:
        return estimate.format(form) if estimate else "-"

    outcomes, twins = figures.outcomes, figures.twin_outcomes
    return {
        "scenario": figures.scenario,
        "passed": f"{outcomes.get('passed', 0)} of {figures.runs}",
        "pass rate": shown(figures.pass_rate, ".1%"),
        "timed out": str(outcomes.get("timed_out", 0)),
        "missed return": str(outcomes.get("missed_return", 0)),
        "failed otherwise": str(outcomes.get("failed", 0)),
        "inconclusive": str(outcomes.get("inconclusive", 0)),
        "lost with a node": str(outcomes.get("lost", 0)),
        "steps to the return": shown(figures.steps, ",.0f"),
        "seconds": shown(figures.seconds, ".1f"),
        "recovery, seconds": shown(figures.recovery_seconds, ".3f"),
        "twins passed": f"{twins.get('passed', 0)} of {sum(twins.values())}",
        "steps over twin's": shown(figures.steps_cost, ".2f"),
        "seconds over twin's": shown(figures.seconds_cost, ".2f"),
    }


def write_sweep(folder: SweepFolder, result: SweepResult) -> Path:
    pages = {}
    for record in result.runs:
        if record.outcome != "passed" and (run := folder.run_of(record)):
            pages[record] = write_run_page(run)
    junit.write(folder.path, [junit.Case("sweep", f.name, f.verdict, f.reason) for f in result.findings])
    rows = list(map(row, result.scenarios))
    return write_page(folder.path, "sweep.html", result=result, rows=rows, pages=pages, verdicts=VERDICTS)
