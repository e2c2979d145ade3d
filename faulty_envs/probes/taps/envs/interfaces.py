"""How each kind of env spells a step. Listeners read and write steps through these, and know no library.

A *batch* is one env object that steps many simulations at once. Each is a *row* of its arrays.
"""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

from faulty_envs.probes.taps.envs import arrays

#: When a row whose episode has ended begins the next: by itself, in that step or the next; or once it is asked to.
SAME_STEP, NEXT_STEP, ON_REQUEST = "SameStep", "NextStep", "Disabled"  # as Gymnasium spells them


class Step(NamedTuple):
    observations: Any
    rewards: Any
    terminated: Any
    truncated: Any  # None for an env that has one flag for both ends
    info: Any


class Request(NamedTuple):
    """The arguments of one call of an env's method."""

    arguments: tuple[Any, ...]
    keywords: dict[str, Any]


class Interface:
    """Gymnasium's, which envs of other origins mostly follow too."""

    #: The listeners' names for the env's methods.
    METHODS: Mapping[str, str] = {"reset": "reset", "step": "step", "close": "close", "observe": "observe"}

    def __init__(self, name: str, rows: int | None = None, autoreset: str | None = None) -> None:
        self.name = name
        self.rows = rows  # None unless it is a batch
        self.autoreset = autoreset  # None unless the interface itself settles it

    def fits(self, request: Request) -> bool:
        """False if this call is for another number of rows than the earlier ones."""
        return True

    def space(self, env: Any) -> Any:
        """Of one row's observations, or None."""
        return getattr(env, "single_observation_space" if self.rows else "observation_space", None)

    def actions(self, request: Request) -> Any:
        return request.arguments[0] if request.arguments else next(iter(request.keywords.values()), None)

    def with_actions(self, request: Request, actions: Any) -> Request:
        if request.arguments:
            return Request((actions, *request.arguments[1:]), request.keywords)
        return Request((), {**request.keywords, **dict.fromkeys(list(request.keywords)[:1], actions)})

    def read(self, result: Any) -> Step:
        truncated = result[3] if len(result) == 5 else None
        return Step(result[0], result[1], result[2], truncated, result[-1] if len(result) > 3 else None)

    def write(self, result: Any, step: Step) -> Any:
        """`result`, with the data of `step`."""
        if len(result) == 5:
            return tuple(step)
        return (step.observations, step.rewards, step.terminated, step.info)[: len(result)]

    def read_reset(self, result: Any) -> Any:
        return result[0] if _has_info(result) else result

    def write_reset(self, result: Any, observations: Any) -> Any:
        return (observations, result[1]) if _has_info(result) else observations

    def rows_to_reset(self, request: Request) -> Any:
        """A mask or indices, on any device, or None for all rows. Each library has a name of its own for them."""
        keywords = {key: value for key, value in request.keywords.items() if key != "seed"}
        options = keywords.get("options")
        given = (*request.arguments, *keywords.values(), *(options.values() if isinstance(options, Mapping) else ()))
        return next((value for value in given if _chooses_rows(value)), None)


def _has_info(result: Any) -> bool:
    return isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)


def _chooses_rows(value: Any) -> bool:
    return getattr(value, "ndim", 0) == 1 and not arrays.holds_floats(value)


class RslRl(Interface):
    """rsl_rl's `VecEnv` has one flag, and tells of truncations beside it. A runner never resets it."""

    METHODS: Mapping[str, str] = {"reset": "reset", "step": "step", "close": "close", "get_observations": "peek"}

    def __init__(self, env: Any) -> None:
        super().__init__("rsl_rl", int(env.num_envs), SAME_STEP)

    def read(self, result: Any) -> Step:
        observations, rewards, ended, info = result
        if (truncated := info.get("time_outs")) is None:
            return Step(observations, rewards, ended, None, info)
        return Step(observations, rewards, ended.bool() & ~truncated.bool(), truncated.bool(), info)

    def write(self, result: Any, step: Step) -> Any:
        if step.truncated is None:
            return step.observations, step.rewards, step.terminated, step.info
        ended = (step.terminated | step.truncated).to(result[2].dtype)
        info = {**step.info, "time_outs": step.truncated.to(result[3]["time_outs"].dtype)}
        return step.observations, step.rewards, ended, info


class TorchRl(Interface):
    """A TorchRL env, inside its transforms. Its batch may have any dimensions, or none: they are laid out as rows."""

    METHODS: Mapping[str, str] = {"_reset": "reset", "_step": "step", "close": "close"}

    def __init__(self, env: Any, request: Request) -> None:
        self._own_shape = None if not env.batch_locked else tuple(env.batch_size)
        self._shape = self._shape_in(request)
        super().__init__("torchrl", sys.modules["torch"].Size(self._shape).numel(), ON_REQUEST)
        self._observation_keys, self._action_keys = list(env.observation_keys), list(env.action_keys)
        self._reward_key, self._done_keys = env.reward_keys[0], list(env.done_keys)
        self._flag_shapes = {key: env.full_done_spec[key].shape[len(env.batch_size) :] for key in self._done_keys}

    def _shape_in(self, request: Request) -> tuple[int, ...]:
        """An env that keeps no state takes its batch from the data that it is given."""
        if self._own_shape is not None:
            return self._own_shape
        return tuple(getattr(_data(request), "batch_size", ()))

    def fits(self, request: Request) -> bool:
        return self._shape_in(request) == self._shape

    def space(self, env: Any) -> Any:
        return None

    def actions(self, request: Request) -> Any:
        return {key: _data(request).get(key) for key in self._action_keys}

    def with_actions(self, request: Request, actions: Any) -> Request:
        data = _data(request).copy()
        for key, action in actions.items():
            data.set(key, action)
        return Request((data,), {})

    def read(self, result: Any) -> Step:
        ended, terminated, truncated = (self._flag(result, name) for name in ("done", "terminated", "truncated"))
        rewards = self._as_rows(result.get(self._reward_key))
        terminated = ended if terminated is None else terminated
        if terminated is None:  # TorchRL fills it in afterwards
            terminated = rewards.new_zeros(self.rows).bool()
        return Step(self.read_reset(result), rewards, terminated, truncated, None)

    def write(self, result: Any, step: Step) -> Any:
        written = self.write_reset(result, step.observations)
        written.set(self._reward_key, step.rewards.reshape(result.get(self._reward_key).shape))
        ended = step.terminated if step.truncated is None else step.terminated | step.truncated
        flags = {"done": ended, "terminated": step.terminated, "truncated": step.truncated}
        for key, shape in self._flag_shapes.items():
            if (flag := flags.get(_last_part(key))) is not None:
                written.set(key, flag.reshape(*self._shape, *[1] * len(shape)).expand(*self._shape, *shape).clone())
        return written

    def read_reset(self, result: Any) -> Any:
        parts = {key: result.get(key, None) for key in self._observation_keys}
        return {key: self._as_rows(part) for key, part in parts.items() if arrays.is_tensor(part)}

    def write_reset(self, result: Any, observations: Any) -> Any:
        written = result.copy()
        for key, rows in observations.items():
            written.set(key, rows.reshape((*self._shape, *rows.shape[1:])))
        return written

    def rows_to_reset(self, request: Request) -> Any:
        chosen = None if _data(request) is None else _data(request).get("_reset", None)
        return None if chosen is None else chosen.reshape(self.rows, -1).any(1)

    def _as_rows(self, tensor: Any) -> Any:
        return tensor.reshape(self.rows, *tensor.shape[len(self._shape) :])

    def _flag(self, result: Any, name: str) -> Any:
        """With several agents, the outermost flag is that of the whole env."""
        keys = sorted((key for key in self._done_keys if _last_part(key) == name), key=lambda key: key != name)
        flag = result.get(keys[0], None) if keys else None
        return None if flag is None else flag.reshape(self.rows, -1).all(1)


def _data(request: Request) -> Any:
    return request.arguments[0] if request.arguments else request.keywords.get("tensordict")


def _last_part(key: Any) -> str:
    return key if isinstance(key, str) else key[-1]


def interface_for(family: str, env: Any, request: Request) -> Interface:
    """`family` is what `Choice` calls the env's library."""
    if family == "torchrl":
        return TorchRl(env, request)
    if family == "rsl_rl":
        return RslRl(env)
    if family == "vector":
        mode = env.metadata.get("autoreset_mode", SAME_STEP if hasattr(env, "step_async") else NEXT_STEP)
        return Interface("vector", env.num_envs, getattr(mode, "value", mode))
    if family == "gymnasium" and (rows := declared_rows(env)):
        return Interface("batched", rows, NEXT_STEP if _is_envpool(env) else None)
    return Interface(family)


def declared_rows(env: Any) -> int | None:
    """Of a `gymnasium.Env` that is a batch. Some single envs say that they have one row, to please a trainer."""
    rows = getattr(env, "num_envs", None)
    if rows is None and _is_envpool(env):
        rows = len(env)
    if not isinstance(rows, int) or (rows == 1 and not hasattr(env, "single_action_space")):
        return None
    return rows


def _is_envpool(env: Any) -> bool:
    return any(kind.__module__.partition(".")[0] == "envpool" for kind in type(env).__mro__)


def rows_in(result: Any) -> int | None:
    """How many rows a step's result really has. None for a single env's."""
    flags = result[2] if isinstance(result, tuple) and len(result) > 2 else None
    return len(flags) if getattr(flags, "ndim", 0) else None  # type: ignore[arg-type]
