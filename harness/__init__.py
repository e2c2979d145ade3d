"""Regression and fault-injection tests for reinforcement-learning stacks.

Names load on first use, because every pytest run imports this package through the plugin.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.registry.contract import check_store as check_store
    from harness.storage.atomic import atomic_write as atomic_write
    from harness.storage.save_check import check_atomic_save as check_atomic_save
    from harness.verdict import Finding as Finding
    from harness.verdict import Verdict as Verdict

_HOMES = {
    "Finding": "harness.verdict",
    "Verdict": "harness.verdict",
    "atomic_write": "harness.storage.atomic",
    "check_atomic_save": "harness.storage.save_check",
    "check_logs": "harness.storage.log_check",
    "check_store": "harness.registry.contract",
    "read_logs": "harness.storage.log_check",
    "register_env": "harness.registry",
    "register_policy": "harness.registry",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'harness' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
