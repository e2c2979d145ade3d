"""Is its learning arithmetic right? Twins play a tape, and each differs from the base in one kind of datum."""

import shutil
from contextlib import closing
from pathlib import Path

import msgspec

from faulty_envs.journal import Journal
from faulty_envs.spec import FaultSpec
from harness.history import events as ev
from harness.history.audit_events import End, GraphUnreadable, Unmeasured
from harness.history.file_events import WriteStopped
from harness.history.run_dir import OUTPUT, TWINS
from harness.runner.script import STARTED
from harness.runner.supervisor import Watcher
from harness.scenario.model import Job, Unsupported
from harness.trials.audit import gradients, real_ends
from harness.trials.audit.bench import Bench
from harness.trials.audit.lab import Lab, open_lab
from harness.trials.audit.live import LIVE, LiveTrial
from harness.trials.audit.obstacles import why_it_stopped

_USUAL_LIMIT = 200


def conduct(job: Job, run: Path, watcher: Watcher | None, warm: bool) -> None:
    _refuse_what_an_audit_lacks(job)
    with closing(Journal(run)) as journal:

        def record(*events: ev.Event) -> None:
            for event in events:
                journal.write(msgspec.to_builtins(event), msgspec.json.encode)

        record(ev.Launched(), STARTED)
        with open_lab(job, run, watcher) as lab:
            record(*_measure(lab))
        if (output := run / TWINS / LIVE / OUTPUT).exists():
            shutil.copyfile(output, run / OUTPUT)
        record(ev.Ended())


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


def _measure(lab: Lab, never: End | None = None) -> list[ev.Event]:
    """`never` is an end that the real env cannot give, and that is left off the tape."""
    prefix, tape = (f"no-{never}-", real_ends.tape_without(never)) if never else ("", {})
    live, bench = LiveTrial(lab, prefix, tape), Bench(lab, prefix, tape)
    for stopped in bench.base.history.of(WriteStopped):
        return [stopped]
    if bench.base.ran_to_end and not bench.calls and bench.rows.end.any():
        # A script that counts episodes may run out of short ones before it begins to learn.
        length = real_ends.known_limit(bench) or _USUAL_LIMIT
        tape |= {"time_limit": length}
        live, bench = (
            LiveTrial(lab, f"{prefix}long-", tape),
            bench.sibling("long-", tape, **real_ends.enough_for(length)),
        )
    impossible = None if never else real_ends.impossible_end(bench.base.history)
    if bench.base.failed and live.twin.failed:  # the frozen twin alone may fail of its zero gradients
        if not (crash := live.crash_at_an_end()):
            return [why_it_stopped(live.twin, "all")]
        if crash.end == impossible:
            return _measure(lab, impossible)
        return [crash, Unmeasured(scope="all", reason=f"the script crashed at a {crash.end}")]
    if not bench.calls and not bench.base.history.of(GraphUnreadable):
        return [why_it_stopped(bench.base, "all")]
    measured, crash = gradients.measure(bench), live.crash_at_an_end()
    if impossible and (real_ends.faults_at(measured, impossible) or (crash and crash.end == impossible)):
        return _measure(lab, impossible)
    measured = real_ends.at_real_limits(measured, never)
    return [*measured.events, *live.weights(measured), *([crash] if crash else [])]
