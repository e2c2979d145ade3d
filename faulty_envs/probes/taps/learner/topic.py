"""Something that happens in a learner, and those who listen to it."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from faulty_envs.on_import import when_imported
from faulty_envs.probes import own_errors
from faulty_envs.probes.taps.learner.library import is_capturing

_patched: set[Callable[[Any], None]] = set()


def patch_once(module: str, patch: Callable[[Any], None]) -> None:
    """`patch` is given the module, now or when the script imports it."""
    if patch not in _patched:
        _patched.add(patch)
        when_imported(module, patch)


class Topic:
    """`patch` makes `module` tell this topic. Several topics may share one."""

    def __init__(self, patch: Callable[[Any], None] | None = None, module: str = "torch") -> None:
        self._patch, self._module = patch, module
        self.listeners: list[Callable[..., None]] = []

    def subscribe(self, listener: Callable[..., None]) -> None:
        self.listeners.append(listener)
        if self._patch:
            patch_once(self._module, self._patch)

    def tell(self, *arguments: Any) -> None:
        if self is not captured and is_capturing():
            captured.tell()
            return
        with own_errors.reported():
            for listener in self.listeners:
                listener(*arguments)


#: Told in place of any other topic while a CUDA graph is recorded. Its replays run no Python, so nobody hears of them.
captured = Topic()


def after_method(find_class: Callable[[Any], type], name: str) -> Topic:
    """A topic that is told the object, each time that this method of a class of torch's has returned."""

    def patch(torch: Any) -> None:
        real = getattr(find_class(torch), name)

        @functools.wraps(real)
        def method(self: Any, /, *arguments: Any, **keywords: Any) -> Any:
            result = real(self, *arguments, **keywords)
            topic.tell(self)
            return result

        setattr(find_class(torch), name, method)

    topic = Topic(patch)
    return topic
