"""Try seeded fault plans for a given time, and group and shrink what fails."""

import shutil
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from random import Random
from typing import NamedTuple

from msgspec.structs import replace

from harness.history.events import Phase, TimedOut
from harness.history.run_dir import read_history
from harness.history.verdict import Verdict, decisive
from harness.measures.endings import failure
from harness.measures.said import Shape, shape
from harness.runner.parallel import side_by_side
from harness.runner.supervisor import Watcher
from harness.scenario.loading import changed
from harness.scenario.model import Job, Unsupported
from harness.search.cases import with_faults
from harness.search.plans import FRAGMENT, PlanSpace
from harness.search.shrink import Shrunk, shrink
from harness.trials.result import RunResult
from harness.trials.runs import run_job

_KEPT_IN_A_GROUP = 3


class Signature(NamedTuple):
    check: str
    timed_out_in: Phase | None
    error: Shape | None  # the target's, without its numbers


@dataclass
class Group:
    """Failures of one check, in runs that ended alike."""

    first: RunResult
    count: int = 0
    shrunk: Shrunk | None = None


@dataclass
class Exploration:
    base: Job
    folder: Path
    seed: int
    vary_trainer: bool  # no scenario was given, so the small trainer's settings are drawn too
    verdicts: Counter[Verdict] = field(default_factory=Counter)
    groups: dict[Signature, Group] = field(default_factory=dict)
    doubts: Counter[str] = field(default_factory=Counter)  # why runs were inconclusive, since those are not kept
    _refused: frozenset[str] = frozenset()

    @property
    def verdict(self) -> Verdict:
        """A plan that did not fire in full proves nothing, so at least one must have."""
        return Verdict.FAIL if self.groups else Verdict.PASS if self.verdicts[Verdict.PASS] else Verdict.INCONCLUSIVE

    def search(self, seconds: float, jobs: int, tell: Callable[[RunResult], None]) -> None:
        """No run starts after `seconds`. Only failed ones are kept, and few of each group."""
        for result in side_by_side(self._try, self._cases(time.monotonic() + seconds), jobs):
            if result is None:
                continue
            self.verdicts[result.verdict] += 1
            if result.verdict is Verdict.INCONCLUSIVE:
                self.doubts[result.reason] += 1
            if result.verdict is Verdict.FAIL:
                group = self.groups.setdefault(_signature(result), Group(result))
                group.count += 1
                if group.count <= _KEPT_IN_A_GROUP:
                    tell(result)
                    continue
            shutil.rmtree(result.run_dir, ignore_errors=True)

    def shrink(self, seconds: float) -> None:
        """`seconds` is for all the groups together."""
        for group in self.groups.values():
            group.shrunk = shrink(group.first.run_dir, seconds / len(self.groups))

    def _cases(self, deadline: float) -> Iterator[Job]:
        for number in count(1):
            yield self._case(number)
            if time.monotonic() > deadline:
                return

    def _case(self, number: int) -> Job:
        random, job = Random(f"{self.seed}/{number}"), self.base
        if self.vary_trainer:
            job = changed(
                job,
                algorithm=random.choice(["ppo", "appo"]),
                workers=random.randint(1, 4),
                envs_per_worker=random.choice([1, 1, 2]),
                num_agents=random.choice([1, 1, 2]),
                options=job.scenario.options | {"restart_failed_sub_environments": random.random() < 0.3, "epochs": 1},
            )
        scenario = job.scenario
        plan = PlanSpace(
            scenario.workers,
            scenario.envs_per_worker,
            scenario.num_agents,
            without=self._refused,
            rebuilds_envs=bool(scenario.options.get("restart_failed_sub_environments")),
            survives=scenario.expect.outcome == "recovers",
        ).draw(random)
        # Enough to reach every fault, however the workers share the steps.
        calls = Counter[int]()
        for entry in plan:
            calls[entry.get("worker", 0)] += entry["n"] * (scenario.envs_per_worker if entry["at"] == "step" else 30)
        iterations = max([4 + max(calls.values()) // FRAGMENT, *(3 + e["n"] for e in plan if e["at"] == "idle")])
        budget = replace(scenario.budget, env_steps=iterations * FRAGMENT * max(scenario.workers, 3))
        return with_faults(changed(job, budget=budget, seed=random.randrange(2**31)), f"plan-{number}", plan)

    def _try(self, job: Job, watcher: Watcher) -> RunResult | None:
        try:
            return run_job(job, self.folder, watcher=watcher)
        except Unsupported as error:
            entries, aims = range(len(job.scenario.faults.plan)), ("at", "worker", "during")
            refused = {aim for aim in aims for index in entries if error.key == f"faults.plan[{index}].{aim}"}
            if not refused:
                raise
            self._refused |= refused
            return None


def _signature(result: RunResult) -> Signature:
    finding, history = decisive(result.checks), read_history(result.run_dir)
    assert finding
    late, error = history.last(TimedOut), failure(history)
    return Signature(finding.name, late.phase if late else None, shape(error.summary) if error else None)
