"""Cut a failed run to the fewest and earliest faults that still fail the same check."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from msgspec.structs import replace

from faulty_envs.spec import PlannedFault
from harness.history.events import Fault, Iteration
from harness.history.run_dir import read_history
from harness.history.verdict import Verdict
from harness.runner.parallel import Abandoned
from harness.scenario.files import to_yaml
from harness.scenario.loading import changed, to_data
from harness.scenario.model import Job, ScenarioError
from harness.search.interruptions import smaller_plans
from harness.search.replay import Fired, Recording, fired, with_plan
from harness.storage.atomic import atomic_write
from harness.trials.runs import run_job

FILE = "shrunk.scenario.yaml"
_CONFIRMATIONS = 3


class Shrunk(NamedTuple):
    file: Path
    check: str
    faults_before: int
    faults: int
    reproduced: tuple[int, int]
    flaky: bool
    out_of_time: bool


def shrink(run: Path, seconds: float, file: Path | None = None, reach: list[str] | None = None) -> Shrunk:
    """`seconds` bounds the search. The result is then run up to three more times, to count how often it fails."""
    recording = Recording(run, reach)
    if recording.result.verdict is not Verdict.FAIL or recording.check is None:
        raise ScenarioError(f"{run}: its verdict is {recording.result.verdict}, and only a failure can be shrunk")
    with TemporaryDirectory(prefix="shrink-", ignore_cleanup_errors=True) as scratch:
        search = _Search(recording, Path(scratch), time.monotonic() + seconds)
        with suppress(Abandoned):
            search.run()
        job = with_plan(search.job, search.plan)
        out_of_time, outcomes = time.monotonic() > search.deadline, list[bool]()
        while len(outcomes) < (1 if out_of_time else _CONFIRMATIONS):
            outcomes.append(recording.reproduced_by(run_job(job, Path(scratch))))
    file = file or run / FILE
    data = to_data(job.scenario) | {"name": f"{job.scenario.name.removesuffix('-shrunk')}-shrunk"}
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(file, "w") as out:
            out.write(f"# This failed the check {recording.check} in {sum(outcomes)} of {len(outcomes)} runs.\n")
            out.write(to_yaml(data))
    except OSError as error:
        raise ScenarioError(f"{file}: cannot be written: {error.strerror}") from None
    counts, flaky = (sum(outcomes), len(outcomes)), search.flaky or not all(outcomes)
    return Shrunk(file, recording.check, len(recording.faults), search.count, counts, flaky, out_of_time)


class _Search:
    """`job` and `faults` always hold the smallest failure seen so far."""

    def __init__(self, recording: Recording, scratch: Path, deadline: float) -> None:
        self._recording, self._scratch, self.deadline = recording, scratch, deadline
        self.job, self.faults, self.flaky = recording.job, recording.faults, False
        self._interruptions: list[PlannedFault] | None = None  # for `preempt`, once a plan has failed

    @property
    def plan(self) -> list[PlannedFault]:
        """With none, `preempt` picks its own points again."""
        if self.job.scenario.trial == "preempt":
            return self._interruptions or list(self.job.scenario.faults.plan)
        return [fault.entry for fault in self.faults]

    @property
    def count(self) -> int:
        return len(self.plan or (self._recording.faults if self.job.scenario.trial == "preempt" else []))

    def run(self) -> None:
        if self.job.scenario.trial == "preempt":
            for smaller in smaller_plans(self._recording, self._fails):
                self._interruptions = smaller
            return
        plan, short = [fault.entry for fault in self.faults], _shortened(self._recording)
        if not (short != self.job and self._fails(plan, short)) and not self._fails(plan):
            self.flaky = True  # from here on, each candidate gets several chances
            if not self._fails(plan):
                return
        while True:
            before = [fault.entry for fault in self.faults]
            self._drop_faults()
            self._bring_forward()
            if len(self.faults) == len(before):
                return

    def _drop_faults(self) -> None:
        size = len(self.faults)
        while size:
            start = 0
            while start < len(self.faults):
                if not self._fails(_without(self.faults, start, start + size)):
                    start += size
            size = min((size + 1) // 2, len(self.faults)) if size > 1 else 0

    def _bring_forward(self) -> None:
        for fault in [fault.entry for fault in self.faults]:
            passes, n = 0, 1  # the first call most often does it; if not, bisect
            while passes + 1 < fault.n and fault in (plan := [each.entry for each in self.faults]):
                plan[plan.index(fault)] = earlier = replace(fault, n=n)
                if self._fails(plan):
                    fault = earlier
                else:
                    passes = n
                n = (passes + fault.n) // 2

    def _fails(self, plan: list[PlannedFault], job: Job | None = None) -> bool:
        """If so, what fired in that run is the new smallest failure."""
        job = job or self.job
        for _ in range(_CONFIRMATIONS if self.flaky else 1):
            result = run_job(with_plan(job, plan), self._scratch, watcher=self._watch_clock)
            if self._recording.reproduced_by(result):
                self.job, self.faults = job, fired(read_history(result.run_dir))
                return True
        return False

    def _watch_clock(self, _: object) -> None:
        if time.monotonic() > self.deadline:
            raise Abandoned


def _without(faults: Sequence[Fired], start: int, stop: int) -> list[PlannedFault]:
    """A life that is no longer ended goes on, so the faults of later lives move up to it."""
    spared = [life for fault in faults[start:stop] for life in fault.ended]
    kept = [fault.entry for fault in (*faults[:start], *faults[stop:])]
    return [
        replace(entry, life=entry.life - sum(worker == entry.worker and life < entry.life for worker, life in spared))
        for entry in kept
    ]


def _shortened(recording: Recording) -> Job:
    """Without the training after the last fault, which a candidate that passes would have to sit through."""
    job, history = recording.job, recording.history
    if recording.check in ("learns", "stays_learnt") or history.target.script:
        return job
    scenario, faults = job.scenario, [fault for fault in history.of(Fault) if fault.at != "close"]
    last = max((fault.t for fault in faults), default=0.0)
    reached = [i.env_steps for i in history.of(Iteration) if i.t > last][:3]
    longest = max((fault.produced for fault in faults), default=0) * scenario.workers
    steps = min(scenario.budget.env_steps, reached[-1] if reached else history.env_steps + longest + 2000)
    expect = replace(scenario.expect, min_return=None)
    return changed(job, budget=replace(scenario.budget, env_steps=steps), expect=expect)
