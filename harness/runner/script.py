"""One run of an unchanged script. The probes reach it through `sitecustomize`."""

import json
import multiprocessing
import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

import faulty_envs
from faulty_envs.probes import ORDERS, TOP_VARIABLE
from harness.history import events as ev
from harness.history.run_dir import OUTPUT
from harness.runner.supervisor import Supervisor, Watcher
from harness.scenario.model import Job, Scenario, Unsupported
from harness.system.launch import Launch, environment

#: The probes to install, by module name, each with its settings.
Probes = Mapping[str, Mapping[str, Any]]

WORK = "work"
STARTED = ev.Started(script=True, witnesses=("probes",), first_worker=0)


def standard_probes(scenario: Scenario) -> dict[str, dict[str, Any]]:
    envs = {
        "env": scenario.plain_env,
        "faults": msgspec.to_builtins(scenario.seeded_faults),
        "step_budget": scenario.step_limit,
        "note_resets": scenario.expect.reset_budget is not None,
    }
    forced = {"start_method": {"method": scenario.start_method}} if scenario.start_method else {}
    return {"exceptions": {}, "envs": envs, "updates": {}, **forced}


def run_script(job: Job, run: Path, probes: Probes, *, cwd: Path | None = None, watcher: Watcher | None = None) -> None:
    launch = script_launch(job, run, probes, cwd=cwd)
    with Supervisor(job.scenario, run, watcher) as supervisor:
        supervisor.record(STARTED)
        supervisor.watch(launch)


def script_launch(
    job: Job, run: Path, probes: Probes, *, command: Sequence[str] | None = None, cwd: Path | None = None
) -> Launch:
    scenario = job.scenario
    if scenario.start_method not in (None, *multiprocessing.get_all_start_methods()):
        raise Unsupported(job.source, "start_method", f"this system has no {scenario.start_method}")
    if job.old_code:  # first, so that the others attach to what it finds
        probes = {"old_code": msgspec.to_builtins(job.old_code), **probes}
    (run / ORDERS).write_text(json.dumps(probes), encoding="utf-8")
    (run / WORK).mkdir(exist_ok=True)
    values = {"seed": str(scenario.seed), "work": str(run / WORK)}
    program, *arguments = (_filled(word, values) for word in command or scenario.command)
    if "\0" in "".join([program, *arguments]):
        raise Unsupported(job.source, "command", "cannot hold a null character")

    variables = environment(run) | {f"RL_HARNESS_{name.upper()}": value for name, value in values.items()}
    variables.pop(TOP_VARIABLE, None)
    site = str(Path(faulty_envs.__file__).parent / "probes" / "site")
    variables["PYTHONPATH"] = os.pathsep.join(filter(None, (site, variables.get("PYTHONPATH"))))
    folder = cwd or home(job)
    return Launch(str(run / OUTPUT), variables, (_find(job, program), *arguments), folder=str(folder))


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
