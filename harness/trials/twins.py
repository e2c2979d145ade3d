"""The scenario of each twin of a run with faults."""

from typing import Any

from msgspec.structs import replace

from faulty_envs.kinds import KINDS
from faulty_envs.spec import FaultSpec, PlannedFault
from harness.history import events as ev
from harness.history import twins
from harness.history.model import History
from harness.measures import tolerances
from harness.scenario.model import UNLIMITED, Budget, Expect, Job

_STAND_INS = {twins.HIGH: tolerances.EXTREME_NUMBER, twins.LOW: -tolerances.EXTREME_NUMBER}


def twin_job(job: Job, role: str, history: History) -> Job:
    scenario, faults = job.scenario, _faults(role, history)
    outcome = scenario.expect.outcome if faults.kinds else "recovers"
    expect = Expect(outcome=outcome, eval_episodes=scenario.expect.eval_episodes)
    changes = {"faults": faults, "budget": _budget(role, history), "expect": expect}
    return replace(job, scenario=replace(scenario, **changes, scratch=scenario.is_script, twin=False))


def _faults(role: str, history: History) -> FaultSpec:
    faults = history.scenario.faults
    general, kind = twins.without_kind(role)
    fired = twins.corruptions(history, kind)
    match general:
        case twins.REPEAT:
            return faults
        case twins.POOR_LUCK:
            return FaultSpec(poor_luck=True)
        case twins.SAME_WORKER | twins.OTHER_WORKER:
            return _alone(faults, _first_blow_at(history, role))
        case twins.UNCORRUPTED | twins.ONLY:
            return replace(faults, plan=tuple(e for e in faults.plan if not KINDS[e.kind].spoil or e.kind == kind))
        case twins.SHIFTED:
            return _alone(faults, _planned(fired[0], n=fired[0].n - 1 or 2))
        case twins.ONCE_MORE:
            return _alone(faults, *map(_planned, fired), _planned(fired[-1], n=_far_from(fired[-1], history)))
        case twins.HIGH | twins.LOW:
            return replace(_alone(faults, *map(_planned, fired)), stand_in=_STAND_INS[general])
    return FaultSpec()


def _budget(role: str, history: History) -> Budget:
    budget = history.scenario.budget
    general, kind = twins.without_kind(role)
    if general == twins.PLAIN_START:
        return _just_past(budget, history.env_steps, history.seconds, tolerances.TWIN_LENGTH_FACTOR)
    if not history.scenario.is_script:  # a target that has learnt stops short of its budget
        return replace(budget, env_steps=min(budget.env_steps, history.env_steps)) if history.of(ev.Healing) else budget
    if general == twins.SHIFTED:
        steps = history.returns.counted_until(twins.corruptions(history, kind)[0].t)
        return _just_past(budget, steps, budget.seconds, tolerances.TWIN_LENGTH_FACTOR)
    if general == twins.POOR_LUCK:
        return _just_past(budget, history.env_steps, history.seconds, tolerances.POOR_LUCK_LENGTH_FACTOR)
    return budget


def _just_past(budget: Budget, steps: int, seconds: float, factor: int) -> Budget:
    return replace(
        budget,
        env_steps=min(budget.env_steps or UNLIMITED, factor * steps + tolerances.TWIN_EXTRA_STEPS),
        seconds=min(budget.seconds, factor * seconds + tolerances.TWIN_EXTRA_SECONDS),
    )


def _first_blow_at(history: History, role: str) -> PlannedFault:
    fault = twins.first_blow(history)
    worker = fault.worker if role == twins.SAME_WORKER else twins.other_worker(history)
    during = None if fault.entry is None else history.scenario.faults.plan[fault.entry].during
    # A name stays the same at another moment. A count of steps or seconds, which may differ by worker, does not.
    n = (fault.n // 2 or 2) if role == twins.SAME_WORKER and fault.at == "step" else fault.n
    return _planned(fault, n=n, worker=worker, during=during)


def _far_from(fault: ev.Fault, history: History) -> int:
    """Another call of its env: halfway to the start or to the end, whichever is further, so in another batch."""
    if fault.at != "step":
        return fault.n + 1
    later_steps = history.returns.steps_of(fault.worker, after=fault.t)
    return fault.n // 2 if fault.n > max(later_steps, 1) else fault.n + max(later_steps // 2, 1)


def _planned(fault: ev.Fault, **changes: Any) -> PlannedFault:
    """The entry that makes it fire again, in its worker's first life."""
    same = {key: getattr(fault, key) for key in ("kind", "at", "n", "worker", "sub_env", "agent", "seconds")}
    return PlannedFault(**same | changes)


def _alone(faults: FaultSpec, *entries: PlannedFault) -> FaultSpec:
    """Start-up delays stay."""
    delays = {key: getattr(faults, key) for key in ("init_time_s", "init_time_s_min", "init_time_s_max", "seed")}
    return FaultSpec(plan=entries, **delays)
