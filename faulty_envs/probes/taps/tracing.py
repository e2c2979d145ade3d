"""Python's one trace function, shared by those who follow the lines of some frames. It is set only while one does."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any

#: Asked of each new frame. It gives a function to tell of each of that frame's events, or None.
Tracer = Callable[[FrameType], Any]

_tracers: list[Tracer] = []


def start(tracer: Tracer) -> None:
    if tracer not in _tracers:
        _tracers.append(tracer)
    _set(_see_call)


def stop(tracer: Tracer) -> None:
    if tracer in _tracers:
        _tracers.remove(tracer)
        if not _tracers:
            _set(None)


def _set(function: Callable[..., Any] | None) -> None:
    threading.settrace(function)
    sys.settrace(function)


def _see_call(frame: FrameType, event: str, _: object) -> Any:
    followers = [follower for tracer in _tracers if (follower := tracer(frame))]

    def tell(frame: FrameType, event: str, _: object) -> Any:
        for follower in followers:
            follower(frame, event)
        return tell

    return tell if followers else None
