"""The actions that an env is given, and what its space allows."""

from __future__ import annotations

import math
from collections.abc import Mapping
from importlib import import_module
from typing import Any

from faulty_envs import journal
from faulty_envs.probes.listeners import tolerances
from faulty_envs.probes.records import ACTION_VALUES
from faulty_envs.probes.taps.envs import arrays
from faulty_envs.probes.taps.envs.choice import innermost
from faulty_envs.probes.taps.envs.interfaces import Interface


def numbers(actions: Any, rows: int) -> Any:
    """A row for each env, with the first few numbers of its action. What is left over, or is no number, is NaN."""
    np = import_module("numpy")
    table = np.full((rows, ACTION_VALUES), np.nan, np.float32)
    parts = [part.reshape(rows, -1) for part in _parts(actions) if part.dtype.kind in "biuf" and not part.size % rows]
    if parts:
        values = np.concatenate(parts, axis=1)[:, :ACTION_VALUES]
        table[:, : values.shape[1]] = values
    return table


def _parts(actions: Any) -> list[Any]:
    if isinstance(actions, Mapping):
        return [part for value in actions.values() for part in _parts(value)]
    if isinstance(actions, (tuple, list)) and not all(isinstance(value, (int, float)) for value in actions):
        return [part for value in actions for part in _parts(value)]
    return [arrays.on_host(actions)]


def space_of(env: Any, interface: Interface) -> Any:
    """Of one row, or of the first agent. None if the env declares none."""
    env = innermost(env)
    if interface.name == "parallel":
        agents = getattr(env, "possible_agents", None)
        return env.action_space(agents[0]) if agents else None
    if interface.name == "torchrl":
        return None
    return getattr(env, "single_action_space" if interface.rows else "action_space", None)


def is_a_box(space: Any) -> bool:
    return hasattr(space, "low") and hasattr(space, "high") and space.dtype.kind == "f"


def declare(env: Any, interface: Interface, number: int, first_actions: Any) -> None:
    """Journal what the env takes, from its space if it has one, and else from the first actions."""
    space, rows = space_of(env, interface), interface.rows or 1
    agents = len(first_actions) if interface.name == "parallel" else 1
    parts = _parts(first_actions)
    size = sum(part.size for part in parts) // rows // max(agents, 1)
    declared: dict[str, Any] = {"kind": "other"}
    if is_a_box(space):
        low, high = (
            [journal.finite(x) for x in end.ravel()[:ACTION_VALUES].tolist()] for end in (space.low, space.high)
        )
        declared = {"kind": "continuous", "low": low, "high": high}
    elif hasattr(space, "n") and hasattr(space, "start"):
        declared = {"kind": "discrete", "choices": int(space.n), "start": int(space.start)}
    elif space is None and parts and all(part.dtype.kind == "f" for part in parts):
        declared = {"kind": "continuous"}
    journal.write("actions_declared", env=number, size=size, agents=agents, **declared)


def make_lopsided(env: Any, interface: Interface) -> None:
    """Raise each upper bound, so that the range is twice as long. Call it before the script can read the space."""
    space = space_of(env, interface)
    if interface.name != "gymnasium" or not is_a_box(space) or not math.isfinite(float((space.high - space.low).sum())):
        return
    try:
        innermost(env).action_space = type(space)(space.low, 2 * space.high - space.low, dtype=space.dtype)
    except AttributeError:  # a property
        return


def is_out_of_bounds(action: Any, space: Any) -> bool:
    if not is_a_box(space):
        return False
    values = arrays.on_host(action)
    return values.shape == space.shape and bool(((values < space.low) | (values > space.high)).any())


def limits_its_actions(reset: Any, step: Any, space: Any, example: Any) -> bool | None:
    """Whether a real env does the same for two actions that are both below its bounds. None if it does not show."""
    np = import_module("numpy")
    span = space.high - space.low
    if not np.isfinite(span).all():
        return None

    def outcome(action: Any) -> Any:
        reset(seed=0)
        observation = step(arrays.like(example, action) if hasattr(example, "shape") else action)[0]
        return np.concatenate([arrays.on_host(part).astype(float).ravel() for part in arrays.leaves(observation)])

    try:
        middle, at_bound, again = (outcome(action) for action in (space.low + span / 2, space.low, space.low))
        beyond, further = outcome(space.low - span), outcome(space.low - 2 * span)
    except Exception:  # whatever the env raises, as for a seed or an action that it does not take
        return None
    inside, outside = np.abs(at_bound - middle), np.abs(further - beyond)
    if not np.array_equal(at_bound, again) or not inside.any():
        return None
    # An observation may repeat the action as it was given. So one number that is held is enough.
    return bool((outside < tolerances.EFFECT_OF_A_LIMITED_ACTION * inside).any())
