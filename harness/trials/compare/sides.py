"""The two jobs that a comparison runs, and the files in which they differ."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from harness.runner.checkout import check_out, git
from harness.runner.script import home
from harness.scenario.model import Job, ScenarioError, Unsupported
from harness.trials.compare.edits import Edits, FilePair


class Sides(NamedTuple):
    old: Job
    new: Job
    edits: Edits


@contextmanager
def open_sides(job: Job) -> Iterator[Sides]:
    scenario = job.scenario
    with ExitStack() as stack:
        if scenario.against:
            try:
                old, new, pairs = _of_two_commits(job, scenario.against, stack)
            except ScenarioError as error:
                raise Unsupported("", "", str(error)) from None
        else:
            old = replace(job, scenario=replace(scenario, command=scenario.other_command or scenario.command))
            new, pairs = job, []
        shown = {pair.new for pair in pairs}
        pairs += [pair for pair in _scripts(old, new) if pair.new not in shown]
        yield Sides(old, new, Edits(pairs))


def _of_two_commits(job: Job, against: str, stack: ExitStack) -> tuple[Job, Job, list[FilePair]]:
    """The new side is the user's files as they are, unless the job names a commit."""
    earlier = stack.enter_context(check_out(against, home(job)))
    later = stack.enter_context(check_out(job.commit, home(job))) if job.commit else None
    for checkout in filter(None, (earlier, later)):
        checkout.add_untracked_data()
    # Plumbing, since `git diff` would refresh the user's index.
    compared = ["diff-tree", "-r", earlier.commit, later.commit] if later else ["diff-index", earlier.commit]
    names = git(earlier.tree, *compared, "--name-only", "-z", "--", "*.py").split("\0")
    if not later:
        names += git(earlier.tree, "ls-files", "-z", "--others", "--exclude-standard", "--", "*.py").split("\0")
    folder = later.folder if later else earlier.tree
    pairs = [FilePair(name, earlier.folder / name, folder / name) for name in names if name]
    return earlier.jobs_like([job])[0], later.jobs_like([job])[0] if later else job, pairs


def _scripts(old: Job, new: Job) -> list[FilePair]:
    """The Python files that the two commands name."""
    olds, news = ([word for word in job.scenario.command if word.endswith(".py")] for job in (old, new))
    return [
        FilePair(new_word, Path(home(old), old_word), Path(home(new), new_word))
        for old_word, new_word in zip(olds, news, strict=False)
    ]
