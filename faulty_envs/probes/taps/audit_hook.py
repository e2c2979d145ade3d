"""The one audit hook, through which Python tells of a call before it makes it."""

from __future__ import annotations

import functools
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from faulty_envs.probes import own_errors

_handlers: dict[str, list[Callable[..., object]]] = {}


class _Thread(threading.local):
    is_listening = False


_thread = _Thread()


def intercept(event: str, handler: Callable[..., object]) -> None:
    """The handler gets the event's arguments. An error from it takes the call's place."""
    if not _handlers:
        sys.addaudithook(_hook)
    _handlers.setdefault(event, []).append(handler)


def listen(event: str, handler: Callable[..., object]) -> None:
    """Like `intercept`, for a probe: the handler is called through `unheard`."""
    intercept(event, functools.partial(unheard, handler))


def unheard(handler: Callable[..., object], *arguments: Any) -> None:
    """Call a listener, unless one is at work in this thread: what they do themselves is not the script's doing."""
    if _thread.is_listening:
        return
    _thread.is_listening = True
    try:
        with own_errors.reported():
            handler(*arguments)
    finally:
        _thread.is_listening = False


@contextmanager
def hearing(is_on: bool) -> Iterator[None]:
    """Off around work of our own. On again around a listener's wait, in which the script's signal handlers run."""
    was_listening, _thread.is_listening = _thread.is_listening, not is_on
    try:
        yield
    finally:
        _thread.is_listening = was_listening


def _hook(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _handlers:  # Python calls this for every `id()`
        for handler in _handlers[event]:
            handler(*arguments)
