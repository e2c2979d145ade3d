"""One run as a self-contained HTML page."""

from pathlib import Path

from faulty_envs.stacks import STACKS
from harness.history.run_dir import read_history, read_text
from harness.history.verdict import decisive
from harness.report import text
from harness.report.credit_map import credit_map
from harness.report.gap_chart import gap_chart
from harness.report.lives_chart import LivesChart
from harness.report.pages import write_page
from harness.report.timeline import Timeline
from harness.scenario.files import to_yaml
from harness.scenario.loading import to_data
from harness.trials.result import collector_paused, judge

_OUTPUT_SHOWN = 20_000


@collector_paused()
def write_run_page(run: Path) -> Path:
    history = read_history(run)
    result = judge(run, history)
    return write_page(
        run,
        "run.html",
        result=result,
        figures=text.figures(result),
        checks=sorted(result.checks, key=lambda check: text.WORST_FIRST.index(check.verdict)),
        timeline=None if history.scenario.trial in ("audit", "compare") else Timeline(history, decisive(result.checks)),
        gaps=gap_chart(history) if history.scenario.trial == "compare" and result.closeness else None,
        credit=credit_map(history),
        lives=LivesChart(history) if history.scenario.trial == "preempt" else None,
        replay=text.replay_line(run),
        stacks=read_text(run / STACKS).strip(),
        output=history.output.tail(_OUTPUT_SHOWN).strip(),
        scenario=to_yaml(to_data(history.scenario)),
    )
