"""The one way to run an unchanged script. The probes reach it through `sitecustomize`.

run_script(job, run, lambda script: script.start(standard_probes(job.scenario)))
"""

import json
import multiprocessing
import os
import re
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

import faulty_envs
from faulty_envs.probes import ORDERS, TOP_VARIABLE
from faulty_envs.probes.listeners.guard.reach import Reach
from harness.history import events as ev
from harness.history.file_events import FileWritten, written_paths
from harness.history.run_dir import OUTPUT, read_history
from harness.runner.offline import TRACKERS, offline, out_of_reach
from harness.runner.scratch import Lessons, Scratch, in_scratch
from harness.runner.scratch.surroundings import WORK, Surroundings, users_own_folder
from harness.runner.supervisor import POLL_SECONDS, Supervisor, Watcher
from harness.runner.warm_script import warmed
from harness.scenario.model import Budget, Job, Scenario, Unsupported
from harness.system import kernel
from harness.system.launch import Launch, environment
from harness.system.listeners import own_addresses

#: The probes to install, by module name, each with its settings.
Probes = Mapping[str, Mapping[str, Any]]

STARTED = ev.Started(script=True, witnesses=("probes",), first_worker=0)
_NO_LESSONS = Lessons()


def run_script(
    job: Job,
    run: Path,
    attempt: Callable[["Script"], object],
    *,
    watcher: Watcher | None = None,
    lessons: Lessons = _NO_LESSONS,
    in_place: bool = False,
    budget: Budget | None = None,
) -> Lessons:
    """Call `attempt`, which starts the script as often as it likes, in one scratch folder and under one supervisor.

    If old output misleads the script, that attempt is thrown away and `attempt` is called again. `lessons` are what an
    earlier run showed about that, and the answer is the same for a later one. With `in_place`, the script runs in the
    user's own folder. `budget` replaces the scenario's for the supervisor.
    """

    def supervise(script: Script) -> None:
        with script.supervisor:
            script.supervisor.record(STARTED)
            attempt(script)

    def supervise_in(scratch: Scratch) -> None:
        supervise(Script(scratch.job, scratch.run, scratch.surroundings, scratch.watcher, budget, scratch))

    if in_place:
        supervise(Script(job, run, users_own_folder(home(job), run), watcher, budget))
        return lessons | Lessons(frozenset(written_paths(read_history(run).of(FileWritten))))
    return in_scratch(job, home(job), run, supervise_in, lessons, watcher)


class Script:
    """A script that is ready to start. `scratch` is None in the user's own folder."""

    def __init__(
        self,
        job: Job,
        run: Path,
        surroundings: Surroundings,
        watcher: Watcher | None,
        budget: Budget | None,
        scratch: Scratch | None = None,
    ) -> None:
        self.job, self.run, self.scratch = job, run, scratch
        self._surroundings, self._watcher_of_run = surroundings, watcher
        self._watcher_of_start: Watcher | None = None
        supervised = msgspec.structs.replace(job.scenario, budget=budget or job.scenario.budget)
        self.supervisor = Supervisor(supervised, run, self._see)

    def start(
        self,
        probes: Probes,
        command: Sequence[str] | None = None,
        *,
        watcher: Watcher | None = None,
        variables: Mapping[str, str] | None = None,
        warm: bool = False,
        warm_if_slow: bool = False,
        poll_seconds: float = POLL_SECONDS,
    ) -> int | None:
        """Run the job's command, or `command`, to its end. Its exit code, or None if the supervisor ended it.

        `variables` hold where the user has not set them. With `warm`, it starts in a fork that has imported its
        libraries already, where it can. With `warm_if_slow`, it does so only if they are Hugging Face's.
        """
        launch = _launch(self.job, self.run, probes, self._surroundings, command)
        launch = launch._replace(environment={**(variables or {}), **launch.environment})
        self._watcher_of_start = watcher
        # A library may read a variable as it is imported.
        scenario = self.job.scenario
        if (warm or warm_if_slow) and assignments(command or scenario.command)[0].keys() <= {"PYTHONPATH"}:
            sides = (assignments(words)[0] for words in (scenario.command, scenario.other_command) if words)
            fork = warmed(launch, [side["PYTHONPATH"] for side in sides if "PYTHONPATH" in side])
            launch = fork if warm or fork.lazy_imports else launch
        return self.supervisor.watch(launch, poll_seconds)

    def _see(self, events: Sequence[ev.Event]) -> None:
        for watcher in (self._watcher_of_run, self._watcher_of_start):
            if watcher:
                watcher(events)


def standard_probes(scenario: Scenario) -> dict[str, dict[str, Any]]:
    faults = {
        "faults": msgspec.to_builtins(scenario.seeded_faults),
        "step_budget": scenario.step_limit,
        "note_resets": scenario.expect.reset_budget is not None,
    }
    forced = {"start_method": {"method": scenario.start_method}} if scenario.start_method else {}
    injected = {"faults": faults} if scenario.trial == "faults" else {}
    chosen = {"env": scenario.plain_env, "reward": scenario.reward}
    return {"exceptions": {}, **injected, "chosen_envs": chosen, "updates": {}, **forced}


def _launch(job: Job, run: Path, probes: Probes, surroundings: Surroundings, command: Sequence[str] | None) -> Launch:
    scenario = job.scenario
    if scenario.start_method not in (None, *multiprocessing.get_all_start_methods()):
        raise Unsupported(job.source, "start_method", f"this system has no {scenario.start_method}")
    abilities = kernel.abilities()
    connections = {
        "reach": scenario.reach,
        "run": str(run),
        "addresses": own_addresses(),
        "keeper_listens": abilities.listening,
    }
    switched_off = out_of_reach(os.environ, Reach(connections))
    first = {
        "old_code": msgspec.to_builtins(job.old_code),  # the others attach to what it finds
        "guard.writes": surroundings.writes,  # the others must not hear of what it stops
        "guard.connections": connections,
        "guard.offline": switched_off,
        "file_journal": surroundings.files,
        "stand_ins": surroundings.stand_ins,
    }
    orders = {name: settings for name, settings in first.items() if settings} | dict(probes)
    (run / ORDERS).write_text(json.dumps(orders), encoding="utf-8")
    for name in (WORK, TRACKERS):
        (run / name).mkdir(exist_ok=True)
    values = {"seed": str(scenario.seed), "work": str(run / WORK)}
    words = [_filled(word, values) for word in command or scenario.command]
    if "\0" in "".join(words):
        raise Unsupported(job.source, "command", "cannot hold a null character")
    assigned, (program, *arguments) = assignments(words)

    variables = offline(environment(run) | assigned, switched_off, run) | (surroundings.variables or {})
    variables |= {f"RL_HARNESS_{name.upper()}": value for name, value in values.items()}
    variables.pop(TOP_VARIABLE, None)
    site = str(Path(faulty_envs.__file__).parent / "probes" / "site")
    variables["PYTHONPATH"] = os.pathsep.join(filter(None, (site, variables.get("PYTHONPATH"))))
    settings = {"connections": connections, "writes": surroundings.writes, "files": surroundings.files}
    return Launch(
        str(run / OUTPUT),
        variables,
        (_find(job, program), *arguments),
        folder=str(surroundings.folder),
        litter=surroundings.litter,
        guard={"landlock": abilities.landlock, **settings} if any(abilities) else None,
    )


def assignments(words: Sequence[str]) -> tuple[dict[str, str], Sequence[str]]:
    """The `NAME=value` words that a command starts with, as in a shell or after `env`, and the rest of it."""
    rest, assigned = words[1:] if words[0] == "env" else words, {}
    while len(rest) > 1 and (match := re.fullmatch(r"([A-Za-z_]\w*)=(.*)", rest[0], re.DOTALL)):
        assigned[match[1]], rest = match[2], rest[1:]
    return assigned, rest if assigned and not rest[0].startswith("-") else words


def home(job: Job) -> Path:
    """The script's own working folder: the caller's, unless the command names a file only beside the scenario."""
    cwd = Path(job.cwd if os.path.isdir(job.cwd) else os.getcwd())  # the run may have moved to another machine
    beside = (cwd / job.source).parent
    words = job.scenario.command
    return beside if any(os.path.isfile(beside / word) and not os.path.exists(cwd / word) for word in words) else cwd


def _filled(word: str, values: Mapping[str, str]) -> str:
    """Other braces, as in JSON or a template, stay as they are."""
    for name, value in values.items():
        word = word.replace(f"{{{name}}}", value)
    return word


def _find(job: Job, program: str) -> str:
    """With no environment activated, a bare `python` is the one that runs the harness, as under `.venv/bin/pytest`."""
    activated = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_DEFAULT_ENV", "base") != "base"
    if program in ("python", "python3") and not activated:
        return sys.executable
    path = os.path.join(home(job), program) if os.path.dirname(program) else program
    if found := shutil.which(path):
        return os.path.abspath(found)
    cause = "it is not executable" if os.path.exists(os.path.join(home(job), program)) else "no such file or program"
    raise Unsupported(job.source, "command", f"cannot run {program!r}: {cause}")
