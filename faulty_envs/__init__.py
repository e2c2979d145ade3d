"""Environments that crash, stall and corrupt their data on a seeded schedule.

Classes load on first use, so that reading a fault spec needs no Gymnasium.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from faulty_envs.errors import EnvError, ResetBudgetExceeded
from faulty_envs.on_import import when_imported

if TYPE_CHECKING:
    from faulty_envs.cartpole import CartPoleCrashing
    from faulty_envs.multi_agent import MultiAgentCartPoleCrashing
    from faulty_envs.reset_budget import ResetBudget
    from faulty_envs.wrapper import FaultyEnv

__all__ = [
    "CartPoleCrashing",
    "EnvError",
    "FaultyEnv",
    "MultiAgentCartPoleCrashing",
    "ResetBudget",
    "ResetBudgetExceeded",
]

_CRASHING_ID = "faulty_envs/CartPoleCrashing-v1"
_HOMES = {
    "CartPoleCrashing": "cartpole",
    "FaultyEnv": "wrapper",
    "MultiAgentCartPoleCrashing": "multi_agent",
    "ResetBudget": "reset_budget",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'faulty_envs' has no attribute {name!r}")
    return getattr(import_module(f"faulty_envs.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


def _register(gymnasium: Any) -> None:
    if _CRASHING_ID not in gymnasium.registry:
        gymnasium.register(_CRASHING_ID, "faulty_envs.cartpole:CartPoleCrashing", reward_threshold=475.0)


when_imported("gymnasium", _register)
