"""The constants that the user's code compares things with. In `if args.loss == "huber"`, that is a value to try."""

from __future__ import annotations

import ast
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from faulty_envs import journal
from faulty_envs.probes import frames
from faulty_envs.probes.file_names import within
from faulty_envs.probes.listeners.options import command

_MOST = 500


def tell() -> None:
    paths = {vars(module).get("__file__") for module in list(sys.modules.values()) if type(module) is type(sys)}
    found: list[tuple[str, object]] = []
    for path in sorted(path for path in paths if isinstance(path, str) and _is_the_users(path)):
        with suppress(OSError, SyntaxError, ValueError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            found += [pair for node in ast.walk(ast.parse(Path(path).read_bytes())) for pair in _compared(node)]
    journal.write("constants_compared", pairs=command.plain(list(dict.fromkeys(found))[:_MOST]))


def _is_the_users(path: str) -> bool:
    """The scratch folder has a copy of the user's project."""
    is_in_the_project = within(os.path.abspath(path), str(journal.run_dir())) or path == sys.argv[0]
    return path.endswith(".py") and is_in_the_project and not frames.is_installed(path)


def _compared(node: ast.AST) -> Iterator[tuple[str, object]]:
    """Each constant, after the name of what it is compared with."""
    pairs = []
    if isinstance(node, ast.Compare) and isinstance(node.ops[0], (ast.Eq, ast.NotEq, ast.In, ast.NotIn)):
        pairs = [(node.left, node.comparators[0]), (node.comparators[0], node.left)]
    elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.args:
        if node.func.attr in ("startswith", "endswith"):
            pairs = [(node.func.value, node.args[0])]
        elif node.func.attr == "get" and len(node.args) == 2 and not isinstance(node.args[0], ast.Constant):
            pairs = [(node.args[0], node.func.value)]
    elif sys.version_info >= (3, 10) and isinstance(node, ast.Match):
        patterns = [each for case in node.cases for each in ast.walk(case.pattern)]
        pairs = [(node.subject, each.value) for each in patterns if isinstance(each, ast.MatchValue)]
    for subject, other in pairs:
        items = other.keys if isinstance(other, ast.Dict) else getattr(other, "elts", [other])
        if (name := _name_in(subject)) not in ("", "__name__"):
            yield from ((name, item.value) for item in items if isinstance(item, ast.Constant))


def _name_in(node: ast.AST) -> str:
    """`loss` in `args.loss.lower()`, `config["loss"]` and `config.get("loss")`."""
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        keys = [each.value for each in node.args[:1] if isinstance(each, ast.Constant)]
        return str(keys[0]) if keys and node.func.attr == "get" else _name_in(node.func.value)
    if isinstance(node, ast.Subscript):
        return str(node.slice.value) if isinstance(node.slice, ast.Constant) else ""
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""
