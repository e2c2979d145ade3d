"""Turn the faults that fired into an exact plan."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from faulty_envs.kinds import KINDS
from faulty_envs.spec import FaultSpec, PlannedFault
from harness.history.events import Fault
from harness.history.model import History
from harness.history.preempt_events import Interrupted
from harness.history.run_dir import REGISTRY, read_history, read_job
from harness.history.verdict import Verdict, decisive
from harness.measures.preempt.lives import ScriptLife, lives_of
from harness.measures.preempt.plans import plan_of
from harness.scenario.loading import changed, reaching
from harness.scenario.model import Job
from harness.trials.result import RunResult, judge


class Fired(NamedTuple):
    entry: PlannedFault
    ended: frozenset[tuple[int, int]]  # the lives, by worker and number, that were replaced because of it


class Recording:
    """A finished run, as something to repeat."""

    def __init__(self, run: Path, reach: Sequence[str] | None = None) -> None:
        self.history = read_history(run)
        self.result = judge(run, self.history)
        self.job = replace(reaching(read_job(run), reach), registry=str(run.absolute() / REGISTRY))
        self.faults = fired(self.history)
        finding = decisive(self.result.checks)
        self.check = finding.name if finding else None

    def exact_job(self) -> Job:
        """A run that lacked faults is repeated as it was: an exact plan of too few would turn it into a pass."""
        if not self.faults or self.job.scenario.trial != "faults" or self.result.verdict is Verdict.INCONCLUSIVE:
            return self.job
        return with_plan(self.job, [fault.entry for fault in self.faults])

    def reproduced_by(self, result: RunResult) -> bool:
        return result.verdict is self.result.verdict and (
            self.check is None or result.check(self.check).verdict is self.result.verdict
        )


def with_plan(job: Job, plan: Sequence[PlannedFault]) -> Job:
    """`job` with these faults alone. Start-up delays stay."""
    old = job.scenario.faults
    delays = {key: getattr(old, key) for key in ("init_time_s", "init_time_s_min", "init_time_s_max", "seed")}
    stall = old.stall_time_sec if any(KINDS[entry.kind].passes and entry.seconds is None for entry in plan) else None
    faults = {"plan": list(plan), "stall_time_sec": stall, **delays}
    expect = replace(job.scenario.expect, min_faults=None)
    return changed(job, faults=faults if plan else FaultSpec(**delays), expect=expect)


def _interruptions_of(life: ScriptLife) -> list[PlannedFault]:
    """The one that it started from, unless that was real and so belongs to an earlier life, and the one that hit it."""
    copied = [life.cut] if life.cut and life.cut.copied and not life.cut.control else []
    return plan_of([*copied, *(cut for cut in life.of(Interrupted) if not cut.copied)])


def fired(history: History) -> list[Fired]:
    faults = history.of(Fault)
    if history.scenario.trial == "preempt":  # its lives are no workers', and a journal's fault does not name its stage
        return [Fired(entry, frozenset()) for each in lives_of(history) for entry in _interruptions_of(each)]
    ended: dict[int, set[tuple[int, int]]] = {id(fault): set() for fault in faults}
    driver_kills = {history.driver_at(fault.t): fault for fault in faults if not fault.worker}
    for (worker, number), life in history.lives.items():
        if successor := history.lives.get((worker, number + 1)):
            own = life.faults[-1] if life.faults else None
            if cause := own if successor.previous else driver_kills.get(life.driver):
                ended[id(cause)].add((worker, number))
    found: dict[object, Fired] = {}
    for fault in faults:
        if fault.at not in fault.nature.env_sites and fault.entry is not None:  # one entry may hit several workers
            key, entry = fault.entry, history.scenario.faults.plan[fault.entry]
        else:
            place = {name: getattr(fault, name) for name in ("worker", "life", "sub_env", "agent", "seconds")}
            key, entry = id(fault), PlannedFault(kind=fault.kind, at=fault.at, n=fault.n, **place)
        found[key] = Fired(entry, frozenset(ended[id(fault)]) | (found[key].ended if key in found else frozenset()))
    return list(found.values())
