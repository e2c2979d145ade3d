"""What faults do: to the process that they hit, or to a copy of what `step` or `reset` returned."""

from __future__ import annotations

import faulthandler
import os
import signal
import sys
import time
from collections.abc import Callable
from typing import Any

from faulty_envs.errors import EnvError, UnpicklableEnvError

#: Makes a corrupt copy of what `step` or `reset` returned.
Spoil = Callable[[tuple[Any, ...]], tuple[Any, ...]]


def raise_error(message: str, seconds: float) -> None:
    raise EnvError(message)


def raise_unpicklable(message: str, seconds: float) -> None:
    raise UnpicklableEnvError(message)


def exit_at_once(message: str, seconds: float) -> None:
    os._exit(1)


def kill(message: str, seconds: float) -> None:
    os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
    hang(message, seconds)


def segfault(message: str, seconds: float) -> None:
    if sys.platform == "win32":
        # ctypes turns an access violation into an OSError there.
        faulthandler.disable()
        signal.raise_signal(signal.SIGSEGV)
    else:
        import ctypes
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        ctypes.string_at(0)


def stall(message: str, seconds: float) -> None:
    time.sleep(seconds)


def hang(message: str, seconds: float) -> None:
    while True:
        time.sleep(60)


def freeze(message: str, seconds: float) -> None:
    if sys.platform == "win32":
        import ctypes

        this_process = ctypes.c_void_p(-1)
        ctypes.windll.ntdll.NtSuspendProcess(this_process)
    else:
        os.kill(os.getpid(), signal.SIGSTOP)
    hang(message, seconds)  # it is woken to give its stack, and must not carry on afterwards


def reward_of(value: float | None) -> Spoil:
    return lambda result: (result[0], value, *result[2:])


def observation_of(value: float) -> Spoil:
    def fill(array: Any) -> Any:
        filled = array.astype(array.dtype if array.dtype.kind == "f" else "float32")
        filled.fill(value)
        return filled

    return lambda result: (_each_array(fill, result[0]), *result[1:])


def observation_sized(new_size: Callable[[int], int]) -> Spoil:
    def resize(array: Any) -> Any:
        import numpy as np

        return np.resize(array, new_size(array.size))

    return lambda result: (_each_array(resize, result[0]), *result[1:])


def _each_array(change: Callable[[Any], Any], observation: Any) -> Any:
    import numpy as np

    if isinstance(observation, dict):
        return {key: _each_array(change, part) for key, part in observation.items()}
    if isinstance(observation, tuple):
        return tuple(_each_array(change, part) for part in observation)
    return change(np.asarray(observation))
