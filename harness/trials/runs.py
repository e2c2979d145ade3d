"""One scenario, from its file to its verdict."""

import json
import os
import shutil
import sys
from importlib import import_module
from pathlib import Path
from typing import cast

from faulty_envs.convert import suggest
from harness.checks import BY_TRIAL
from harness.checks.evidence import NEEDS
from harness.history import run_dir
from harness.history.model import History
from harness.history.seal import seal
from harness.history.verdict import Verdict
from harness.registry import FolderStore, Registry, default_registry
from harness.runner import folders
from harness.runner.supervisor import Watcher
from harness.scenario.loading import Source, load_one
from harness.scenario.model import Job, ScenarioError, Unsupported
from harness.trials.result import RunResult, as_data, judge


def run(
    scenario: Source, *, seed: int | None = None, target: str | None = None, out: str | os.PathLike[str] | None = None
) -> RunResult:
    """Run a scenario, given as a path, a shipped name or a mapping, in a new directory under `out` (`./runs`).

    A failed check is a result. Bad input raises `ScenarioError`.
    """
    return run_job(load_one(scenario, seed=seed, target=target), None if out is None else Path(out))


def run_job(job: Job, out: Path | None = None, *, watcher: Watcher | None = None, warm: bool = True) -> RunResult:
    """With `warm`, slow imports are kept for this process's next run. Without, they overlap the workers' start."""
    _check_names(job)
    if job.old_code and not os.path.isdir(job.old_code.folder):
        raise ScenarioError(f"{job.source}: was run in a temporary checkout, which is gone; check that commit out")
    passed = False
    folder = _create(job, out or folders.default_parent())
    try:
        if out is None:
            folders.mark_unfinished(folder)
        history = _conduct(job, folder, watcher, warm)
        seal(folder)
        result = judge(folder, history)
        stored = json.dumps({"format": run_dir.FORMAT, **as_data(result)}, indent=2)
        (folder / run_dir.VERDICT).write_text(stored + "\n", encoding="utf-8")
        passed = result.verdict is Verdict.PASS
        return result
    except Unsupported:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    finally:
        if out is None and folder.exists():
            folders.mark_disposable(folder, passed)
            folders.prune(folder.parent)


def _conduct(job: Job, folder: Path, watcher: Watcher | None, warm: bool) -> History | None:
    """The history, if the trial had to measure it in order to choose its runs."""
    trial = import_module(f"harness.trials.{job.scenario.trial}")  # only this one: the audit loads NumPy
    measures = [measure for check in BY_TRIAL[job.scenario.trial].values() for measure in NEEDS[check]]
    if job.scenario.trial in ("audit", "compare"):
        return cast(History, trial.conduct(job, folder, watcher, measures))
    if job.scenario.trial == "faults":
        trial.conduct(job, folder, watcher, warm, measures)
    else:
        trial.conduct(job, folder, watcher, warm)
    return None


def _check_names(job: Job) -> None:
    known = BY_TRIAL[job.scenario.trial]
    for key in ("checks",) if job.scenario.each_option else ("checks", "allow"):  # which then lists options
        for index, name in enumerate(getattr(job.scenario.expect, key)):
            if name not in known:
                raise Unsupported(
                    job.source, f"expect.{key}[{index}]", f"{name!r} is not a check; {suggest(name, known)}"
                )


def _create(job: Job, parent: Path) -> Path:
    try:
        folder = folders.new_folder(parent, f"{folders.safe_name(job.scenario.name)}-{job.scenario.seed}")
        folders.furnish(folder, job)
    except OSError as error:
        raise ScenarioError(f"{parent}: cannot make a run directory there: {error.strerror}") from None
    _share_registrations(job, FolderStore(folder / run_dir.REGISTRY))
    return folder


def _share_registrations(job: Job, store: FolderStore) -> None:
    """What the caller registered, with us or with Gymnasium, exists in no other process."""
    name = job.scenario.plain_env
    gymnasium = sys.modules.get("gymnasium")
    spec = gymnasium.registry.get(name) if gymnasium else None
    if spec and not str(spec.entry_point).startswith("gymnasium.") and not job.scenario.is_script:
        Registry(store).register_env(name, lambda config: __import__("gymnasium").make(spec, **config))
    if job.registry:
        Registry(FolderStore(job.registry)).copy_to(store)
    default_registry().copy_to(store)
