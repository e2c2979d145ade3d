"""Is its learning arithmetic right? The trial runs whichever twins the checks' measures ask for."""

from collections.abc import Iterable
from pathlib import Path

from harness.history.model import History
from harness.measures import Measure
from harness.measures.audit.head_start import start_later_twins
from harness.measures.audit.live import LIVE
from harness.measures.audit.settings import measured_settings
from harness.runner.supervisor import Watcher
from harness.scenario.model import Job
from harness.trials.audit.running import RunningTwins
from harness.trials.twin_pool import refuse_what_twins_lack


def conduct(job: Job, run: Path, watcher: Watcher | None, measures: Iterable[Measure[object]]) -> History:
    refuse_what_twins_lack(job, "an audit")
    output_of = "tokens-base" if job.scenario.reward else LIVE
    return RunningTwins(job, run, watcher).conduct((start_later_twins, *measures, measured_settings), output_of)
