"""The only code that calls the user's saver and loader. It runs in workers."""

import gc
import pickle
import reprlib
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from harness.conformance.saves import python_calls, size_limit, system_calls
from harness.conformance.saves.model import Loaded, SaveFault, SaveOutcome, Setup, Value
from harness.conformance.saves.values import same

_INJECTORS = {"python": python_calls.inject, "size_limit": size_limit.inject, "strace": system_calls.inject}


@dataclass(frozen=True)
class _Subject:
    save: Callable[[Any, Any], object]
    load: Callable[[Any], Any]
    values: dict[Value, Any]


_subject: _Subject | None = None


def prepare(setup: Setup) -> _Subject:
    global _subject
    if _subject is None:
        tempfile.gettempdir()  # its first call writes a probe, which is not the saver's doing
        python_calls.install()
        save, load, old, new = pickle.loads(setup.subject.read_bytes())
        _subject = _Subject(save, load, {"old": old, "new": new})
        gc.freeze()  # or each collection would walk, and so copy, all of a forked torch
    return _subject


def preload(modules: list[str]) -> None:
    """Import once what the saver imports lazily, so that each fork starts with it."""
    for name in modules:
        if name not in sys.modules:
            with suppress(Exception):  # then each worker imports it, or fails to, by itself
                import_module(name)
    gc.freeze()


def save(setup: Setup, value: Value, fault: SaveFault) -> SaveOutcome:
    subject = prepare(setup)
    outcome = SaveOutcome()
    usual, sys.dont_write_bytecode = sys.dont_write_bytecode, True  # an import's cache file is no part of the save
    with _INJECTORS[fault.tool](setup, fault, outcome):
        start = time.monotonic()
        try:
            subject.save(_path(setup), subject.values[value])
            outcome.returned = True
        except (Exception, SystemExit) as error:
            outcome.error = _describe(error)
        gc.collect()  # close what the saver dropped while the fault is still on
        outcome.seconds = time.monotonic() - start
    sys.dont_write_bytecode = usual
    return outcome


def save_repeatedly(setup: Setup) -> None:
    """Give a killer outside many chances at a moment that lasts microseconds."""
    subject = prepare(setup)
    deadline = time.monotonic() + setup.timeout
    while time.monotonic() < deadline:
        with suppress(OSError):  # the killer's own look at a file can make Windows refuse a rename
            subject.save(_path(setup), subject.values["new"])


def load(setup: Setup) -> Loaded:
    subject = prepare(setup)
    try:
        loaded = subject.load(_path(setup))
        for name, value in subject.values.items():
            if same(loaded, value):
                return Loaded(name)
    except (Exception, SystemExit) as error:
        return Loaded(error=_describe(error))
    return Loaded(other=" ".join(reprlib.repr(loaded).split()))


def load_and_list_reads(setup: Setup) -> tuple[Loaded, set[str]]:
    prepare(setup)
    with python_calls.noting_reads() as reads:
        return load(setup), reads


def aftermath(setup: Setup, must_be_new: bool) -> str | None:
    """Say what is wrong with what a broken save left, if anything."""
    found = load(setup)
    if found.value is None:
        return str(found)
    if found.value == "old" and must_be_new:
        return "save returned as if all were well, but load gave old"
    if error := save(setup, "new", SaveFault("python")).error:
        return f"the next save raised {error}"
    found = load(setup)
    return None if found.value == "new" else f"after the next save, {found}"


def rehearse(setup: Setup, value: Value) -> tuple[SaveOutcome, Loaded, list[str]]:
    """Save and load with no fault, and list the modules that this needed."""
    return save(setup, value, SaveFault("python")), load(setup), list(sys.modules)


def _path(setup: Setup) -> Any:
    return str(setup.target) if setup.path_as_str else setup.target


def _describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:200]}".removesuffix(": ")
