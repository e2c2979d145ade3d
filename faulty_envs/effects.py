"""What each kind of fault does."""

import ctypes
import faulthandler
import os
import signal
import sys
import time
from typing import Any

import numpy as np

from faulty_envs.errors import EnvError, UnpicklableEnvError
from faulty_envs.schedule import Fault
from faulty_envs.spec import Kind


def strike(fault: Fault, where: str) -> None:
    """Crash or stall this process. Only a `stall` returns."""
    match fault.kind:
        case "raise":
            raise EnvError(f"simulated crash {where}")
        case "unpicklable":
            raise UnpicklableEnvError(f"simulated crash {where}")
        case "stall":
            time.sleep(fault.seconds or 0)
            return
        case "exit":
            os._exit(1)
        case "kill":
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        case "segfault":
            _segfault()
        case "freeze":
            import psutil

            psutil.Process().suspend()
    # A frozen process is woken to give its stack, and must not carry on afterwards.
    while True:
        time.sleep(60)


def _segfault() -> None:
    if sys.platform == "win32":
        # ctypes turns an access violation into an OSError there.
        faulthandler.disable()
        signal.raise_signal(signal.SIGSEGV)
    else:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        ctypes.string_at(0)


def corrupt(kind: Kind, result: tuple[Any, ...]) -> tuple[Any, ...]:
    """Spoil a copy of what `step` or `reset` returned; the env's own state stays as it is."""
    if kind == "nan_reward":
        return (result[0], float("nan"), *result[2:])
    return (_spoil(kind, result[0]), *result[1:])


def _spoil(kind: Kind, observation: Any) -> Any:
    if isinstance(observation, dict):
        return {key: _spoil(kind, part) for key, part in observation.items()}
    if isinstance(observation, tuple):
        return tuple(_spoil(kind, part) for part in observation)
    array = np.asarray(observation)
    if kind == "bad_shape":
        return np.resize(array, array.size + 1)
    return np.full(array.shape, np.nan, array.dtype if array.dtype.kind == "f" else np.float32)
