"""Put the learner's clocks ahead by as much as the supervisor says, so that an hourly save comes within seconds.

The standard library and torch keep the true time, since their timeouts must not run out.
"""

from __future__ import annotations

import ctypes
import datetime
import gc
import mmap
import struct
import sys
import threading
import time
from collections.abc import Callable
from functools import cache
from typing import Any

from faulty_envs.probes import frames, pauses
from faulty_envs.probes.listeners.digests import training
from faulty_envs.probes.taps.patching import wrap

#: A file among the pauses, which holds the seconds to add.
LEAD_FILE, LEAD = "clock", struct.Struct("d")
_LONG_WAIT, _SHORT_WAIT = 60, 0.05


def install(settings: dict[str, Any]) -> None:
    for name in ("time", "monotonic", "perf_counter"):
        setattr(time, name, _Clock(getattr(time, name), 1))
        setattr(time, f"{name}_ns", _Clock(getattr(time, f"{name}_ns"), 10**9))
    _put_dates_ahead()
    wrap("time:sleep", lambda real, seconds: _wait(real, seconds))
    wrap("threading:Event.wait", lambda real, event, timeout=None: _wait(lambda part: real(event, part), timeout))


@cache
def _shared() -> mmap.mmap:
    with open(pauses.path(LEAD_FILE), "rb") as file:
        return mmap.mmap(file.fileno(), LEAD.size, access=mmap.ACCESS_READ)


def _lead() -> float:
    return float(LEAD.unpack_from(_shared())[0]) if training.has_updated() else 0.0


def _lead_for_the_caller() -> float:
    caller = sys._getframe(2)
    file, module = caller.f_code.co_filename, str(caller.f_globals.get("__name__"))
    return 0.0 if frames.is_ours(file) or frames.is_standard(file) or module.startswith("torch.") else _lead()


class _Clock:
    """Not a function, which would turn into a method in a class that keeps it."""

    def __init__(self, real: Callable[[], Any], units_in_a_second: int) -> None:
        self._real, self._units, self.__name__ = real, units_in_a_second, real.__name__
        self.__module__ = "time"

    def __call__(self) -> Any:
        now = self._real()
        return now + type(now)(_lead_for_the_caller() * self._units)

    def __reduce__(self) -> str:
        return self.__name__


def _put_dates_ahead() -> None:
    """In the class itself: a subclass would show in pickles, and to `isinstance`."""
    methods = gc.get_referents(vars(datetime.datetime))[0]

    def ahead(real: Any) -> Any:
        def now(kind: type, *arguments: Any, **keywords: Any) -> Any:
            return real(kind, *arguments, **keywords) + datetime.timedelta(seconds=_lead_for_the_caller())

        return classmethod(now)

    methods.update({name: ahead(methods[name]) for name in ("now", "utcnow") if name in methods})
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(datetime.datetime))


def _wait(wait: Callable[[Any], Any], seconds: float | None) -> Any:
    """A thread that sleeps from one save to the next goes by the fast clock too."""
    if seconds is None or seconds < _LONG_WAIT or threading.current_thread() is threading.main_thread():
        return wait(seconds)
    end = time.monotonic() + _lead() + seconds
    while not (result := wait(_SHORT_WAIT)) and time.monotonic() + _lead() < end:
        pass
    return result
