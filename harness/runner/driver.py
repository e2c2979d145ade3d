"""The first process of a run: it builds the target, trains it and closes it, and journals each stage."""

import os
import sys
import traceback
from pathlib import Path

import msgspec

from faulty_envs import journal, stacks
from faulty_envs.convert import convert
from faulty_envs.errors import ConfigError
from faulty_envs.probes.listeners import old_code
from faulty_envs.spec import Seconds
from harness import targets
from harness.history import events as ev
from harness.history.run_dir import TARGET_FILES, read_job
from harness.registry import RegistryError, default_registry
from harness.runner.training import Training
from harness.scenario.model import Scenario
from harness.targets.base import Target
from harness.targets.misspellings import refuse_bad_calls


def main() -> None:
    run = journal.run_dir()
    assert run is not None
    stacks.dump_at_a_crash(run)
    journal.current()  # from here on, a hang leaves a stack
    job = read_job(run)
    # A run that has moved to another machine starts in its own directory.
    os.chdir(job.cwd if os.path.isdir(job.cwd) else run)
    sys.path[:0] = job.import_path
    if job.old_code:
        old_code.install(msgspec.to_builtins(job.old_code))
    try:
        target = _prepare(job.scenario, run)
    except ConfigError as error:
        ev.record(_refusal(error))
        return
    _drive(target, run)


def _prepare(scenario: Scenario, run: Path) -> Target:
    adapter = targets.find(scenario.target)
    algorithm = scenario.algorithm or adapter.algorithms[0]
    if algorithm not in adapter.algorithms:
        choices = " or ".join(f"--algorithm {name}" for name in adapter.algorithms)
        raise ConfigError(
            "algorithm", f"target {scenario.target} has no {algorithm}; use {choices}, or another --target"
        )
    _read_declarations(adapter)
    refuse_bad_calls(adapter)
    _check_plan(scenario, adapter, algorithm)
    try:
        default_registry().env(scenario.plain_env)
    except RegistryError as error:
        raise ConfigError("env", str(error)) from None
    options = msgspec.defstruct("Options", [("pause_s", Seconds, 0.0)], bases=(adapter.Options,), kw_only=True)
    target = adapter()
    target.scenario, target.algorithm, target.folder = scenario, algorithm, run / TARGET_FILES
    target.options = convert(scenario.options, options, "options")
    target.folder.mkdir(exist_ok=True)
    return target


def _read_declarations(adapter: type[Target]) -> None:
    try:
        adapter.witnesses = convert(adapter.witnesses, tuple[ev.Witness, ...], "witnesses")
        adapter.first_worker = convert(adapter.first_worker, int, "first_worker")
    except ConfigError as error:
        raise ConfigError("target", f"{adapter.__name__}.{error}") from None


def _check_plan(scenario: Scenario, adapter: type[Target], algorithm: str) -> None:
    for index, fault in enumerate(scenario.faults.plan):
        key = f"faults.plan[{index}]"
        if fault.worker == 0 and "resume" not in adapter.witnesses:
            raise ConfigError(f"{key}.worker", f"0 is the driver, and target {scenario.target} cannot resume")
        if fault.at == "learner" and algorithm == "none":
            raise ConfigError(f"{key}.at", "algorithm none has no learner")
        if fault.during and "moments" not in adapter.witnesses:
            raise ConfigError(f"{key}.during", f"target {scenario.target} does not show its syncs and saves")


def _drive(target: Target, run: Path) -> None:
    training = Training(target, run)
    ev.record(ev.Started(algorithm=target.algorithm, witnesses=target.witnesses, first_worker=target.first_worker))
    started = False
    try:
        target.start()
        started = True
        training.run()
    except BaseException as error:  # whatever a stack raises is evidence, SystemExit too
        if isinstance(error, ConfigError) and not started:
            ev.record(_refusal(error))
        else:
            ev.record(ev.Failed(error=_report(error)))
    ev.record(ev.Closing())
    try:
        target.close()
    except BaseException as error:
        ev.record(ev.Closed(error=_report(error)))
    else:
        ev.record(ev.Closed())


def _refusal(error: ConfigError) -> ev.Refused:
    return ev.Refused(error=str(error), key=error.key, cause=error.cause)


def _report(error: BaseException) -> str:
    text = "".join(traceback.format_exception(error)).encode(errors="backslashreplace").decode()
    print(text, file=sys.stderr)
    return text
