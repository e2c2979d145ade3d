"""Short scenarios around one plan, for the matrix and for exploration."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from faulty_envs.kinds import KINDS
from harness.scenario.loading import Source, changed, load_one
from harness.scenario.model import SCRIPT_TARGET, UNLIMITED, Job
from harness.targets import NEVER_RESTART

_BUDGET = {"env_steps": 1500, "seconds": 40, "heal_seconds": 15, "fail_seconds": 5, "close_seconds": 5}
#: What makes each built-in target get to a fault, and notice a silent worker, within seconds.
_QUICK: dict[str, dict[str, Any]] = {
    "reference": {"options": {"worker_timeout_s": 1.0, "close_timeout_s": 0.5}},
    "gymnasium": {"budget": _BUDGET | {"env_steps": 500}},
    "sb3": {"options": {"fragment_length": 64, "epochs": 1}, "budget": _BUDGET | {"env_steps": 500, "seconds": 90}},
    "rllib": {
        "options": {
            "train_batch_size": 400,
            "epochs": 1,
            "worker_timeout_s": 5,
            "pause_s": 2,  # after a fault at idle: long enough for Ray to begin a restart unasked
            "config": {"env_runner_health_probe_timeout_s": 10},
        },
        "budget": {"env_steps": 1200, "seconds": 120, "heal_seconds": 40, "fail_seconds": 30, "close_seconds": 20},
    },
    SCRIPT_TARGET: {"budget": _BUDGET | {"env_steps": UNLIMITED, "seconds": 120, "fail_seconds": 15}},
}


def base_job(scenario: Source | None, target: str | None, command: Sequence[str] | None, **defaults: Any) -> Job:
    """The user's scenario, of which the faults and the return are left out, or else a quick one for the target."""
    if scenario is not None:
        job = load_one(scenario, target=target, command=command)
        return changed(job, faults={}, tags=(), expect={"outcome": job.scenario.expect.outcome})
    job = load_one({"budget": _BUDGET, **defaults}, target=target, command=command)
    name = job.scenario.target
    outcome = "fails_fast" if name in NEVER_RESTART else "recovers"
    return changed(job, name=name, expect={"outcome": outcome}, **_QUICK.get(name, {}))


def with_faults(base: Job, name: str, plan: Sequence[dict[str, Any]]) -> Job:
    """Even a stack that never restarts a worker must outlast a short stall, and finish before it closes."""
    harmless = all(KINDS[entry["kind"]].passes or entry["at"] == "close" or entry.get("worker") == 0 for entry in plan)
    expect = replace(base.scenario.expect, outcome="recovers") if harmless else base.scenario.expect
    return changed(base, name=name, faults={"plan": plan}, expect=expect)
