"""The scenario of each twin of a run with faults."""

from msgspec.structs import replace

from faulty_envs.kinds import KINDS
from faulty_envs.spec import FaultSpec, PlannedFault
from harness.history import twins
from harness.history.events import Healing
from harness.history.model import History
from harness.scenario.model import UNLIMITED, Expect, Job

# A twin that stands in for the start of a run goes this far past it: a factor, and then some steps or seconds.
_FURTHER, _MORE_STEPS, _MORE_SECONDS = 2, 1000, 3.0


def twin_job(job: Job, role: str, history: History) -> Job:
    scenario = job.scenario
    faults, budget = scenario.faults, scenario.budget
    expect = Expect(outcome=scenario.expect.outcome, eval_episodes=scenario.expect.eval_episodes)
    if role in (twins.SAME_WORKER, twins.OTHER_WORKER):
        faults = _alone(faults, _first_blow_at(history, role))
    elif role == twins.UNCORRUPTED or twins.kind_kept_by(role):
        kept = (entry for entry in faults.plan if not KINDS[entry.kind].spoil or entry.kind == twins.kind_kept_by(role))
        faults = replace(faults, plan=tuple(kept))
    else:
        faults, expect = FaultSpec(), replace(expect, outcome="recovers")
    if role == twins.PLAIN_START:
        steps = min(budget.env_steps or UNLIMITED, _FURTHER * history.env_steps + _MORE_STEPS)
        seconds = min(budget.seconds, _FURTHER * history.seconds + _MORE_SECONDS)
        budget = replace(budget, env_steps=steps, seconds=seconds)
    elif not scenario.is_script and history.of(Healing):  # a target that has learnt stops short of its budget
        budget = replace(budget, env_steps=min(budget.env_steps, history.env_steps))
    return replace(job, scenario=replace(scenario, faults=faults, budget=budget, expect=expect, twin=False))


def _first_blow_at(history: History, role: str) -> PlannedFault:
    fault = twins.first_blow(history)
    worker = fault.worker if role == twins.SAME_WORKER else twins.other_worker(history)
    during = None if fault.entry is None else history.scenario.faults.plan[fault.entry].during
    place = {"sub_env": fault.sub_env, "agent": fault.agent, "seconds": fault.seconds, "during": during}
    # A name stays the same at another moment. A count of steps or seconds, which may differ by worker, does not.
    n = (fault.n // 2 or 2) if role == twins.SAME_WORKER and fault.at == "step" else fault.n
    return PlannedFault(kind=fault.kind, at=fault.at, n=n, worker=worker, **place)  # type: ignore[arg-type]


def _alone(faults: FaultSpec, entry: PlannedFault) -> FaultSpec:
    """Start-up delays stay."""
    delays = {key: getattr(faults, key) for key in ("init_time_s", "init_time_s_min", "init_time_s_max", "seed")}
    return FaultSpec(plan=(entry,), **delays)
