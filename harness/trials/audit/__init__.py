"""Is its learning arithmetic right? Twins play a tape, and each differs from the base in one kind of datum."""

import shutil
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from faulty_envs.journal import Journal
from faulty_envs.spec import FaultSpec
from harness.checks.audit.bootstraps_on_truncation import bootstraps_on_truncation
from harness.checks.audit.ends import leaks_across
from harness.history import events as ev
from harness.history.audit_events import EndsPlayed, EnvTaped, GraphUnreadable, NetworkMade, Unmeasured, WeightsWatched
from harness.history.file_events import WriteStopped
from harness.history.model import History
from harness.history.probe_events import ScriptBegan
from harness.history.run_dir import OUTPUT, TWINS
from harness.history.verdict import Verdict
from harness.runner.script import STARTED
from harness.runner.supervisor import Watcher
from harness.scenario.model import Job, Unsupported
from harness.trials.audit import gradients
from harness.trials.audit.bench import Bench, Obstacle
from harness.trials.audit.crashes import OUTPUT_KEPT, crash_at_an_end
from harness.trials.audit.lab import Lab, Twin, finished, open_lab
from harness.trials.audit.recording import ENDS

_LIVE = "live"
_LONGEST_LIMIT = 2000


def conduct(job: Job, run: Path, watcher: Watcher | None, warm: bool) -> None:
    _refuse_what_an_audit_lacks(job)
    with closing(Journal(run)) as journal:

        def record(*events: ev.Event) -> None:
            for event in events:
                journal.write(msgspec.to_builtins(event), msgspec.json.encode)

        record(ev.Launched(), STARTED)
        with open_lab(job, run, watcher) as lab:
            record(*_measure(lab))
        if (output := run / TWINS / _LIVE / OUTPUT).exists():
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
    seconds = lab.job.scenario.budget.seconds
    waits = {"seconds": seconds / 10, "target_seconds": seconds / 2}
    started = lab.start(_LIVE, {"live": waits})
    bench = Bench(lab)
    for stopped in bench.base.history.of(WriteStopped):
        return [stopped]
    # A crash in the frozen twin alone may come of its zero gradients.
    if bench.base.error and (crash := crash_at_an_end(lab, finished(started), waits)):
        return [crash, Obstacle("all", f"the script crashed at a {crash.end}").event]
    if not bench.calls and not bench.base.history.of(GraphUnreadable):
        return [_why_no_update(bench.base).event]
    return _frozen_events(lab, bench) + _live_events(lab, finished(started), waits)


def _frozen_events(lab: Lab, bench: Bench) -> list[ev.Event]:
    """A script that knows its env's time limit may rightly take any earlier end for a termination."""
    events = gradients.measure(bench)
    limit = max((taped.known_limit or 0 for taped in bench.base.history.of(EnvTaped)), default=0)
    if 0 < limit <= _LONGEST_LIMIT and _is_accused(lab, events):
        lengths = {"rows": 3 * limit + 200, "depth": 2 * limit + 80, "samples": 5 * limit + 700}
        at_limit = bench.sibling("limit-", {"time_limit": limit}, **lengths)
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


def _live_events(lab: Lab, live: Twin, waits: dict[str, Any]) -> list[ev.Event]:
    history = live.history
    crash = crash_at_an_end(lab, live, waits)
    events: list[ev.Event] = [crash] if crash else []
    if not (watched := history.last(WeightsWatched)):
        return [*events, replace(_why_no_update(live).event, scope="weights")]
    exited = history.last(ev.Exited)
    ran_to_end = bool(exited and not exited.code and not history.of(ev.Enough))
    return [*events, replace(watched, ran_to_end=ran_to_end)]


def _why_no_update(twin: Twin) -> Obstacle:
    history, played = twin.history, len(twin.recording.rows)
    exited, taped = history.last(ev.Exited), history.of(EnvTaped)
    output = history.output.tail(OUTPUT_KEPT)
    if twin.error or (exited and exited.code and not history.of(ev.Enough)):
        cause = twin.error or f"exit status {exited and exited.code}"
        return Obstacle("all", f"the script failed before its first update, with {cause}", output)
    if not history.of(ScriptBegan):
        return Obstacle("all", "the command started no Python that reads PYTHONPATH, so no probe could attach", output)
    if taped and not any(env.taped for env in taped):
        return Obstacle("all", "the env's agents take turns, and the tape plays only envs whose agents move at once")
    if late := history.last(ev.TimedOut):
        reason = (
            f"no update came in {late.seconds:g} s and {played:,} steps; raise budget.seconds, or start learning sooner"
        )
        return Obstacle("all", reason, output)
    if not played:
        return Obstacle(
            "all", "the script used no Gymnasium or PettingZoo env; name its env's class with --env", output
        )
    if not history.of(NetworkMade):
        return Obstacle("all", f"the learner is not torch: in {played:,} steps it made no network and took no gradient")
    ending = "the script ended" if exited and not history.of(ev.Enough) else "the script was stopped"
    return Obstacle("all", f"no update came: {ending} after {played:,} steps without taking a gradient")
