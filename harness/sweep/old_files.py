"""Keep a script's earlier output from every run of a sweep, and let its input through.

A scratch folder hides what it sees a run write. That misses a script that the step budget stops before it saves,
and under `scratch: false` each seed would resume from the last. So the sweep looks at what each run has read.
"""

import filecmp
import math
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from msgspec import Struct, field
from msgspec.structs import replace

from faulty_envs.probes.file_names import family, is_setting
from harness.history.events import Stepped
from harness.history.file_events import FileRead, FileWritten, is_relative
from harness.history.model import History
from harness.history.run_dir import read_history
from harness.history.verdict import Finding, inconclusive, passed
from harness.runner.checkout import Checkout
from harness.runner.script import home
from harness.scenario.model import Job
from harness.sweep.rehearsals import Rehearsals

_TOOLS_OWN = (".git", ".egg-info", ".dist-info")  # libraries look into these folders as they are imported


class OldFiles(Struct):
    """What is known of one scenario's, by their paths from its working folder. Both sides go without the same ones."""

    outputs: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    baseline_inputs: list[str] = field(default_factory=list)  # apart, since today's bug may make it need a checkpoint

    @property
    def hidden(self) -> tuple[str, ...]:
        return tuple(sorted({*self.outputs, *self.unknown}))

    def applied_to(self, job: Job) -> Job:
        return _without(job, self.hidden, [*self.inputs, *self.baseline_inputs]) if self.hidden else job

    def learn_from(self, job: Job, run: Path, scratch: Path) -> bool:
        """Rehearse without each file that the run read, and that is new to us. True if there is more to hide."""
        if not job.scenario.is_script or job.scenario.trial != "faults":
            return False
        history, hidden = read_history(run), self.hidden
        inputs = self.baseline_inputs if job.old_code else self.inputs
        known = {family(path) for path in (*inputs, *hidden)}
        new = list({family(path): path for path in _old_reads(job, history) if family(path) not in known}.values())
        if not new:
            return False

        def job_without(paths: Sequence[str]) -> Job:
            return _without(job, (*hidden, *paths), [*self.inputs, *self.baseline_inputs, *new])

        lists = {"input": inputs, "output": self.outputs, "unknown": self.unknown}
        for path, role in Rehearsals(job_without, history, scratch).roles(new).items():
            lists[role].append(path)
        if self.hidden != hidden:
            notice = f"starting its runs again, in scratch folders without {_some(self.hidden)}"
            print(f"{job.scenario.name}: {notice}", file=sys.stderr)
        return self.hidden != hidden

    def findings(self, job: Job, old_job: Job | None, checkout: Checkout | None) -> Iterator[Finding]:
        name = f"{job.scenario.name}: old files"
        if self.outputs:
            yield passed(f"every run went without {_some(self.outputs)}, which is earlier output").named(name)
        if self.unknown:
            changed = old_job is not None and not all(_same(job, old_job, path) for path in self.unknown)
            reason = (
                f"every run went without {_some(self.unknown)}{', which is not as the commit has it' * changed}: the "
                "script does without, and neither wrote it nor ended within budget.seconds. If it is input, name it "
                "by an absolute path or make the script require it; if it is output, move it away"
            )
            yield (inconclusive if changed else passed)(reason).named(f"{name}, of unknown use")
        if checkout and old_job and (lacking := [p for p in self.inputs if checkout.withholds(home(old_job) / p)]):
            reason = f"your side read {_some(lacking)}, which the baseline could not get; name it by an absolute path"
            yield inconclusive(reason).named(f"{job.scenario.name}: input")


def _old_reads(job: Job, history: History) -> Iterator[str]:
    """Files that the run read before it wrote them. In the user's own folder, a run beside it may just have."""
    first_written: dict[str, float] = {}
    for write in history.of(FileWritten):
        first_written.setdefault(family(write.path), write.t)
    first_step = min((step.t for step in history.of(Stepped)), default=math.inf)
    for read in history.of(FileRead):
        is_its_own = not read.old and first_written.get(family(read.path), read.t) < read.t
        is_written_back = is_setting(read.path) and first_written.get(family(read.path), math.inf) < first_step
        if is_its_own or is_written_back or not _may_be_output(read.path):
            continue
        # In its own folder, the script may have removed it since.
        if (read.old and not job.scenario.scratch) or (home(job) / read.path).is_file():
            yield read.path


def _may_be_output(path: str) -> bool:
    """Settings are input, but a JSON file that is named like one, such as `params.json`, may as well hold weights."""
    parts = PurePosixPath(path).parts
    if not is_relative(path) or any(part.endswith(_TOOLS_OWN) for part in parts):
        return False
    if parts[0] == os.pardir and parts[1].startswith("."):  # a library's cache, or further up than both sides share
        return False
    return not is_setting(path) or path.endswith(".json")


def _without(job: Job, hidden: Sequence[str], inputs: Sequence[str]) -> Job:
    """A scratch folder empties a folder of output, so it has to be told of the input that lies there too."""
    emptied = {PurePosixPath(path).parts[0] for path in hidden}
    at_risk = (path for path in inputs if PurePosixPath(path).parts[0] in emptied)
    kept = {member for path in at_risk for member in _family_of(home(job), path)}
    kept -= {member for path in hidden for member in _family_of(home(job), path)}
    scenario = replace(job.scenario, scratch=True)
    return replace(job, scenario=scenario, earlier_output=tuple(sorted(hidden)), inputs=tuple(sorted(kept)))


def _family_of(folder: Path, path: str) -> list[str]:
    """A run journals only the first of `shard_0.npy`, `shard_1.npy` and so on."""
    parent = PurePosixPath(path).parent
    beside = (str(parent / file.name) for file in (folder / parent).glob("*"))
    return [name for name in beside if family(name) == family(path)]


def _same(job: Job, old_job: Job, path: str) -> bool:
    files = home(job) / path, home(old_job) / path
    return all(map(os.path.isfile, files)) and (os.path.samefile(*files) or filecmp.cmp(*files, shallow=False))


def _some(paths: Sequence[str]) -> str:
    return paths[0] + (f" and {len(paths) - 1} more" if len(paths) > 1 else "")
