"""Start a script in a fork of a process that has imported its libraries already, which saves seconds each time."""

import builtins
import json
import os
import re
import runpy
import sys
import tempfile
import types
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.machinery import PathFinder, SourceFileLoader
from pathlib import Path

from faulty_envs.probes.frames import is_installed
from harness.runner import warm_hub
from harness.system.launch import FORKS_SAFELY, Launch

_COMMAND_VARIABLE = "RL_HARNESS_WARM_COMMAND"
_ALWAYS = ("numpy", "gymnasium", "torch", "torch._dynamo")  # every optimizer imports the last
# The keeper is under no guard, so it imports only what is known to reach no server and to change no file of the user's.
_HARMLESS = (
    "numpy", "scipy", "pandas", "torch", "gymnasium", "pettingzoo", "tyro",
    "stable_baselines3", "sb3_contrib", "skrl", "tensordict", "torchrl", "tianshou", "rsl_rl",
)  # fmt: skip
_IMPORT = re.compile(r"^(?:import|from) +(\w[\w.]*)", re.MULTILINE)
_OURS = ("harness", "faulty_envs")


def warmed(launch: Launch, other_paths: Sequence[str] = ()) -> Launch:
    """The same launch, unless it is `python script.py` in the harness's own Python, on a system that can fork.

    `other_paths` are values of PYTHONPATH, each for some start. What they hold another release of is left to the fork.
    """
    program, *words = launch.command
    same_python = os.path.dirname(program) == os.path.dirname(sys.executable) and os.path.samefile(
        program, sys.executable
    )
    words = words[1:] if words[:1] == ["-u"] else words
    if not (FORKS_SAFELY and same_python and words and words[0].endswith(".py")):
        return launch
    libraries = sorted(set(_libraries(Path(launch.folder or "", words[0]), set())))
    folders = [os.path.join(launch.folder or "", part) for path in other_paths for part in path.split(os.pathsep)]
    libraries = [name for name in libraries if not PathFinder.find_spec(warm_hub.library_of(name), folders)]
    variables = launch.environment | {_COMMAND_VARIABLE: json.dumps([program, *words])}
    lazy = tuple(filter(warm_hub.is_one, libraries))
    imports = (*_ALWAYS, *(name for name in libraries if name not in lazy))
    return launch._replace(command=(), module=__name__, imports=imports, lazy_imports=lazy, environment=variables)


def _libraries(file: Path, seen: set[Path]) -> Iterator[str]:
    """The installed modules that a file imports at its top, itself or through the files beside it."""
    seen.add(file)
    source = file.read_text(encoding="utf-8", errors="replace") if file.is_file() else ""
    if "sys.path" in source:  # a name may mean another module to it
        return
    for name in _IMPORT.findall(source):
        top = name.partition(".")[0]
        if (beside := file.with_name(f"{top}.py")).exists():
            yield from () if beside in seen else _libraries(beside, seen)
        elif top in _HARMLESS and (spec := PathFinder.find_spec(top)) and is_installed(spec.origin or ""):
            yield name
    for name in warm_hub.names_in(source):
        if (spec := PathFinder.find_spec(warm_hub.library_of(name))) and is_installed(spec.origin or ""):
            yield name


def import_libraries(launch: Launch) -> None:
    """In the keeper, once it has imported the plain ones."""
    warm_hub.import_all(list(launch.lazy_imports), launch.environment)


def main() -> None:
    """In the fork: become what `python script.py` would be."""
    command = json.loads(os.environ.pop(_COMMAND_VARIABLE))
    script = os.path.abspath(command[1])
    first = [os.path.dirname(os.path.realpath(script)), *map(os.path.abspath, _python_path())]
    if not os.path.isfile(script) or not warm_hub.move_in() or _is_shadowed(first):
        os.execv(command[0], command)
    _seed_anew()
    tempfile.tempdir = None  # the keeper's is the user's
    sys.argv, sys.path[:] = command[1:], dict.fromkeys(first + sys.path)
    sys.path_importer_cache.clear()
    for name in [name for name in sys.modules if name.partition(".")[0] in _OURS]:
        del sys.modules[name]
    runpy.run_path(os.path.join(_python_path()[0], "sitecustomize.py"), run_name="sitecustomize")
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    loader = SourceFileLoader("__main__", script)
    vars(module).update(__file__=script, __builtins__=builtins, __loader__=loader, __cached__=None)
    try:
        exec(compile(loader.get_data(script), script, "exec", dont_inherit=True), vars(module))
    except SystemExit as leaving:
        if leaving.code:
            raise


def _seed_anew() -> None:
    """As a new interpreter would be. Python's own generator sees to that by itself."""
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()
    if "torch" in sys.modules:
        sys.modules["torch"].default_generator.seed()


def _python_path() -> list[str]:
    return list(filter(None, os.environ["PYTHONPATH"].split(os.pathsep)))


def _is_shadowed(folders: list[str]) -> bool:
    """Whether the script would have found another module under a name that is imported here."""
    imported = {name: module for name, module in sys.modules.items() if "." not in name}
    for name in imported.keys() - {"__main__", "sitecustomize", *_OURS}:
        with suppress(AttributeError):  # not a file
            found = PathFinder.find_spec(name, folders)
            if found and found.origin and found.origin != imported[name].__file__:
                return True
    return False
