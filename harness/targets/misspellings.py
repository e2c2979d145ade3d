"""Find an adapter's bad calls of our own classes before it runs.

At run time they are a `TypeError`, which looks like the stack's failure, or which a worker swallows as a crash.
"""

import ast
import inspect
from types import ModuleType
from typing import Any

from faulty_envs.convert import suggest
from faulty_envs.errors import ConfigError
from harness import events
from harness.targets.base import Progress, Target

_OURS = (Progress, *(getattr(events, name) for name in events.__all__))


def refuse_bad_calls(adapter: type[Target]) -> None:
    """In the modules that define it. What is passed through `*` or `**` cannot be told."""
    for module in filter(None, {inspect.getmodule(each) for each in adapter.__mro__}):
        if module.__name__.startswith("harness."):
            continue
        try:
            tree = ast.parse(inspect.getsource(module))
        except (OSError, TypeError):  # it has no source
            continue
        tree.body = [node for node in tree.body if not _is_another_adapter(node, module, adapter)]
        for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
            callee = _resolve(call.func, module)
            if any(callee is ours for ours in _OURS) and (mistake := _mistake(call, inspect.signature(callee))):
                raise ConfigError("target", f"{module.__file__}:{call.lineno}: {ast.unparse(call.func)}: {mistake}")


def _is_another_adapter(node: ast.stmt, module: ModuleType, adapter: type[Target]) -> bool:
    defined = vars(module).get(node.name) if isinstance(node, ast.ClassDef) else None
    return isinstance(defined, type) and issubclass(defined, Target) and defined not in adapter.__mro__


def _resolve(node: ast.expr, module: ModuleType) -> Any:
    """What a dotted name means among the module's globals."""
    if isinstance(node, ast.Name):
        return vars(module).get(node.id)
    if isinstance(node, ast.Attribute) and isinstance(owner := _resolve(node.value, module), ModuleType):
        is_ours = owner.__name__.partition(".")[0] == "harness"  # another's attribute might be imported at a look
        return getattr(owner, node.attr, None) if is_ours else None
    return None


def _mistake(call: ast.Call, signature: inspect.Signature) -> str | None:
    keywords = [keyword.arg for keyword in call.keywords if keyword.arg]
    for keyword in keywords:
        if keyword not in signature.parameters:
            return f"it has no field {keyword!r}; {suggest(keyword, signature.parameters)}"
    if len(keywords) == len(call.keywords) and not any(isinstance(each, ast.Starred) for each in call.args):
        try:
            signature.bind(*call.args, **dict.fromkeys(keywords))
        except TypeError as error:
            return str(error)
    return None
