"""Is its learning arithmetic right? The trial runs whichever twins the checks' measures ask for."""

import shutil
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from faulty_envs.journal import Journal
from faulty_envs.spec import FaultSpec
from harness.history import events as ev
from harness.history.model import History
from harness.history.run_dir import OUTPUT, TWINS, read_history
from harness.measures import Measure, NoSubject, Unmeasurable
from harness.measures.audit.head_start import start_later_twins
from harness.measures.audit.live import LIVE
from harness.measures.audit.settings import measured_settings
from harness.runner.script import STARTED
from harness.runner.supervisor import Watcher
from harness.scenario.model import Job, Unsupported
from harness.trials.audit.running import RunningTwins


def conduct(job: Job, run: Path, watcher: Watcher | None, measures: Iterable[Measure[object]]) -> History:
    """The finished run's history. It remembers what was measured, so judging it does not measure again."""
    _refuse_what_an_audit_lacks(job)
    with closing(Journal(run)) as journal:

        def record(event: ev.Event) -> None:
            journal.write(msgspec.to_builtins(event), msgspec.json.encode)

        record(ev.Launched())
        record(STARTED)
        running = History(job.scenario, [])
        with closing(RunningTwins(job, run, watcher)) as twins:
            running.twin_source = twins
            for measure in (start_later_twins, *measures, measured_settings):
                with suppress(NoSubject, Unmeasurable):
                    measure(running)
            twins.keep_what_was_read()
        if (output := run / TWINS / LIVE / OUTPUT).exists():
            shutil.copyfile(output, run / OUTPUT)
        record(ev.Ended())
    finished = read_history(run)
    finished.measured = running.measured
    return finished


def _refuse_what_an_audit_lacks(job: Job) -> None:
    scenario = job.scenario
    if scenario.faults != FaultSpec():
        raise Unsupported(job.source, "faults", "an audit injects none; use trial: faults")
    if not scenario.twin:
        raise Unsupported(job.source, "twin", "an audit is made of twins; leave it out")
    if scenario.expect.min_return is not None:
        raise Unsupported(job.source, "expect.min_return", "nothing is learnt on an audit's tape; use trial: faults")
    for key in scenario.options:
        raise Unsupported(job.source, f"options.{key}", "a script has no options; put them in its command")
