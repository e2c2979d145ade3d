"""Hold the script at an exact point until the supervisor has looked at it, or struck.

The two talk through small files in one folder, which reaches every process of the script on every system.
"""

from __future__ import annotations

import os
import signal
import time
from itertools import count
from typing import Any

from faulty_envs import journal
from faulty_envs.probes.taps import processes

FOLDER = "pauses"
AT_UPDATE = "update"  # holds a number: pause after each update from that one on
GO, SIGTERM = "go", "sigterm"

_tickets = count(1)
_inherited_handlers: list[object] = []
_warning = signal.SIGTERM


def install(warning: str) -> None:
    """`warning` names the signal that the scheduler sends."""
    global _warning
    _warning = signal.Signals[warning]
    processes.after_fork(in_child=lambda: _inherited_handlers.append(signal.getsignal(_warning)))


def path(name: str) -> str:
    return os.path.join(os.environ[journal.RUN_VARIABLE], FOLDER, name)


def due_at_update(n: int) -> bool:
    text = _read(AT_UPDATE)
    return text is not None and n >= int(text)


def tell(event: str, pause: bool, **fields: Any) -> str:
    """Journal the event. With `pause`, wait for the answer; the run's deadline ends a wait that gets none."""
    if not pause:
        journal.write(event, pid=os.getpid(), **fields)
        return GO
    ticket = f"{os.getpid()}-{next(_tickets)}"
    handler = signal.getsignal(_warning)
    catches = callable(handler) and handler not in _inherited_handlers
    journal.write(event, pid=os.getpid(), ticket=ticket, catches_sigterm=catches, **fields)
    while (answer := _read(ticket)) is None:
        time.sleep(0.002)
    if answer == SIGTERM:  # on Windows, where no other process can send one
        signal.raise_signal(signal.SIGTERM)
        return GO
    return answer


def _read(name: str) -> str | None:
    """The supervisor ends what it writes with a newline."""
    if not os.access(path(name), os.F_OK):
        return None
    try:
        with open(path(name), encoding="ascii") as file:
            text = file.read()
    except OSError:
        return None
    return text[:-1] if text.endswith("\n") else None
