"""Find the reward function that a scenario names, as in `train:score` or `tasks:Sums.score`.

It may be in the script itself, which is never imported, and the very next line may put it in a list. So its module is
followed line by line until the name is bound.
"""

from __future__ import annotations

import functools
import os
import sys
from types import FrameType
from typing import Any

from faulty_envs.on_import import when_imported
from faulty_envs.probes import frames, own_errors
from faulty_envs.probes.taps import audit_hook, tracing
from faulty_envs.probes.taps.envs.choice import is_module
from faulty_envs.probes.taps.rewards import calls


def watch(name: str) -> None:
    search = _Search(name)
    audit_hook.listen("exec", search.see_code)
    when_imported(search.module, search.look_in)


class _Search:
    def __init__(self, name: str) -> None:
        self._name = name
        module, _, attribute = name.partition(":")
        self.module, self._path = module.removesuffix(".py"), attribute.split(".")
        self._patched: list[Any] = []  # modules: a script is another one in each worker that is spawned

    def see_code(self, code: Any) -> None:
        if getattr(code, "co_name", "") == "<module>" and self._may_be_its_file(code.co_filename):
            tracing.start(self._see_call)

    def _may_be_its_file(self, file: str) -> bool:
        if self.module == "__main__":
            return os.path.basename(file) == os.path.basename(sys.argv[0])
        stem = os.path.splitext(file)[0].removesuffix(os.sep + "__init__")
        return os.path.basename(stem) == self.module.rpartition(".")[2] and not frames.is_ours(file)

    def _see_call(self, frame: FrameType) -> Any:
        is_its_body = frame.f_code.co_name == "<module>" and is_module(frame.f_globals.get("__name__", ""), self.module)
        return self._see_line if is_its_body else None

    def _see_line(self, frame: FrameType, event: str) -> None:
        module = sys.modules.get(frame.f_globals["__name__"])
        is_bound = self._path[0] in frame.f_globals
        if is_bound:
            self.look_in(module)
        if module in self._patched or event == "return":
            tracing.stop(self._see_call)

    def look_in(self, module: Any) -> None:
        if module in self._patched:
            return
        owner, (*outer, attribute) = module, self._path
        for each in outer:
            owner = getattr(owner, each, None)
        if callable(getattr(owner, attribute, None)):
            self._patched.append(module)
            with own_errors.reported():
                _patch(owner, attribute, calls.announce(self._name, [1.0]))


def _patch(owner: Any, attribute: str, scorers: calls.Scorers) -> None:
    from inspect import getattr_static, isroutine

    function = getattr(owner, attribute)
    if not (isroutine(function) or isinstance(function, functools.partial)):  # a class, or an object that is called
        owner, attribute = function if isinstance(function, type) else type(function), "__call__"
    declared = getattr_static(owner, attribute, None) if isinstance(owner, type) else None
    if isinstance(declared, (staticmethod, classmethod)):
        setattr(owner, attribute, type(declared)(calls.watched(declared.__func__, scorers)))
    else:
        setattr(owner, attribute, calls.watched(getattr(owner, attribute), scorers))
