"""Run a script briefly in a scratch folder, to learn which scenarios suit it."""

import math
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from faulty_envs.probes.file_names import may_be_checkpoint
from harness.history import events as ev
from harness.history.file_events import FileWritten
from harness.history.model import History
from harness.history.output import Output
from harness.history.probe_events import EnvSeen, Update
from harness.history.run_dir import read_history
from harness.measures import interference
from harness.measures.endings import failure
from harness.measures.faults.fired import why_no_env_was_seen
from harness.runner import folders
from harness.runner.script import home, run_script, standard_probes
from harness.scenario import seeding
from harness.scenario.loading import changed
from harness.scenario.model import Job
from harness.scenario.starter import FAULT_STEP, ScriptSeen

#: From the script's first work to the end of the look.
LOOK_SECONDS = 15.0
#: About how long a run of the learning scenario is to train, if the script would go on for longer.
_LEARNING_SECONDS = 60.0
_SHORT_STEPS, _STEPS_OF_EACH_ENV = 2000, 100
_LAST_WORDS = 4000


class NothingSeen(Exception):
    """The script did not get to work. The message says why."""


def look_at(job: Job) -> ScriptSeen:
    job, history = _run_with_a_seed(changed(job, command=seeding.with_seed_replaced(job.scenario.command)))
    if obstacle := _obstacle(history):
        raise NothingSeen(obstacle)
    seen, steps, ended = history.of(EnvSeen), history.env_steps, bool(history.of(ev.Exited))
    rows = {born.worker: 1 for born in history.of(ev.Born)} | {x.worker: x.rows for x in history.of(ev.Counted)}
    enough = max(_SHORT_STEPS, _STEPS_OF_EACH_ENV * sum(rows.values()))
    short_steps = None if ended and steps <= enough else min(enough, steps)
    fault_step = min(FAULT_STEP, max((history.returns.steps_of(worker, after=0) for worker in rows), default=0))
    return ScriptSeen(
        command=job.scenario.command,
        passes_seed=seeding.passes_seed(job.scenario.command, home(job)),
        envs=tuple(dict.fromkeys(env.name for env in seen)),
        agents=max((env.agents for env in seen), default=1),
        steps=steps,
        episodes=len(history.curve),
        updates=len(history.of(Update)),
        checkpoint=next((file.path for file in history.of(FileWritten) if may_be_checkpoint(file.path)), None),
        fault_step=fault_step,
        short_steps=short_steps,
        recovers=bool(fault_step) and _recovers(job, fault_step, short_steps),
        learning_steps=None if ended else _steps_to_learn_for(history),
        seconds=history.seconds + (0 if ended else _LEARNING_SECONDS),
    )


def _run_with_a_seed(job: Job) -> tuple[Job, History]:
    command, folder = job.scenario.command, home(job)
    if not seeding.passes_seed(command, folder) and (option := seeding.declared_option(command, folder)):
        seeded = changed(job, command=[*command, option, seeding.SEED])
        if not failure(history := _run(seeded)):
            return seeded, history
    return job, _run(job)


def _obstacle(history: History) -> str | None:
    if obstacle := interference.obstacle(history):
        return str(obstacle)
    if error := failure(history):
        return "; before that, ".join([error.summary, *map(str, interference.refusals(history)[:1])])
    if history.env_steps or history.of(Update):
        return None
    if history.of(ev.TimedOut):
        return f"it took no step in {history.seconds:.0f} s"
    return "it took no step" if history.of(ev.Born) else why_no_env_was_seen(history)


def _recovers(job: Job, fault_step: int, steps: int | None) -> bool:
    plan = [{"kind": "raise", "at": "step", "n": fault_step}]
    history = _run(changed(job, faults={"plan": plan}, budget={"env_steps": steps or job.scenario.budget.env_steps}))
    return not failure(history) and any(map(history.recovery, history.of(ev.Fault)))


def _steps_to_learn_for(history: History) -> int:
    """At the pace of the look's last third, since a warm-up is quicker than training. Rounded to two digits."""
    window = LOOK_SECONDS / 3
    pace = (history.env_steps - history.returns.counted_until(history.seconds - window)) / window
    steps = max(history.env_steps + pace * (_LEARNING_SECONDS - LOOK_SECONDS), 1)
    return round(round(steps), 1 - int(math.log10(steps)))


class _SeenEnough(Exception):
    """Ends a look."""


def _run(job: Job) -> History:
    end_at = math.inf

    def watch(events: Sequence[ev.Event]) -> None:
        nonlocal end_at
        for event in events:
            if isinstance(event, ev.Launched):  # the scratch folder may start it again
                end_at = math.inf
            elif isinstance(event, ev.Stepped | Update):
                end_at = min(end_at, time.monotonic() + LOOK_SECONDS)
        if time.monotonic() > end_at:
            raise _SeenEnough

    with tempfile.TemporaryDirectory(prefix="rl-harness-", ignore_cleanup_errors=True) as parent:
        run = folders.furnish(Path(parent, "look"), job)
        probes = standard_probes(job.scenario)
        with suppress(_SeenEnough):
            run_script(job, run, lambda script: script.start(probes, warm_if_slow=True), watcher=watch)
        history = read_history(run)
        history.output = Output(history.output.tail(_LAST_WORDS).encode())  # its file is about to go
        return history
