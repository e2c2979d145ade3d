"""A sweep as a table, a page and JUnit XML."""

from collections.abc import Sequence
from pathlib import Path

from harness.report import junit, summary
from harness.report.curve_chart import CurveChart
from harness.report.pages import write_page
from harness.report.run_page import write_run_page
from harness.sweep.estimates import Summary
from harness.sweep.folder import SweepFolder
from harness.sweep.intervals import Estimate
from harness.sweep.records import Outcome, Record, distinct, judged
from harness.sweep.regressions import Effect
from harness.sweep.results import VERDICTS, SweepResult


def row(figures: Summary) -> summary.Row:
    def shown(estimate: Estimate | None, form: str) -> str:
        return estimate.format(form) if estimate else "-"

    def count(outcome: Outcome) -> str:
        return str(outcomes.get(outcome, "-"))

    outcomes, twins = figures.outcomes, figures.twin_outcomes
    return {
        "scenario": figures.scenario,
        "passed": f"{outcomes.get('passed', 0)} of {figures.runs}",
        "pass rate": shown(figures.pass_rate, ".1%"),
        "timed out": count("timed_out"),
        "missed return": count("missed_return"),
        "failed otherwise": count("failed"),
        "inconclusive": count("inconclusive"),
        "lost with a node": count("lost"),
        "final return": shown(figures.final_return, ",.5g"),
        "area under the curve": shown(figures.area_under_curve, ",.5g"),
        "steps to the return": shown(figures.steps, ",.0f"),
        "seconds": shown(figures.seconds, ".1f"),
        "recovery, seconds": shown(figures.recovery_seconds, ".3f"),
        "twins passed": f"{twins.get('passed', 0)} of {sum(twins.values())}" if twins else "-",
        "steps over twin's": shown(figures.steps_cost, ".2f"),
        "seconds over twin's": shown(figures.seconds_cost, ".2f"),
    }


def effect_row(effect: Effect) -> summary.Row:
    change, drop = effect.change, effect.detectable_drop
    interval = f"{effect.confidence:.0%}: {change.low:+,.4g} to {change.high:+,.4g}" if effect.confidence else None
    return {
        "scenario": effect.scenario,
        "measure": effect.measure,
        "baseline": f"{effect.baseline:,.5g}",
        "now": f"{effect.now:,.5g}",
        "typical change": f"{change.value:+,.4g} ({interval or 'too few seeds for an interval'})",
        "detectable drop": "none: too few seeds" if drop is None else f"{drop:,.4g}" if drop else "any, on every seed",
    }


def write_sweep(folder: SweepFolder, result: SweepResult, baseline: Sequence[Record]) -> Path:
    pages = {}
    for record in result.runs:
        if record.outcome != "passed" and (run := folder.run_of(record)):
            pages[record] = write_run_page(run)
    junit.write(folder.path, [junit.Case("sweep", f.name, f.verdict, f.reason) for f in result.findings])
    names = [figures.scenario for figures in result.scenarios]
    return write_page(
        folder.path,
        "sweep.html",
        result=result,
        rows=list(map(row, result.scenarios)),
        charts={name: chart for name in names if (chart := _chart(name, baseline, result.runs))},
        effects={name: [effect_row(each) for each in result.effects if each.scenario == name] for name in names},
        pages=pages,
        verdicts=VERDICTS,
    )


def _chart(scenario: str, baseline: Sequence[Record], now: Sequence[Record]) -> CurveChart | None:
    curves = {
        side: [record.curve for record in distinct(judged(records, scenario)) if record.curve]
        for side, records in (("baseline", baseline), ("now", now))
    }
    return CurveChart(curves) if any(curves.values()) else None
