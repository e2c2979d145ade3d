"""An env's time limit. A script that knows it may tell a truncation by the episode's length."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, ModuleType
from typing import Any

from faulty_envs.probes import frames


def time_limit(env: Any) -> int | None:
    limit = getattr(getattr(env, "spec", None), "max_episode_steps", None) or getattr(env, "_max_episode_steps", None)
    return limit if isinstance(limit, int) else None


def script_knows(limit: int) -> bool:
    """Whether the user's code on the stack holds that number, or asks Gymnasium for it."""
    for frame in frames.callers():
        if not frames.is_installed(frame.f_code.co_filename):
            for value in _held([frame.f_code, *frame.f_locals.values(), *frame.f_globals.values()]):
                if type(value) is int and value in (limit, limit - 1):
                    return True
                if isinstance(value, CodeType) and any("max_episode_steps" in name for name in value.co_names):
                    return True
    return False


def _held(values: list[Any]) -> Iterator[Any]:
    """The values, and what lies one level inside them, as in a settings object."""
    for value in values:
        yield value
        if isinstance(value, CodeType):
            yield from value.co_consts
        elif isinstance(value, dict):
            yield from list(value.values())
        elif not isinstance(value, (ModuleType, type)):
            with suppress(AttributeError, TypeError):
                inside = object.__getattribute__(value, "__dict__")
                if "_max_episode_steps" not in inside and "max_episode_steps" not in inside:  # the env itself
                    yield from list(inside.values())
