"""Regression and fault-injection tests for reinforcement-learning stacks.

Names load on first use, so that a worker or a command imports only what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.conformance.log_check import check_logs as check_logs
    from harness.conformance.log_reader import read_logs as read_logs
    from harness.conformance.save_check import check_atomic_save as check_atomic_save
    from harness.conformance.stores import check_store as check_store
    from harness.history.verdict import Finding as Finding
    from harness.history.verdict import Verdict as Verdict
    from harness.registry import register_env as register_env
    from harness.registry import register_policy as register_policy
    from harness.scenario.model import ScenarioError as ScenarioError
    from harness.search.plans import fault_plans as fault_plans
    from harness.storage.atomic import atomic_write as atomic_write
    from harness.targets.base import Progress as Progress
    from harness.targets.base import Target as Target
    from harness.targets.envs import make_env as make_env
    from harness.targets.envs import make_eval_env as make_eval_env
    from harness.trials.result import RunResult as RunResult
    from harness.trials.runs import run as run

_HOMES = {
    "Finding": "harness.history.verdict",
    "Progress": "harness.targets.base",
    "RunResult": "harness.trials.result",
    "ScenarioError": "harness.scenario.model",
    "Target": "harness.targets.base",
    "Verdict": "harness.history.verdict",
    "atomic_write": "harness.storage.atomic",
    "check_atomic_save": "harness.conformance.save_check",
    "check_logs": "harness.conformance.log_check",
    "check_store": "harness.conformance.stores",
    "fault_plans": "harness.search.plans",
    "make_env": "harness.targets.envs",
    "make_eval_env": "harness.targets.envs",
    "read_logs": "harness.conformance.log_reader",
    "register_env": "harness.registry",
    "register_policy": "harness.registry",
    "run": "harness.trials.runs",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'harness' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
