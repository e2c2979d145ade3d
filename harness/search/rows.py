"""The rows of the matrix. Each turns a base scenario into the one that puts its question."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from faulty_envs.kinds import KINDS, PAIRS, FaultKind
from harness.scenario.loading import changed
from harness.scenario.model import Job
from harness.search.cases import with_faults

_CALL = {"init": 1, "reset": 2, "step": 20, "close": 1, "idle": 1}
# No episode of CartPole ends this soon. A vector env may put a last observation aside, corrupt or not.
_EARLY_STEP = 5
_SLOWEST_CHECK_SECONDS = 180


class MatrixRow(NamedTuple):
    #: The cell's scenario, and then any lesser one for a target that refuses it. With none, the row does not apply.
    jobs: Callable[[Job], list[Job]]
    #: The stack has to recover from a fault, or fail fast. Other rows pass or fail one check.
    must_cope: bool = True
    #: Keys that the row sets besides its plan. If a target refuses one, the row does not apply.
    optional_keys: tuple[str, ...] = ()
    why_not: str = "a script is not asked to evaluate, save or log"
    #: Of a row that is about one kind of fault.
    kind: FaultKind | None = None


def _with_plan(base: Job, *plan: dict[str, Any]) -> Job:
    return with_faults(base, base.scenario.name, plan)


def _one_fault(kind: str, site: str, base: Job) -> list[Job]:
    # Not worker 1, of which vector envs build a throwaway in the driver. A script may have no other.
    worker = 1 if base.scenario.is_script else min(2, base.scenario.workers)
    entry: dict[str, Any] = {"kind": kind, "at": site, "worker": worker, "n": _CALL[site]}
    if KINDS[kind].spoil and site == "step":
        entry["n"] = _EARLY_STEP
    return [_with_plan(base, entry | ({"seconds": 0.3} if KINDS[kind].passes else {}))]


def _all_workers_die(base: Job) -> list[Job]:
    return [_with_plan(base, {"kind": "kill", "at": "step", "n": _CALL["step"]})]


def _orphan(base: Job) -> list[Job]:
    return [] if base.scenario.target == "rllib" else _one_fault("orphan", "step", base)


def _learner_raises(base: Job) -> list[Job]:
    return [_with_plan(changed(base, expect={"outcome": "fails_fast"}), {"kind": "raise", "at": "learner", "n": 2})]


def _under_appo(jobs: Callable[[Job], list[Job]]) -> MatrixRow:
    """An asynchronous trainer has other ways to go wrong: its learner is a thread, and it waits for no worker."""
    return MatrixRow(
        lambda base: [] if base.scenario.is_script else jobs(changed(base, algorithm="appo")),
        optional_keys=("algorithm",),
        why_not="a script chooses its own algorithm",
    )


def _without_training(check: str, base: Job, **expect: int) -> list[Job]:
    budget = {"env_steps": 0, "seconds": max(base.scenario.budget.seconds, _SLOWEST_CHECK_SECONDS)}
    return [] if base.scenario.is_script else [changed(base, budget=budget, expect={"checks": [check], **expect})]


def _logs(base: Job) -> list[Job]:
    if base.scenario.is_script:
        return []
    job = changed(base, expect={"checks": ["logs_kept"]})
    return [changed(job, faults={"plan": [{"kind": "kill", "at": "idle", "worker": 0, "n": 2}]}), job]


def _tune_state(base: Job) -> list[Job]:
    if base.scenario.target != "rllib":
        return []
    return _without_training("saves_atomically", changed(base, options=base.scenario.options | {"saver": "tune"}))


ROWS = {
    **{f"{kind} at {site}": MatrixRow(partial(_one_fault, kind, site), kind=KINDS[kind]) for kind, site in PAIRS},
    "all workers die": MatrixRow(_all_workers_die),
    "all APPO workers die": _under_appo(_all_workers_die),
    "learner raises": MatrixRow(_learner_raises),
    "APPO learner raises": _under_appo(_learner_raises),
    "orphaned worker": MatrixRow(_orphan, must_cope=False, why_not="our private cluster ends the workers itself"),
    "reset budget": MatrixRow(partial(_without_training, "reset_budget", reset_budget=5), must_cope=False),
    "saves": MatrixRow(partial(_without_training, "saves_atomically"), must_cope=False),
    "held Tune state": MatrixRow(_tune_state, must_cope=False, why_not="only RLlib's runs are kept by Tune"),
    "logs": MatrixRow(_logs, must_cope=False),
    "new metrics": MatrixRow(partial(_without_training, "logs_kept"), must_cope=False),
}
