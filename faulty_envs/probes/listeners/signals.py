"""Journal each run of one of the script's signal handlers. The script is still shown its own handler."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from faulty_envs import journal
from faulty_envs.probes import pauses
from faulty_envs.probes.taps.patching import wrap

_WARNINGS = ("SIGTERM", "SIGINT", "SIGHUP", "SIGUSR1", "SIGUSR2")  # a wrapper may pass one on as another


def install(settings: dict[str, Any]) -> None:
    pauses.install(settings["signal"])
    wrap("signal:signal", _set_handler)
    wrap("signal:getsignal", lambda real, number: _scripts_own(real(number)))


class _Heard:
    def __init__(self, handler: Callable[[int, Any], object]) -> None:
        self.handler = handler

    def __call__(self, *arguments: Any) -> object:
        journal.write("signal_heard", pid=os.getpid())
        return self.handler(*arguments)


def _set_handler(real: Callable[[int, Any], Any], signalnum: int, handler: Any) -> Any:
    import signal

    is_a_warning = any(signalnum == getattr(signal, name, None) for name in _WARNINGS)
    is_the_scripts = callable(handler) and handler is not signal.default_int_handler
    return _scripts_own(real(signalnum, _Heard(handler) if is_a_warning and is_the_scripts else handler))


def _scripts_own(handler: Any) -> Any:
    return handler.handler if isinstance(handler, _Heard) else handler
