"""How a tap hears of what the script does: it puts a function of ours around another, which tells a `Topic`."""

from __future__ import annotations

import functools
import os
import pathlib
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from faulty_envs.on_import import when_imported

_RENAMED = {"open": ("bltn_open", "_builtin_open")}  # by `tarfile` and `bz2`


class Topic:
    """Something that the script does, and those who listen to it.

    The `patches` make it heard, and wait for a listener. Topics may share one, so it must bear being called again.
    """

    def __init__(self, *patches: Callable[[], object]) -> None:
        self._patches = patches
        self.listeners: list[Callable[..., Any]] = []

    def subscribe(self, listener: Callable[..., Any]) -> None:
        for patch in self._patches:
            patch()
        self.listeners.append(listener)

    def tell(self, *arguments: Any) -> None:
        for listener in self.listeners:
            listener(*arguments)


def wrapping(place: str, around: Callable[..., Any], everywhere: bool = True) -> Callable[[], None]:
    """`wrap`, as a patch for a `Topic`."""
    return functools.partial(wrap, place, around, everywhere)


def changing(module: str, patch: Callable[[Any], None]) -> Callable[[], None]:
    """`patch_once`, as a patch for a `Topic`."""
    return functools.partial(patch_once, module, patch)


@functools.cache
def patch_once(module: str, patch: Callable[[Any], None]) -> None:
    """For what `wrap` cannot do. `patch` is given the module, now or when the script imports it."""
    when_imported(module, patch)


@functools.cache
def wrap(place: str, around: Callable[..., Any], everywhere: bool = True) -> None:
    """Make each call of `place`, such as `subprocess:Popen.wait`, one of `around(real, *arguments, **keywords)`.

    That happens once, when the module is imported, and only if this system or version has the function. `everywhere`
    includes the modules that have imported it already, as `torch` has imported `save` in a warm fork.
    """
    module_name, _, attribute = place.partition(":")
    *owners, name = attribute.split(".")

    def attach(module: ModuleType) -> None:
        owner: Any = module
        for each in owners:
            owner = getattr(owner, each, None)
        if owner is None or (real := getattr(owner, name, None)) is None:
            return

        @functools.wraps(real)
        def wrapper(*arguments: Any, **keywords: Any) -> Any:
            return around(real, *arguments, **keywords)

        if not owners:  # pickle finds a function by these, and NumPy's draws go by the names of methods
            wrapper.__module__, wrapper.__qualname__ = module_name, name
        setattr(owner, name, wrapper)
        _replace_in_tables(name, real, wrapper)
        if everywhere and not owners:
            _replace_in_modules(name, real, wrapper)

    when_imported(module_name, attach)


def _replace_in_tables(name: str, real: Any, wrapper: Any) -> None:
    for abilities in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
        if real in abilities:
            abilities.add(wrapper)
    accessor = getattr(pathlib, "_normal_accessor", None)  # before Python 3.11
    if getattr(accessor, name, None) is real:
        setattr(accessor, name, wrapper)


def _replace_in_modules(name: str, real: Any, wrapper: Any) -> None:
    for module in list(sys.modules.values()):
        if type(module) is ModuleType:  # a lazy one would load as it is looked at
            for each in (name, *_RENAMED.get(name, ())):
                if vars(module).get(each) is real:
                    setattr(module, each, wrapper)
