"""Find the numbers that the script can reach from its stack and its modules, without running any code of its own.

A variable's *key* is a scope and the name that its author knows, as in `train.py/main:agent.epsilon`. Its *path* leads
to it from that scope, so it can be read again after the objects on the way have been replaced.
"""

from __future__ import annotations

import math
import os
import sys
from collections import deque
from contextlib import suppress
from functools import lru_cache
from types import CellType, FrameType, FunctionType, GeneratorType, MemberDescriptorType, ModuleType
from typing import Any

from faulty_envs.probes import frames
from faulty_envs.probes.file_names import within
from faulty_envs.probes.listeners.file_journal import printable
from faulty_envs.probes.listeners.variables import generators
from faulty_envs.probes.listeners.variables.course import Value
from faulty_envs.probes.taps.learner import state

Path = tuple[Any, ...]  # a scope, and then the key of each step

_DEEPEST, _MOST_OBJECTS = 12, 20_000
_LONGEST_LIST, _LARGEST_DICT = 16, 256  # larger ones hold data, and not variables
_LARGEST_ARRAY, _MOST_IN_ARRAYS = 1024, 16_384
_LARGEST_COUNT = 2**53  # beyond it lie hashes and the states of generators
_TABLES_OF_A_MODULE = ("_modules", "_buffers")


class Found:
    """`earlier_homes` are the `homes` of this life's last look."""

    def __init__(self, earlier_homes: dict[int, Path] | None = None) -> None:
        self.homes: dict[int, Path] = {}  # by the id of each object and array
        self._earlier_homes, self.scopes = earlier_homes or {}, scopes_on_the_stack()
        self.values: dict[str, Value] = {}
        self.paths: dict[str, Path] = {}
        self.scales: dict[str, tuple[float, float]] = {}  # of each `GradScaler`
        self.loaders: dict[int, str] = {}  # by the id of the dataset
        self.generators: list[Any] = []
        self._met: dict[int, Any] = {}  # they are held, so that no id is used twice
        self._named: set[type] = set()
        self._room_for_arrays = _MOST_IN_ARRAYS

    def explore(self, scope: str, root: Any) -> None:
        """Level by level, so that a variable gets its shortest name."""
        name = root.__name__ if isinstance(root, ModuleType) else ""
        waiting: deque[tuple[Any, str, Path]] = deque([(root, name, (scope,))])
        while waiting and len(self._met) < _MOST_OBJECTS:
            holder, name, path = waiting.popleft()
            for step, part in _parts(holder):
                if self._is_at_home_elsewhere(part, (*path, step)):
                    continue
                part_name = _name_of(part, holder, name, step, path)
                if (value := value_of(part)) is not None:
                    if _is_a_variable(part, holder):
                        self._add(printable(f"{scope}:{part_name}"), (*path, step), part, value)
                elif generators.is_generator(part) and id(part) not in self._met:
                    self._met[id(part)] = part
                    self.generators.append(part)
                elif len(path) < _DEEPEST and id(part) not in self._met and _may_hold_variables(_kind(part)):
                    self._met[id(part)], self.homes[id(part)] = part, (*path, step)
                    part_name = self._plainer_name(part, part_name)
                    if self._is_to_be_entered(printable(f"{scope}:{part_name}"), part):
                        waiting.append((part, part_name, (*path, step)))

    def _is_at_home_elsewhere(self, part: Any, path: Path) -> bool:
        """It keeps its name when a shorter way to it appears, as through the dict that is being saved."""
        home = self._earlier_homes.get(id(part), path)
        return home != path and part_of(holder_of(home, self.scopes), home[-1]) is part

    def _add(self, key: str, path: Path, part: Any, value: Value) -> None:
        if isinstance(value, list):
            if id(part) in self._met or len(value) > self._room_for_arrays:
                return
            self._met[id(part)], self.homes[id(part)] = part, path
            self._room_for_arrays -= len(value)
        self.values[key], self.paths[key] = value, path

    def _plainer_name(self, part: Any, name: str) -> str:
        """An object of the script's own that only a library's private parts lead to goes by its class."""
        kind = type(part)
        if "._" not in name or kind in self._named or not _is_users_module(sys.modules.get(kind.__module__)):
            return name
        self._named.add(kind)
        return kind.__name__

    def _is_to_be_entered(self, key: str, part: Any) -> bool:
        if state.is_scaler(part):
            if scales := state.scales_of(part):
                self.scales[key] = scales
            return False
        if (dataset := state.dataset_of(part)) is not None:
            self.loaders.setdefault(id(dataset), key)
        return not state.is_followed_elsewhere(part) and not state.is_tensor(part)


def everything(earlier_homes: dict[int, Path]) -> Found:
    found = Found(earlier_homes)
    for scope, frame in found.scopes.items():
        found.explore(scope, frame)
    running = [frame.f_globals for frame in found.scopes.values() if frame.f_code.co_name == "<module>"]
    for name, module in sorted(sys.modules.copy().items()):
        if _is_users_module(module) and not any(vars(module) is table for table in running):
            found.explore(name, module)
    return found


def stack() -> list[FrameType]:
    """Outermost first, from the script's own main module on."""
    callers = list(frames.callers())[::-1]
    main = vars(sys.modules["__main__"])
    return callers[next((index for index, frame in enumerate(callers) if frame.f_globals is main), 0) :]


def scope_of(frame: FrameType) -> str:
    return f"{os.path.basename(frame.f_code.co_filename)}/{frame.f_code.co_name}".replace(":", "")


def scopes_on_the_stack() -> dict[str, FrameType]:
    scopes: dict[str, FrameType] = {}
    for frame in stack():
        scopes.setdefault(scope_of(frame), frame)
    return scopes


def holder_of(path: Path, scopes: dict[str, FrameType]) -> Any:
    """What has the variable now, or None."""
    holder = scopes.get(path[0]) or sys.modules.get(path[0])
    for step in path[1:-1]:
        holder = part_of(holder, step)
    return holder


def part_of(holder: Any, step: Any) -> Any:
    try:
        return _table_of(holder)[step]
    except (LookupError, TypeError):
        return None


def value_of(part: Any) -> Value | None:
    """A finite number, or those of a small array. None for anything else."""
    kind, numpy = type(part), sys.modules.get("numpy")
    numbers: list[Any] | None
    if kind in (int, float, bool):
        numbers = [part]
    elif numpy and (kind is numpy.ndarray or issubclass(kind, numpy.generic)):
        numbers = part.reshape(-1).tolist() if part.dtype.kind in "biuf" and part.size <= _LARGEST_ARRAY else None
    else:
        numbers = state.numbers_of(part, _LARGEST_ARRAY) if state.is_tensor(part) else None
    if not numbers or not all(
        abs(each) < (math.inf if isinstance(each, float) else _LARGEST_COUNT) for each in numbers
    ):
        return None
    if len(numbers) > 1:
        return [float(f"{each:.7g}") for each in numbers]
    return int(numbers[0]) if isinstance(numbers[0], int) else float(numbers[0])


def assign(holder: Any, step: Any, value: Value) -> None:
    """An array is changed in place, and a number keeps its type."""
    old, numbers = part_of(holder, step), value if isinstance(value, list) else [value]
    if state.is_tensor(old):
        state.fill(old, numbers)
    elif hasattr(old, "flat") and hasattr(type(old), "__setitem__") and old.flags.writeable:
        old.flat = numbers
    elif not isinstance(value, list):
        _bind(holder, step, value if isinstance(old, int) and isinstance(value, float) else type(old)(value))


def _bind(holder: Any, step: Any, value: Any) -> None:
    if isinstance(holder, GeneratorType):
        holder = holder.gi_frame
    if isinstance(holder, FrameType):
        holder.f_locals[step] = value
        if sys.version_info < (3, 13):  # until then, `f_locals` is a copy
            import ctypes

            ctypes.pythonapi.PyFrame_LocalsToFast(ctypes.py_object(holder), ctypes.c_int(0))
    elif isinstance(holder, FunctionType):
        _cells_of(holder)[step].cell_contents = value
    elif isinstance(holder, type):
        setattr(holder, step, value)
    elif step in _slots_of(_kind(holder)):
        object.__setattr__(holder, step, value)
    else:
        _table_of(holder)[step] = value


def _parts(holder: Any) -> list[tuple[Any, Any]]:
    """In an order that is the same in every life."""
    table = _table_of(holder)
    if isinstance(table, (list, tuple)):
        return list(enumerate(table)) if len(table) <= _LONGEST_LIST else []
    if table is holder and len(table) > _LARGEST_DICT:
        return []
    items = list(dict.items(table) if isinstance(table, dict) else table.items())
    named = [(step, part) for step, part in items if type(step) in (str, int) and not str(step).startswith("__")]
    return sorted(named, key=lambda item: str(item[0]))


def _table_of(holder: Any) -> Any:
    """Its parts, by name or by index."""
    kind = _kind(holder)
    if issubclass(kind, (dict, list, tuple)):
        return holder
    if kind is FrameType:
        return holder.f_locals
    if kind is GeneratorType:
        return holder.gi_frame.f_locals if holder.gi_frame and _is_users(holder.gi_code.co_filename) else {}
    if kind is FunctionType:
        return _contents(_cells_of(holder)) if _is_users(holder.__code__.co_filename) else {}
    if issubclass(kind, type):
        return vars(holder) if _is_users_module(sys.modules.get(holder.__module__)) else {}
    if issubclass(kind, ModuleType):
        return {} if not _is_users_module(holder) else vars(holder)
    table = {}
    with suppress(AttributeError):
        table = object.__getattribute__(holder, "__dict__")  # not `getattr`, which would run the script's code
    for name, slot in _slots_of(_kind(holder)).items():
        with suppress(AttributeError):
            table = {**table, name: slot.__get__(holder)}
    return table


def _kind(value: Any) -> type:
    """Not `isinstance`, which asks a proxy for its class."""
    return type(value)


def _cells_of(function: FunctionType) -> dict[str, CellType]:
    return dict(zip(function.__code__.co_freevars, function.__closure__ or ()))


def _contents(cells: dict[str, CellType]) -> dict[str, Any]:
    contents = {}
    for name, cell in cells.items():
        with suppress(ValueError):  # it is empty
            contents[name] = cell.cell_contents
    return contents


@lru_cache(maxsize=4096)
def _slots_of(kind: type) -> dict[str, Any]:
    own = [vars(base) for base in kind.__mro__ if "__slots__" in vars(base)]
    return {name: slot for table in own for name, slot in table.items() if type(slot) is MemberDescriptorType}


@lru_cache(maxsize=4096)
def _may_hold_variables(kind: type) -> bool:
    """Not the standard library's loggers, queues, threads and files."""
    if issubclass(kind, (dict, list, tuple, type, FunctionType, GeneratorType)):
        return True
    if kind.__module__ in ("argparse", "types"):
        return kind.__name__.endswith("Namespace")
    file = _file_of(sys.modules.get(kind.__module__))
    return kind.__module__ == "__main__" or bool(file and not frames.is_standard(file) and not frames.is_ours(file))


def _is_a_variable(part: Any, holder: Any) -> bool:
    """A library's locals and flags are its own business. What it keeps for its user is numbers, in objects."""
    if type(holder) is FrameType:
        return _is_users(holder.f_code.co_filename)
    if type(part) is bool and frames.is_installed(_file_of(sys.modules.get(type(holder).__module__))):
        return False
    return not issubclass(type(holder), tuple)


def _name_of(part: Any, holder: Any, name: str, step: Any, path: Path) -> str:
    if not name:
        return type(part).__name__ if step == "self" else str(step)
    if step in _TABLES_OF_A_MODULE and state.is_module(holder):
        return name
    is_an_item = issubclass(type(holder), (dict, list, tuple)) and path[-1] not in _TABLES_OF_A_MODULE
    return f"{name}[{step!r}]" if is_an_item else f"{name}.{step}"


def _file_of(module: Any) -> str:
    file = object.__getattribute__(module, "__dict__").get("__file__") if issubclass(type(module), ModuleType) else ""
    return file if isinstance(file, str) else ""


def _is_users_module(module: Any) -> bool:
    """Of the script's own project. A library may lie outside `site-packages` too."""
    file = _file_of(module)
    return file.endswith(".py") and _is_users(file) and any(within(file, folder) for folder in _project_folders())


@lru_cache(maxsize=1)
def _project_folders() -> tuple[str, ...]:
    script = _file_of(sys.modules["__main__"])
    return os.getcwd(), os.path.abspath(os.path.dirname(script))


def _is_users(file: str) -> bool:
    return not (frames.is_installed(file) or frames.is_standard(file) or frames.is_ours(file))
