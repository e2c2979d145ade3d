"""One scenario, from its file to its verdict."""

import json
import os
import shutil
import sys
from pathlib import Path

from faulty_envs.journal import JOURNALS
from harness import targets
from harness.history import run_dir
from harness.history.events import Refused
from harness.history.verdict import Verdict
from harness.registry import FolderStore, Registry, default_registry
from harness.runner import folders
from harness.runner.supervisor import Supervisor, Watcher
from harness.scenario.loading import Source, load_one
from harness.scenario.model import Job, ScenarioError
from harness.system.time_limit import within_limit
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
    scenario, passed = job.scenario, False
    folder = _create(job, out or folders.default_parent())
    try:
        seconds = within_limit(scenario.budget.seconds)
        Supervisor(scenario, folder, watcher).run(seconds, targets.slow_imports(scenario) if warm else [])
        history = run_dir.read_history(folder)
        if refused := history.last(Refused):
            shutil.rmtree(folder, ignore_errors=True)
            raise ScenarioError(f"{job.source}: {refused.error}")
        result = judge(folder, history)
        stored = json.dumps({"format": run_dir.FORMAT, **as_data(result)}, indent=2)
        (folder / run_dir.VERDICT).write_text(stored + "\n", encoding="utf-8")
        passed = result.verdict is Verdict.PASS
        return result
    finally:
        if out is None and folder.exists():
            folders.mark_disposable(folder, passed)
            folders.prune(folder.parent)


def _create(job: Job, parent: Path) -> Path:
    try:
        folder = folders.new_folder(parent, f"{folders.safe_name(job.scenario.name)}-{job.scenario.seed}")
        (folder / JOURNALS).mkdir()
        (folder / run_dir.MANIFEST).write_bytes(run_dir.manifest(job))
    except OSError as error:
        raise ScenarioError(f"{parent}: cannot make a run directory there: {error.strerror}") from None
    _share_registrations(job, FolderStore(folder / run_dir.REGISTRY))
    return folder


def _share_registrations(job: Job, store: FolderStore) -> None:
    """What the caller registered, with us or with Gymnasium, exists in no other process."""
    name = job.scenario.plain_env
    gymnasium = sys.modules.get("gymnasium")
    spec = gymnasium.registry.get(name) if gymnasium else None
    if spec and not str(spec.entry_point).startswith("gymnasium.") and job.scenario.target != "command":
        Registry(store).register_env(name, lambda config: __import__("gymnasium").make(spec, **config))
    if job.registry:
        Registry(FolderStore(job.registry)).copy_to(store)
    default_registry().copy_to(store)
