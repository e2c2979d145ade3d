"""Do two sides compute the same? The trial runs whichever twins the checks' measures ask for."""

import shutil
from collections.abc import Iterable
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import msgspec

from faulty_envs.journal import Journal
from faulty_envs.spec import FaultSpec
from harness.history import events as ev
from harness.history.model import History
from harness.history.run_dir import OUTPUT, TWINS, read_history
from harness.measures import Measure, NoSubject, Unmeasurable
from harness.runner.script import STARTED
from harness.runner.supervisor import Watcher
from harness.scenario.model import Job, Unsupported
from harness.trials.compare.running import RunningTwins
from harness.trials.compare.sides import open_sides


def conduct(job: Job, run: Path, watcher: Watcher | None, measures: Iterable[Measure[object]]) -> History:
    _refuse_what_a_comparison_lacks(job)
    with ExitStack() as stack:
        journal = stack.enter_context(closing(Journal(run)))

        def record(event: ev.Event) -> None:
            journal.write(msgspec.to_builtins(event), ev.encode)

        record(ev.Launched())
        record(STARTED)
        sides = stack.enter_context(open_sides(job))
        record(sides.edits.found)
        running = History(job.scenario, [sides.edits.found])
        with closing(RunningTwins(sides, run, watcher)) as twins:
            running.twin_source = twins
            for measure in measures:
                with suppress(NoSubject, Unmeasurable):
                    measure(running)
        if (output := run / TWINS / "real-new" / OUTPUT).exists():
            shutil.copyfile(output, run / OUTPUT)
        record(ev.Ended())
    finished = read_history(run)
    finished.measured = running.measured
    return finished


def _refuse_what_a_comparison_lacks(job: Job) -> None:
    scenario = job.scenario
    if scenario.faults != FaultSpec():
        raise Unsupported(job.source, "faults", "a comparison injects none; use trial: faults")
    if not scenario.twin:
        raise Unsupported(job.source, "twin", "a comparison is made of twins; leave it out")
    if scenario.expect.min_return is not None:
        raise Unsupported(job.source, "expect.min_return", "a comparison is too short to learn; use trial: faults")
    for key in scenario.options:
        raise Unsupported(job.source, f"options.{key}", "a script has no options; put them in its command")
