"""Which ends can the real env never give? No run can show that, but the source of its `step` can."""

from __future__ import annotations

import ast
import functools
import inspect
import textwrap
from typing import Any

from faulty_envs.probes import frames
from faulty_envs.probes.taps.envs.choice import family, innermost

_PLACES = {"termination": 2, "truncation": 3}  # in what `step` returns


def impossible_ends(env: Any, has_limit: bool) -> list[str]:
    """Call it from within a step, so that the wrappers around the env are on the stack."""
    if any(map(_may_end_episodes, frames.callers())):
        return []
    kind: Any = type(innermost(env))
    return [end for end in _always_false(kind) if not (end == "truncation" and has_limit)]


def _may_end_episodes(frame: Any) -> bool:
    """It belongs to a wrapper of the user's own, or to a further time limit."""
    owner = frame.f_locals.get("self")
    if not family(owner):
        return False
    return not frames.is_installed(frame.f_code.co_filename) or "_max_episode_steps" in getattr(owner, "__dict__", ())


@functools.cache
def _always_false(kind: Any) -> list[str]:
    step = inspect.unwrap(kind.step, stop=_is_theirs)
    try:
        function = ast.parse(textwrap.dedent(inspect.getsource(step.__code__))).body[0]
    except (AttributeError, OSError, SyntaxError):
        return []
    results = [node.value for node in ast.walk(function) if isinstance(node, ast.Return)]
    tuples = [result.elts for result in results if isinstance(result, ast.Tuple) and len(result.elts) == 5]
    if not results or len(tuples) < len(results) or any(isinstance(x, ast.Starred) for each in tuples for x in each):
        return []
    return [end for end, place in _PLACES.items() if all(_is_false(each[place], function) for each in tuples)]


def _is_theirs(function: Any) -> bool:
    """And not a patch of ours. A decorator of theirs may change the flags, so it is not looked through."""
    return not getattr(function, "__globals__", {}).get("__name__", "").startswith("faulty_envs.probes.")


def _is_false(value: ast.AST, function: ast.AST) -> bool:
    """It is `False`, or a variable that is only ever given that."""
    if not isinstance(value, ast.Name):
        return isinstance(value, ast.Constant) and value.value is False
    given = {}
    for node in ast.walk(function):
        for target in node.targets if isinstance(node, ast.Assign) else ():
            given[target] = node.value  # type: ignore[attr-defined]
            if isinstance(target, ast.Tuple) and isinstance(given[target], ast.Tuple):
                given.update(zip(target.elts, given[target].elts))
    names = [node for node in ast.walk(function) if isinstance(node, ast.Name) and node.id == value.id]
    values = [given.get(name) for name in names if isinstance(name.ctx, ast.Store)]
    return bool(values) and all(isinstance(each, ast.Constant) and each.value is False for each in values)
