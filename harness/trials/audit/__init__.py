"""Is its learning arithmetic right? Twins play a tape, and each differs from the base in one kind of datum."""

import shutil
from contextlib import closing
from pathlib import Path

import msgspec

from faulty_envs.journal import Journal
from faulty_envs.spec import FaultSpec
from harness.checks.audit.bootstraps_on_truncation import bootstraps_on_truncation
from harness.checks.audit.ends import leaks_across
from harness.history import events as ev
from harness.history.audit_events import EndsPlayed, EnvTaped, GraphUnreadable, Unmeasured
from harness.history.file_events import WriteStopped
from harness.history.model import History
from harness.history.run_dir import OUTPUT, TWINS
from harness.history.verdict import Verdict
from harness.runner.script import STARTED
from harness.runner.supervisor import Watcher
from harness.scenario.model import Job, Unsupported
from harness.trials.audit import gradients
from harness.trials.audit.bench import Bench
from harness.trials.audit.lab import Lab, open_lab
from harness.trials.audit.live import LIVE, LiveTrial
from harness.trials.audit.obstacles import why_it_stopped
from harness.trials.audit.recording import ENDS

_USUAL_LIMIT, _LONGEST_LIMIT = 200, 2000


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


def _measure(lab: Lab) -> list[ev.Event]:
    live, bench = LiveTrial(lab), Bench(lab)
    for stopped in bench.base.history.of(WriteStopped):
        return [stopped]
    if bench.base.ran_to_end and not bench.calls and bench.rows.end.any():
        # A script that counts episodes may run out of short ones before it begins to learn.
        length = _known_limit(bench) or _USUAL_LIMIT
        tape = {"time_limit": length}
        live, bench = LiveTrial(lab, "long-", tape), bench.sibling("long-", tape, **_enough_for(length))
    if bench.base.failed and live.twin.failed:  # the frozen twin alone may fail of its zero gradients
        if crash := live.crash_at_an_end():
            return [crash, Unmeasured(scope="all", reason=f"the script crashed at a {crash.end}")]
        return [why_it_stopped(live.twin, "all")]
    if not bench.calls and not bench.base.history.of(GraphUnreadable):
        return [why_it_stopped(bench.base, "all")]
    events = _frozen_events(lab, bench)
    crash = live.crash_at_an_end()
    return [*events, *live.weights(), *([crash] if crash else [])]


def _known_limit(bench: Bench) -> int | None:
    limit = max((taped.known_limit or 0 for taped in bench.base.history.of(EnvTaped)), default=0)
    return limit if 0 < limit <= _LONGEST_LIMIT else None


def _enough_for(length: int) -> dict[str, int]:
    """What a frozen twin must see, where truncated episodes are this long."""
    return {"rows": 3 * length + 200, "depth": 2 * length + 80, "samples": 10 * length + 700}


def _frozen_events(lab: Lab, bench: Bench) -> list[ev.Event]:
    """A script that knows its env's time limit may rightly take any earlier end for a termination."""
    events = gradients.measure(bench)
    if (limit := _known_limit(bench)) and _is_accused(lab, events):
        at_limit = bench.sibling("limit-", {"time_limit": limit}, **_enough_for(limit))
        # Short episodes make the clearer report, if the fault is there either way.
        if not _is_accused(lab, others := gradients.measure(at_limit)):
            return [*others, _ends_played(at_limit, limit)]
    return [*events, _ends_played(bench, None)]


def _is_accused(lab: Lab, events: list[ev.Event]) -> bool:
    """Of something that a truncation at an unexpected step could explain."""
    history = History(lab.job.scenario, events)
    if any(obstacle.reason == gradients.NO_RESET for obstacle in history.of(Unmeasured)):
        return True
    return leaks_across(history, "truncation") or bootstraps_on_truncation(history).verdict is Verdict.FAIL


def _ends_played(bench: Bench, limit: int | None) -> EndsPlayed:
    terminations, truncations = (len(bench.rows.last_steps(end)) for end in ENDS)
    return EndsPlayed(terminations=terminations, truncations=truncations, time_limit=limit)
