"""Run a script where it cannot change the user's files, and where its earlier output cannot change the verdict.

What is output is learnt from the script. If it writes where the mirror shows old files, the attempt is thrown away,
and it starts again without them.
"""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from faulty_envs.journal import JOURNALS, OUTPUT
from faulty_envs.probes.file_names import is_module
from faulty_envs.probes.listeners.guard import ledger
from faulty_envs.probes.listeners.guard.fence import SHARED_MEMORY
from faulty_envs.probes.logs import is_text
from harness.history import events as ev
from harness.history.run_dir import JournalTail
from harness.runner.scratch import places
from harness.runner.scratch.lessons import Attempts, Lessons, Outdated
from harness.runner.scratch.mirror import Mirror
from harness.runner.scratch.surroundings import TEMP, Surroundings, surroundings_of
from harness.runner.supervisor import Watcher
from harness.scenario.model import Job, ScenarioError
from harness.system import kernel

__all__ = ["Lessons", "Scratch", "in_scratch"]

SCRATCH = "scratch"
_FROM_TEMP = "temporary"
_MOST_ATTEMPTS = 12


@dataclass(frozen=True)
class Scratch:
    """What one attempt runs with."""

    job: Job
    run: Path
    mirror: Mirror
    temp: Path  # the script's temporary folder
    surroundings: Surroundings
    watcher: Watcher


def in_scratch(
    job: Job, home: Path, run: Path, attempt: Callable[[Scratch], None], lessons: Lessons, watcher: Watcher | None
) -> Lessons:
    """Call `attempt` with a new stand-in for the folder `home`, until the script is not misled by old output."""
    run, real_home = run.resolve(), home.resolve()
    attempts = Attempts(lessons, list(_named_files(job, real_home)), run / OUTPUT, job.earlier_output)

    def watch(events: Sequence[ev.Event]) -> None:
        attempts.see(events)
        if watcher:
            watcher(events)

    before = _contents(run)
    for left in reversed(range(_MOST_ATTEMPTS)):
        others = [places.users_home(), *places.caches()]
        mirror = Mirror(real_home, run / SCRATCH, links=kernel.abilities().hold_links, others=others)
        attempts.begin(mirror, may_restart=left > 0)
        with ExitStack() as cleanup, suppress(Outdated):
            temp = cleanup.enter_context(places.private_temp())
            if attempts.lessons.is_sharing:
                cleanup.enter_context(_turn_at_shared_folders(places.lasting_folder(temp), watcher))
            cleanup.callback(_remove_from_shared_folders, run)
            cleanup.callback(_keep_logs, run, temp / TEMP)
            cleanup.callback(mirror.remove)
            try:
                mirror.build(attempts.outputs())
                surroundings = surroundings_of(mirror, run, temp, attempts.lessons.is_sharing)
            except OSError as error:
                raise ScenarioError(f"{job.source}: cannot mirror {real_home} in a scratch folder: {error}") from None
            attempt(Scratch(_in_mirror(job, mirror), run, mirror, temp / TEMP, surroundings, watch))
        if not attempts.asks_for_another(JournalTail(run).read()):
            break
        _remove(_contents(run) - before)
    return attempts.lessons


@contextmanager
def _turn_at_shared_folders(lock_folder: Path, watcher: Watcher | None) -> Iterator[None]:
    """Two runs that both write `/tmp/model.pt` would find each other's."""
    import filelock

    lock = filelock.FileLock(lock_folder / "shared-folders.lock")
    while not lock.is_locked:
        with suppress(filelock.Timeout):
            lock.acquire(timeout=0.2)
        if watcher and not lock.is_locked:
            watcher([])  # it may end the wait
    try:
        yield
    finally:
        lock.release()


def _keep_logs(run: Path, temp: Path) -> None:
    """Checks read what a script has logged, and its temporary files are about to go."""
    in_temp = [Path(folder, name) for folder, _, names in os.walk(temp) for name in names]
    written = [*in_temp, *map(Path, ledger.Ledger(str(run)).made())]
    for number, path in enumerate(filter(is_text, sorted(written))):
        with suppress(OSError):
            if path.stat().st_size and not path.is_relative_to(SHARED_MEMORY):
                (run / SCRATCH / _FROM_TEMP).mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, run / SCRATCH / _FROM_TEMP / f"{number}-{path.name}")


def _remove_from_shared_folders(run: Path) -> None:
    """A folder stays if another job has put something in it."""
    for path in reversed(ledger.Ledger(str(run)).made()):
        with suppress(OSError):
            os.rmdir(path) if os.path.isdir(path) and not os.path.islink(path) else os.unlink(path)
    shutil.rmtree(run / ledger.FOLDER, ignore_errors=True)


def _named_files(job: Job, real_home: Path) -> Iterator[Path]:
    """As in `train.py`, `--config=exp/a.json` and `sh -c "python train.py"`."""
    for word in (*job.scenario.command, *job.scenario.resume_command, *job.inputs):
        for part in {word, word.rpartition("=")[2], *word.split()}:
            is_elsewhere = os.path.isabs(part) and not Path(part).is_relative_to(real_home)
            if not is_elsewhere and os.path.isfile(real_home / part):
                yield Path(os.path.normpath(real_home / part))


def _in_mirror(job: Job, mirror: Mirror) -> Job:
    """A script that is named by its full path would write beside its original."""

    def moved(word: str) -> str:
        if not (os.path.isabs(word) and is_module(word)):
            return word
        real = Path(word).resolve()
        has_a_copy = real.is_relative_to(mirror.real_home) and mirror.copy_of(real).exists()
        return str(mirror.copy_of(real)) if has_a_copy else word

    command, resume_command = (
        tuple(map(moved, words)) for words in (job.scenario.command, job.scenario.resume_command)
    )
    scenario = msgspec.structs.replace(job.scenario, command=command, resume_command=resume_command)
    return msgspec.structs.replace(job, scenario=scenario)


def _contents(run: Path) -> set[Path]:
    return {*run.iterdir(), *(run / JOURNALS).iterdir()}


def _remove(paths: Iterable[Path]) -> None:
    for path in paths:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path, ignore_errors=True)
        else:
            with suppress(OSError):
                path.unlink()
