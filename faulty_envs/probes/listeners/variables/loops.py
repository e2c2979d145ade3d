"""The `for` loops that the script is in. Their iterators are out of reach, so they are read from its source."""

from __future__ import annotations

import ast
import linecache
from collections.abc import Iterator
from functools import lru_cache
from types import FrameType
from typing import Any

from faulty_envs.probes import frames
from faulty_envs.probes.listeners.variables import reach

_LOOPS = (ast.For, ast.AsyncFor, ast.While)
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)
# An expression of these alone can be worked out again, and changes nothing.
_PLAIN = (
    ast.Name,
    ast.Attribute,
    ast.Subscript,
    ast.Constant,
    ast.BinOp,
    ast.UnaryOp,
    ast.operator,
    ast.unaryop,
    ast.Load,
)


def outermost() -> dict[str, Any] | None:
    """The loop that is the whole job, if it counts through a `range` and only the end of that can end it."""
    for frame in reach.stack():
        for loop in _around(frame)[:1]:
            if not isinstance(loop, ast.For) or not isinstance(loop.target, ast.Name) or _has_a_way_out(loop):
                return None
            count, end = frame.f_locals.get(loop.target.id), _end_of(loop.iter, frame)
            if type(count) is not int or end is None:
                return None
            line = f"{frames.line_of(frame).rpartition(':')[0]}:{loop.lineno}"
            return {"name": f"{reach.scope_of(frame)}:{loop.target.id}", "line": line, "count": count, "end": end}
    return None


def line_that_sets(frame: FrameType, name: str) -> int | None:
    """Of the running `for` loop whose variable that is."""
    for loop in _around(frame):
        if isinstance(loop, ast.For) and name in _names_in(loop.target):
            return loop.lineno
    return None


def _around(frame: FrameType) -> list[ast.stmt]:
    """Outermost first."""
    loops: list[ast.stmt] = []
    node: Any = _tree_of(frame.f_code.co_filename)
    while node := next((child for child in _blocks_in(node) if _holds(child, frame.f_lineno)), None):
        if isinstance(node, _SCOPES):
            loops = []
        elif isinstance(node, _LOOPS):
            loops.append(node)
    return loops


def _blocks_in(node: ast.AST) -> Iterator[ast.AST]:
    return (child for child in ast.iter_child_nodes(node) if isinstance(child, (ast.stmt, ast.ExceptHandler)))


def _holds(node: Any, line: int) -> bool:
    return bool(node.lineno <= line <= node.end_lineno)


@lru_cache(maxsize=64)
def _tree_of(file: str) -> ast.AST:
    import warnings

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the script has had them once
            return ast.parse("".join(linecache.getlines(file)))
    except (SyntaxError, ValueError):
        return ast.parse("")


def _names_in(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def _has_a_way_out(loop: ast.For) -> bool:
    """One that waits for a flag which the loop never sets, as a signal handler does, is no end of the job."""
    assigned = {each.id for each in ast.walk(loop) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}

    def leaves(node: ast.AST, in_inner_loop: bool) -> bool:
        if isinstance(node, ast.If) and isinstance(node.test, ast.Name) and node.test.id not in assigned:
            return any(leaves(child, in_inner_loop) for child in node.orelse)
        if isinstance(node, (ast.Return, ast.Raise, ast.Yield)) or (isinstance(node, ast.Break) and not in_inner_loop):
            return True
        if isinstance(node, ast.Call) and _called(node) in ("exit", "_exit", "quit"):
            return True
        return any(leaves(child, in_inner_loop or isinstance(node, _LOOPS)) for child in ast.iter_child_nodes(node))

    return any(leaves(statement, False) for statement in loop.body)


def _called(call: ast.Call) -> str:
    return getattr(call.func, "id", "") or getattr(call.func, "attr", "")


def _end_of(counted: ast.expr, frame: FrameType) -> int | None:
    """Of a `range`, which a progress bar may wrap."""
    if isinstance(counted, ast.Call) and counted.args:
        if _called(counted) in ("range", "trange"):
            end = _worked_out(counted.args[:2][-1], frame)
            return end if type(end) is int and abs(end) < 2**63 else None
        return _end_of(counted.args[0], frame) if _called(counted) in ("tqdm", "track") else None
    value = _worked_out(counted, frame)
    numbers = value if type(value) is range else reach.part_of(value, "iterable")
    return numbers.stop if type(numbers) is range and abs(numbers.stop) < 2**63 else None


def _worked_out(expression: ast.expr, frame: FrameType) -> Any:
    if not all(isinstance(node, _PLAIN) for node in ast.walk(expression)):
        return None
    try:
        return eval(compile(ast.Expression(expression), "<loop>", "eval"), frame.f_globals, dict(frame.f_locals))
    except Exception:  # what it names has changed since the loop began
        return None
