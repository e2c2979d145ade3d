"""An earlier commit in a temporary folder, and jobs moved into it. Nothing is written to the user's repository."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from harness.runner.ignored_files import IgnoredFiles
from harness.scenario.loading import changed
from harness.scenario.model import Job, OldCode, ScenarioError

_SUBMODULE = "160000 "
_GIT_SECONDS = 600


class Checkout(NamedTuple):
    commit: str
    tree: Path  # the user's
    folder: Path
    packages: dict[str, str]
    ignored: IgnoredFiles

    def jobs_like(self, jobs: Sequence[Job], load: Callable[[str], list[Job]] = lambda source: []) -> list[Job]:
        """`load` reads the commit's scenario file. What was too large to copy is linked, if all jobs are guarded."""
        old_jobs = [self._job_like(job, load) for job in jobs]
        if all(job.scenario.is_script and job.scenario.scratch for job in old_jobs):
            self.ignored.link_the_rest()
        for place, original in self.ignored.not_copied.items():
            if place.is_relative_to(self.folder):
                print(f"--against: {original} is too large to copy, so the baseline goes without", file=sys.stderr)
        return old_jobs

    def add_untracked_data(self) -> None:
        """Copies of what Git has not heard of, but for code. The user's side would find those files alone."""
        names = git(self.tree, "ls-files", "-z", "--others", "--exclude-standard", "--directory").split("\0")
        data = [name for name in names if name and not name.endswith(".py") and not (self.folder / name).exists()]
        self.ignored.copy(name for name in data if not any((self.tree / name).rglob("*.py")))

    def withholds(self, path: Path) -> bool:
        """Whether `path`, in or beside the checkout, is missing though it is no part of the change."""
        path = Path(os.path.normpath(path))
        is_outside = not path.is_relative_to(self.folder)
        return not path.exists() and (is_outside or any(map(path.is_relative_to, self.ignored.not_copied)))

    def _job_like(self, job: Job, load: Callable[[str], list[Job]]) -> Job:
        """`job` as the commit has it. A scenario that the commit lacks is run as it is now, on the commit's code."""
        source = self._moved(os.path.join(job.cwd, job.source))
        scenario = job.scenario
        if Path(source).is_relative_to(self.folder) and os.path.isfile(source):
            scenario = next((old.scenario for old in load(source) if old.scenario.name == scenario.name), scenario)
        if scenario.is_script and job.scenario.is_script:  # what a run may touch is for today's user to say
            scenario = replace(scenario, scratch=job.scenario.scratch, reach=job.scenario.reach)
        cwd = self._moved(job.cwd)
        Path(cwd).mkdir(parents=True, exist_ok=True)
        import_path = tuple(map(self._moved, job.import_path))
        old_code = OldCode(tree=str(self.tree), folder=str(self.folder), packages=self.packages)
        old = replace(job, scenario=scenario, source=source, cwd=cwd, import_path=import_path, old_code=old_code)
        commands = {"command": scenario.command, "resume_command": scenario.resume_command}
        return changed(old, **{key: self._command(words, job) for key, words in commands.items()})

    def _command(self, words: Sequence[str], job: Job) -> list[str]:
        return [self._word(word, job, is_program=index == 0) for index, word in enumerate(words)]

    def _moved(self, path: str) -> str:
        # The last part stays as it is: a virtual environment's `python` is a link, and must be called by that name.
        real = Path(os.path.realpath(path if os.path.isdir(path) else os.path.dirname(path)))
        real = real if os.path.isdir(path) else real / os.path.basename(path)
        return str(self.folder / real.relative_to(self.tree)) if real.is_relative_to(self.tree) else path

    def _word(self, word: str, job: Job, is_program: bool) -> str:
        flag, equals, path = word.rpartition("=")
        if os.path.isabs(path) and os.path.exists(self._moved(path)):
            return flag + equals + self._moved(path)
        ours = os.path.abspath(os.path.join(job.cwd, word))
        if is_program and os.path.dirname(word) and not os.path.exists(self._moved(ours)):
            return ours  # as .venv/bin/python, which no commit holds
        if os.path.isabs(path) and path.endswith(".py"):
            return flag + equals + self._moved(path)  # it is missing there, and today's must not stand in for it
        if os.path.isabs(path) and not os.path.exists(path):
            return flag + equals + self._moved(path)  # an output, which must not land in the user's tree
        return word


@contextmanager
def check_out(ref: str, within: Path = Path()) -> Iterator[Checkout]:
    """From the repository that holds the folder `within`."""
    tree = top_of(within)
    commit = commit_of(tree, ref)
    with tempfile.TemporaryDirectory(prefix="rl-harness-", ignore_cleanup_errors=True) as parent:
        folder = Path(parent, tree.name).resolve()
        _write_commit(tree, commit, folder)
        packages = dict(_packages(folder))
        names = git(tree, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        ignored = IgnoredFiles(tree, folder)
        ignored.copy(filter(None, names.split("\0")))
        yield Checkout(commit, tree, folder, packages, ignored)


def top_of(within: Path) -> Path:
    return Path(git(within, "rev-parse", "--show-toplevel")).resolve()


def commit_of(tree: Path, ref: str, option: str = "--against") -> str:
    try:
        return git(tree, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    except ScenarioError:
        hint = "a shallow clone, as in CI, must fetch it first"
        raise ScenarioError(f"{option}: {tree} has no commit {ref!r}; {hint}") from None


def _packages(folder: Path) -> Iterator[tuple[str, str]]:
    """The top-level packages and modules that installing the commit might copy, and where each is."""
    projects = {folder, *(file.parent for name in ("pyproject.toml", "setup.py") for file in folder.rglob(name))}
    for root in (project / name for project in sorted(projects) for name in ("", "src", "lib", "python")):
        for path in (*root.glob("*.py"), *(file.parent for file in root.glob("*/__init__.py"))):
            if not (root / "__init__.py").exists():
                yield path.stem, path.relative_to(folder).as_posix()


def _write_commit(repository: Path, commit: str, folder: Path) -> None:
    """Unlike a worktree, this leaves no trace; unlike an archive, it holds every file, and a script can ask Git."""
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "--quiet", f"--object-format={git(repository, 'rev-parse', '--show-object-format')}")
    objects = repository / git(repository, "rev-parse", "--git-path", "objects")
    (folder / ".git/objects/info/alternates").write_bytes(os.fsencode(objects.as_posix()) + b"\n")
    (folder / ".git/HEAD").write_bytes(f"{commit}\n".encode())
    # Read through the user's repository, whose settings know how to fetch large files and missing objects.
    index = folder / ".git/index"
    git(repository, "-c", "core.splitIndex=false", "read-tree", commit, index=index)
    git(repository, "checkout-index", "--all", f"--prefix={folder.as_posix()}/", index=index)
    for entry in git(repository, "ls-tree", "-r", "-z", commit).split("\0"):
        about, _, path = entry.partition("\t")
        if about.startswith(_SUBMODULE) and (repository / path / ".git").exists():
            _write_commit(repository / path, about.split()[2], folder / path)


def git(folder: Path, *words: str, index: Path | None = None) -> str:
    # Inside a Git hook, these point at the user's repository whatever the folder.
    aimed = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    environment = {name: value for name, value in os.environ.items() if name not in aimed}
    environment |= {"GIT_INDEX_FILE": str(index)} if index else {}
    try:
        done = subprocess.run(["git", *words], cwd=folder, env=environment, capture_output=True, timeout=_GIT_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ScenarioError(f"cannot run git: {error}") from None
    if done.returncode:
        raise ScenarioError(f"git failed in {folder.absolute()}: {os.fsdecode(done.stderr).strip()}")
    return os.fsdecode(done.stdout).rstrip("\r\n")
