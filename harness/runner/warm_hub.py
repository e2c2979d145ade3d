"""Keep Hugging Face's libraries warm too. TRL takes far longer to import than torch.

They read their variables as they are imported, so the keeper imports them with those of one launch. The next has
another scratch folder, and its fork puts that in the paths which they have worked out.
"""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from harness.runner import offline

LIBRARIES = ("huggingface_hub", "transformers", "datasets", "accelerate", "peft", "trl")
# TRL imports each of these that is installed. They make files, and some contact their servers, so only a fork may.
_TRACKERS = ("wandb", "mlflow", "trackio", "swanlab")
_USED_AT_IMPORT = "comet_ml"  # by transformers, so no stand-in will do
_PLACES = ("TMPDIR", "HOME", "XDG_CACHE_HOME")
_THEIR_VARIABLES = re.compile(r"(HF|HUGGINGFACE|TRANSFORMERS|DATASETS|ACCELERATE|PEFT|TRL)_\w+|XDG_\w+")
# A script that sets one of these must do so before the import.
_READ_AT_IMPORT = re.compile(r"\b(HF_HOME|HF_ENDPOINT|HF_\w*CACHE|TRANSFORMERS_CACHE|XDG_CACHE_HOME)\b")
# Not by `ast`: twins start in threads, and Python 3.11 fails if two of those parse at once.
_FROM_IMPORT = re.compile(r"^[ \t]*from +(\w[\w.]*) +import +(\([^)]*|.*)", re.MULTILINE)
_PLAIN_IMPORT = re.compile(r"^[ \t]*import +(\w[\w.]*)", re.MULTILINE)

_imported_with: dict[str, str] = {}


class _LateModule(ModuleType):
    """Stands in for a tracker, and imports it once a fork uses it."""

    def __init__(self, spec: ModuleSpec) -> None:
        super().__init__(spec.name)
        self.__spec__, self._keeper = spec, os.getpid()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return None if os.getpid() == self._keeper else getattr(import_module(self.__name__), name)


def names_in(source: str) -> Iterator[str]:
    """As `module` or `module:attribute`. These libraries import most of their parts only when those are asked for."""
    if _READ_AT_IMPORT.search(source):
        return
    for module, listed in _FROM_IMPORT.findall(source):
        yield from (f"{module}:{name}" for name in re.findall(r"\w+", listed) if is_one(module))
        if module.partition(".")[0] == "trl":  # these stay warm where a side has its own release of TRL
            yield from ("transformers:Trainer", "datasets")
    for module in filter(is_one, _PLAIN_IMPORT.findall(source)):
        yield module
        yield from (f"{module}:{name}" for name in re.findall(rf"\b{re.escape(module)}\.(\w+)", source))


def library_of(name: str) -> str:
    return re.split("[.:]", name)[0]


def is_one(name: str) -> bool:
    return library_of(name) in LIBRARIES


def import_all(names: list[str], environment: Mapping[str, str]) -> None:
    """In the keeper."""
    if not names or find_spec(_USED_AT_IMPORT) or _is_any_imported_otherwise():
        return
    own = dict(os.environ)
    if not _imported_with:
        _imported_with.update(environment)
    # Asked in the usual way whether there is a GPU, CUDA would start, and then no fork could use it.
    os.environ.update(_imported_with, PYTORCH_NVML_BASED_CUDA_CHECK="1")
    stand_ins = {name: _LateModule(spec) for name in _TRACKERS if (spec := find_spec(name))}
    sys.modules.update(stand_ins)
    try:
        for name in names:
            module, _, attribute = name.partition(":")
            with suppress(Exception):  # the fork meets the same error, and reports it
                getattr(import_module(module), attribute, None)
    finally:
        for name in stand_ins:
            del sys.modules[name]
        os.environ.clear()
        os.environ.update(own)


def _is_any_imported_otherwise() -> bool:
    return not _imported_with and any(name in sys.modules for name in offline.SERVICES)


def move_in() -> bool:
    """In the fork. False if a library that is imported here has read other settings than this launch has."""
    if not _imported_with:
        return not _is_any_imported_otherwise()
    old, new = _imported_with, os.environ
    names = [name for name in old.keys() | new.keys() if _THEIR_VARIABLES.fullmatch(name)]
    paths = [name for name in (*_PLACES, *names) if os.path.isabs(old.get(name, "")) and name in new]
    moves = {old[name]: new[name] for name in sorted(paths, key=lambda name: -len(old[name]))}
    if any(_moved(old.get(name, ""), moves) != new.get(name, "") for name in names):
        return False
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in LIBRARIES:
            attributes = vars(module)
            for key, value in list(attributes.items()):
                if type(value) in (str, type(Path())):
                    attributes[key] = type(value)(_moved(str(value), moves))
    return not sys.modules["torch"].cuda._is_in_bad_fork()


def _moved(text: str, moves: Mapping[str, str]) -> str:
    return next((new + text.removeprefix(old) for old, new in moves.items() if text.startswith(old)), text)
