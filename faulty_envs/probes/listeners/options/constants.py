"""The constants that the user's code compares things with. In `if args.loss == "huber"`, that is a value to try."""

from __future__ import annotations

import ast
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from faulty_envs import journal
from faulty_envs.probes import frames
from faulty_envs.probes.file_names import within
from faulty_envs.probes.listeners.options import command

_MOST = 500


def tell() -> None:
    paths = {vars(module).get("__file__") for module in list(sys.modules.values()) if type(module) is type(sys)}
    nodes: list[ast.AST] = []
    for path in sorted(path for path in paths if isinstance(path, str) and _is_the_users(path)):
        with suppress(OSError, SyntaxError, ValueError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            nodes += ast.walk(ast.parse(Path(path).read_bytes()))
    finders = {"equals": _compared, "parts": _parts, "limits": _limits}
    found = {kind: list(dict.fromkeys(chain(*map(find, nodes))))[:_MOST] for kind, find in finders.items()}
    journal.write("constants_compared", **{kind: command.plain(pairs) for kind, pairs in found.items()})


def _is_the_users(path: str) -> bool:
    """The scratch folder has a copy of the user's project."""
    is_in_the_project = within(os.path.abspath(path), str(journal.run_dir())) or path == sys.argv[0]
    return path.endswith(".py") and is_in_the_project and not frames.is_installed(path)


def _compared(node: ast.AST) -> Iterator[tuple[str, object]]:
    """Each constant, after the name of what it is compared with."""
    pairs = []
    if isinstance(node, ast.Compare) and isinstance(node.ops[0], (ast.Eq, ast.NotEq)):
        pairs = [(node.left, node.comparators[0]), (node.comparators[0], node.left)]
    elif isinstance(node, ast.Compare) and isinstance(node.ops[0], (ast.In, ast.NotIn)):
        pairs = [(node.left, node.comparators[0])]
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


def _parts(node: ast.AST) -> Iterator[tuple[str, object]]:
    """As in `if "lstm" in args.model`."""
    if (
        isinstance(node, ast.Compare)
        and isinstance(node.ops[0], (ast.In, ast.NotIn))
        and isinstance(node.left, ast.Constant)
    ):
        yield _name_in(node.comparators[0]), node.left.value


def _limits(node: ast.AST) -> Iterator[tuple[str, object]]:
    """The ends of a range that the code demands, as in `assert 0 < args.gamma <= 1`, or the words in its list."""
    is_an_assertion = isinstance(node, ast.Assert)
    if not (isinstance(node, ast.Assert) or (isinstance(node, ast.If) and _refuses(node.body[-1]))):
        return
    for each in ast.walk(node.test):
        if isinstance(each, ast.Compare) and isinstance(each.ops[0], (ast.Lt, ast.LtE, ast.Gt, ast.GtE)):
            terms = [each.left, *each.comparators]
            numbers = [term.value for term in terms if isinstance(term, ast.Constant)]
            yield from ((name, number) for name in map(_name_in, terms) if name for number in numbers)
        elif isinstance(each, ast.Compare) and isinstance(each.ops[0], ast.In if is_an_assertion else ast.NotIn):
            yield from ((name, word) for name, word in _compared(each) if isinstance(word, str))


def _refuses(statement: ast.AST) -> bool:
    call = getattr(statement, "value", None)
    return isinstance(statement, ast.Raise) or (isinstance(call, ast.Call) and _name_in(call.func) in ("error", "exit"))


def _name_in(node: ast.AST) -> str:
    """`loss` in `args.loss.lower()`, `config["loss"]` and `config.get("loss")`."""
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        keys = [each.value for each in node.args[:1] if isinstance(each, ast.Constant)]
        return str(keys[0]) if keys and node.func.attr == "get" else _name_in(node.func.value)
    if isinstance(node, ast.Subscript):
        return str(node.slice.value) if isinstance(node.slice, ast.Constant) else ""
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""
