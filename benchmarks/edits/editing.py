"""Change the source of a library's function, in this process alone."""

import inspect
import pkgutil
import re
import types
from pathlib import Path


def edit(name, old, new):
    """A space in `old` stands for any white space."""
    function = inspect.unwrap(pkgutil.resolve_name(name))
    function = getattr(function, "py_func", function)  # Numba's
    code = function.__code__
    lines = Path(code.co_filename).read_text(encoding="utf-8").splitlines(keepends=True)
    start = code.co_firstlineno - 1
    end = start + len(inspect.getblock(lines[start:]))
    edited, count = re.subn(r"\s*".join(map(re.escape, old.split())), lambda _: new, "".join(lines[start:end]))
    assert count, f"{name} lacks {old!r}"
    module = compile("".join([*lines[:start], edited, *lines[end:]]), code.co_filename, "exec")
    place = code.co_name, code.co_firstlineno
    function.__code__ = next(each for each in _codes(module) if (each.co_name, each.co_firstlineno) == place)


def _codes(code):
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _codes(constant)
