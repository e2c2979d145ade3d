"""Name run directories, and keep the default folder of them from growing for ever."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import msgspec
import psutil

from faulty_envs.journal import JOURNALS, OUTPUT
from harness.history.run_dir import MANIFEST, REPORT, TWINS, manifest
from harness.scenario.model import Job, ScenarioError
from harness.system.processes import alive

KEEP_PASSED, KEEP_OTHERS = 20, 100
#: A folder with one of these in it is an interpreter's, or holds our results.
NOT_THE_USERS = {"pyvenv.cfg", "conda-meta", "sweep.json", ".rl-harness"}
_INVENTORY = "inventory.json"
# A run's processes end a moment after their owner, and may write until then.
_LAST_WRITES_SECONDS = 5.0


class _Inventory(msgspec.Struct, kw_only=True):
    version: int = 1
    name: str
    passed: bool
    sizes: dict[str, int]
    owner: tuple[int, float] | None = None  # until the run is over: the id and start time of the process that makes it


def safe_name(name: str) -> str:
    """Valid on Windows, and safe to paste into a shell."""
    name = re.sub(r"[^A-Za-z0-9_-]+", "-", name).strip("-")[:60] or "run"
    return f"{name}_" if re.fullmatch(r"con|prn|aux|nul|(com|lpt)\d", name, re.IGNORECASE) else name


def new_folder(parent: Path, name: str) -> Path:
    """A folder that was not there before, even if other processes ask for the same name."""
    parent.mkdir(parents=True, exist_ok=True)
    # Past the highest number, so that a name in an old message never comes to mean a newer run.
    taken = [re.fullmatch(rf"{re.escape(name)}(?:\.(\d+))?", entry, re.IGNORECASE) for entry in os.listdir(parent)]
    for number in count(1 + max((int(match[1] or 1) for match in taken if match), default=0)):
        folder = parent / (name if number == 1 else f"{name}.{number}")
        with suppress(FileExistsError):
            folder.mkdir()
            break
    return folder.absolute()


def furnish(run: Path, job: Job) -> Path:
    (run / JOURNALS).mkdir(parents=True)
    (run / MANIFEST).write_bytes(manifest(job))
    return run


def new_twin(run: Path, role: str, job: Job) -> Path:
    """A twin's folder is a run directory of its own."""
    return furnish(run / TWINS / role, job)


def default_parent() -> Path:
    """`./runs`. If it is ours alone, it gets marks that keep Git and pytest out of it."""
    parent = Path("runs").absolute()
    with suppress(OSError):  # `new_folder` reports it
        parent.mkdir()
        (parent / ".rl-harness").touch()
        (parent / ".gitignore").write_text("*\n")
    return parent


@contextmanager
def workspace(out: Path | None, name: str) -> Iterator[Path]:
    """The folder of a command that makes many runs: `out`, or else a new one in `./runs`, pruned like a failed run."""
    try:
        folder = out.absolute() if out else new_folder(default_parent(), name)
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ScenarioError(f"{out or 'runs'}: cannot make a folder there: {error.strerror}") from None
    try:
        if out is None:
            mark_unfinished(folder)
        yield folder
    finally:
        if out is None:
            mark_disposable(folder, passed=False)
            prune(folder.parent)


def mark_unfinished(run: Path) -> None:
    """If this process is killed, a later `prune` lists the run's files in its place."""
    _write_inventory(run, passed=False, sizes={}, owner=(os.getpid(), psutil.Process().create_time()))


def mark_disposable(run: Path, passed: bool) -> None:
    """List what the run wrote, so that `prune` can tell if someone has added to it."""
    _write_inventory(run, passed, _sizes(_contents(run), run))


def prune(parent: Path) -> None:
    """Remove old runs, but none that was renamed, copied, edited or added to."""
    found: dict[bool, list[tuple[float, Path, _Inventory]]] = {True: [], False: []}
    for path in parent.glob(f"*/{_INVENTORY}"):
        with suppress(OSError, msgspec.DecodeError):
            inventory = msgspec.json.decode(path.read_bytes(), type=_Inventory)
            if inventory.name != path.parent.name or path.parent.is_symlink():
                continue
            if inventory.owner is None:
                found[inventory.passed].append((path.stat().st_mtime, path.parent, inventory))
            elif not _is_running(*inventory.owner):
                _mark_abandoned(path.parent)
    for passed, keep in ((True, KEEP_PASSED), (False, KEEP_OTHERS)):
        for _, run, inventory in sorted(found[passed], key=lambda entry: entry[0])[:-keep]:
            with suppress(OSError):  # another process may be pruning too
                if _sizes(_contents(run), run) == inventory.sizes:
                    shutil.rmtree(run)


def _is_running(pid: int, started: float) -> bool:
    try:
        owner = psutil.Process(pid)
        return alive(owner) and abs(owner.create_time() - started) < 2  # start times are rough
    except psutil.Error:
        return False


def _mark_abandoned(run: Path) -> None:
    """A file that came well after the run's last sign of life is someone's own. Left off the list, it keeps the run."""
    modified = {path: path.lstat().st_mtime for path in _contents(run)}
    signs = [when for path, when in modified.items() if path.parent.name == JOURNALS or path.name == OUTPUT]
    end = max([(run / _INVENTORY).stat().st_mtime, *signs]) + _LAST_WRITES_SECONDS
    _write_inventory(run, passed=False, sizes=_sizes([path for path, when in modified.items() if when <= end], run))


def _write_inventory(run: Path, passed: bool, sizes: dict[str, int], owner: tuple[int, float] | None = None) -> None:
    inventory = _Inventory(name=run.name, passed=passed, sizes=sizes, owner=owner)
    (run / _INVENTORY).write_bytes(msgspec.json.encode(inventory))


def _contents(run: Path) -> list[Path]:
    return [path for path in run.rglob("*") if path not in (run / _INVENTORY, run / REPORT)]


def _sizes(paths: list[Path], run: Path) -> dict[str, int]:
    return {ascii(path.relative_to(run).as_posix()): 0 if path.is_dir() else path.lstat().st_size for path in paths}
