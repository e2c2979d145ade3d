"""Do two sides compute the same? The trial runs whichever twins the checks' measures ask for."""

from collections.abc import Iterable
from pathlib import Path

from harness.history.model import History
from harness.measures import Measure
from harness.runner.supervisor import Watcher
from harness.scenario.model import Job
from harness.trials.compare.running import RunningTwins
from harness.trials.compare.sides import open_sides
from harness.trials.twin_pool import refuse_what_twins_lack


def conduct(job: Job, run: Path, watcher: Watcher | None, measures: Iterable[Measure[object]]) -> History:
    refuse_what_twins_lack(job, "a comparison")
    with open_sides(job) as sides:
        return RunningTwins(job, sides, run, watcher).conduct(measures, "real-new", sides.edits.found)
