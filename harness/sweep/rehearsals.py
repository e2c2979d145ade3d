"""Is an old file that a script read its input, or its earlier output? A *rehearsal* runs it without the file.

A script that cannot work without the file, or plays the same episodes, or ends without making it, takes it as input.
One that makes the file had resumed from its own output.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Literal

from msgspec.structs import replace

from faulty_envs.probes.file_names import family, is_setting
from faulty_envs.spec import FaultSpec
from harness.history import events as ev
from harness.history.file_events import FileWritten
from harness.history.model import History
from harness.history.run_dir import read_history
from harness.measures import tolerances
from harness.measures.endings import failure, finished
from harness.measures.interference import obstacle
from harness.runner.parallel import Abandoned
from harness.scenario.model import UNLIMITED, Expect, Job
from harness.sweep.from_run import fingerprint
from harness.trials.runs import run_job

#: `unknown`: the script does without the file, and neither ended nor made it within `budget.seconds`.
Role = Literal["input", "output", "unknown"]


class Rehearsals:
    def __init__(self, job_without: Callable[[Sequence[str]], Job], original: History, folder: Path) -> None:
        """`original` is the run that read the files, and `job_without` gives its job with some of them hidden."""
        self._job_without, self._original, self._folder = job_without, original, folder

    def roles(self, paths: Sequence[str], depth: int = 0) -> dict[str, Role]:
        """All at once. If the script misses one of them, folder by folder, and then file by file."""
        job = self._job_without(paths)
        without = self._run(replace(job, scenario=replace(job.scenario, twin=False)))
        if obstacle(without):  # it cannot run in a scratch folder, so the original is all that there is
            rewritten = _made(paths, self._original.of(FileWritten))
            return {path: "output" if path in rewritten else "input" for path in paths}
        if not self._misses_something(without):
            return self._roles_of_optional(paths, job, without)
        parts, depth = _split(paths, depth)
        if len(parts) == 1 or (depth > 1 and len(parts) > tolerances.FILES_THAT_MAKE_A_DATA_SET):
            return dict.fromkeys(paths, "input")
        return {path: role for part in parts for path, role in self.roles(part, depth).items()}

    def _misses_something(self, without: History) -> bool:
        does_no_work = not without.env_steps and self._original.env_steps > 0
        return does_no_work or (failure(without) is not None and failure(self._original) is None)

    def _roles_of_optional(self, paths: Sequence[str], job: Job, without: History) -> dict[str, Role]:
        outputs = _made(paths, without.of(FileWritten))
        episodes = fingerprint(without)
        has_no_effect = episodes is not None and episodes == fingerprint(self._original)
        is_settled = has_no_effect or (finished(without) and not without.of(ev.Stopped))
        if not is_settled and len(outputs) < len(paths) and not without.of(ev.TimedOut):
            outputs, is_settled = self._run_past_the_budget(job, paths)
        roles: dict[str, Role] = {path: "input" if is_settled or is_setting(path) else "unknown" for path in paths}
        return roles | dict.fromkeys(outputs, "output")

    def _run_past_the_budget(self, job: Job, paths: Sequence[str]) -> tuple[set[str], bool]:
        """Those of `paths` that the script makes, and whether it came to its own end."""
        scenario, outputs = job.scenario, set[str]()
        notice = f"running it past its step budget, for up to {scenario.budget.seconds:g} s, to see if it writes"
        print(f"{scenario.name}: {notice} {paths[0]}", file=sys.stderr)

        def stop_once_all_are_made(events: Sequence[ev.Event]) -> None:
            outputs.update(_made(paths, events))
            if len(outputs) == len(paths):
                raise Abandoned

        budget = replace(scenario.budget, env_steps=UNLIMITED)
        endless = replace(scenario, budget=budget, faults=FaultSpec(), expect=Expect(), twin=False)
        with suppress(Abandoned):
            run = run_job(replace(job, scenario=endless), self._folder, watcher=stop_once_all_are_made).run_dir
            history = read_history(run)
            return outputs, finished(history) and not obstacle(history)
        return outputs, False

    def _run(self, job: Job) -> History:
        return read_history(run_job(job, self._folder).run_dir)


def _made(paths: Sequence[str], events: Iterable[ev.Event]) -> set[str]:
    written = {_kind_of_file(event.path) for event in events if isinstance(event, FileWritten)}
    return {path for path in paths if _kind_of_file(path) in written}


def _kind_of_file(path: str) -> tuple[str, str]:
    """The folders in between are left out, since each run may name its own, as in `runs/brave-otter/model.pt`."""
    parts = PurePosixPath(family(path)).parts
    return parts[0], parts[-1]


def _split(paths: Sequence[str], depth: int) -> tuple[list[list[str]], int]:
    """By the first part of the path, from `depth` on, in which they differ; and the depth below that."""
    parts: dict[tuple[str, ...], list[str]] = {}
    while len(parts) < min(2, len(paths)):
        depth, parts = depth + 1, defaultdict(list)
        for path in paths:
            parts[PurePosixPath(path).parts[:depth]].append(path)
    return list(parts.values()), depth
