"""Make a process wait, before some system calls, for another one's answer: see seccomp_unotify(2)."""

import ctypes
import errno
import fcntl
import os
import select
import struct
import sys
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from harness.system.kernel.libc import give_up_privileges, syscall
from harness.system.kernel.numbers import ARCHITECTURE, NAMES, NUMBERS

assert sys.platform == "linux"

_SET_FILTER = 1
# No slow mitigation of speculation, a listener, and no signal cuts a call short once the listener has it.
_FLAGS = 1 << 2 | 1 << 3 | 1 << 5
_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_ALLOW, _ASK, _FAIL = 0x7FFF0000, 0x7FC00000, 0x00050000
_NUMBER_AT, _ARCHITECTURE_AT, _ARGUMENTS_AT = 0, 4, 16
_RECEIVE, _SEND, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x40082104
_CONTINUE, _WAKE_ON_THE_SAME_CORE = 1, 1
_NOTIFICATION = struct.Struct("=QIIiIQ6Q")


class Condition(NamedTuple):
    """Ask only if an argument has one of these bits."""

    argument: int
    bits: int


class SystemCall(NamedTuple):
    ticket: int
    thread: int
    name: str
    arguments: tuple[int, ...]


def is_usable() -> bool:
    """A filter holds only the thread that sets it, so a spare one can try. A process can have just one listener."""
    if not ARCHITECTURE or struct.calcsize("P") != 8 or not _may_read_a_childs_memory():
        return False
    with ThreadPoolExecutor(1) as spare:
        try:
            os.close(spare.submit(ask_before, {}).result())
        except OSError:
            return False
    return True


def _may_read_a_childs_memory() -> bool:
    yama = Path("/proc/sys/kernel/yama/ptrace_scope")
    return not yama.exists() or int(yama.read_text()) <= 1


def ask_before(calls: Mapping[str, Condition | None]) -> int:
    """Hold this thread, and all that it starts. Gives the descriptor for a `Notifier`."""
    program = [
        (_LOAD, 0, 0, _ARCHITECTURE_AT),
        (_IF_EQUAL, 1, 0, ARCHITECTURE),
        (_RETURN, 0, 0, _ALLOW),
        (_LOAD, 0, 0, _NUMBER_AT),
        # What goes through a ring passes no filter. Its users fall back to plain calls, as they must in containers.
        (_IF_EQUAL, 0, 1, NUMBERS["io_uring_setup"]),
        (_RETURN, 0, 0, _FAIL | errno.ENOSYS),
    ]
    for name in sorted(calls.keys() & NUMBERS.keys()):
        steps = _steps(calls[name])
        program += [(_IF_EQUAL, 0, len(steps), NUMBERS[name]), *steps]
    program.append((_RETURN, 0, 0, _ALLOW))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    give_up_privileges()
    return syscall(NUMBERS["seccomp"], _SET_FILTER, _FLAGS, struct.pack("HP", len(program), ctypes.addressof(code)))


def _steps(condition: Condition | None) -> list[tuple[int, int, int, int]]:
    """Each is an operation, how many steps to skip if its test holds and if not, and a value."""
    if condition is None:
        return [(_RETURN, 0, 0, _ASK)]
    return [
        (_LOAD, 0, 0, _ARGUMENTS_AT + 8 * condition.argument),
        (_IF_ANY_BIT, 0, 1, condition.bits),
        (_RETURN, 0, 0, _ASK),
        (_RETURN, 0, 0, _ALLOW),
    ]


class Notifier:
    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self._poll = select.poll()
        self._poll.register(descriptor, select.POLLIN)
        with suppress(OSError):  # before Linux 6.6
            fcntl.ioctl(descriptor, _SET_FLAGS, _WAKE_ON_THE_SAME_CORE)

    def receive(self) -> SystemCall | None:
        """None if no call waits. EOFError once all the processes that could make one are gone."""
        [(_, state)] = self._poll.poll(0) or [(0, 0)]
        if state & select.POLLHUP:
            raise EOFError
        notification = bytearray(_NOTIFICATION.size)
        if not state & select.POLLIN or not self._control(_RECEIVE, notification):
            return None
        ticket, thread, _, number, _, _, *arguments = _NOTIFICATION.unpack(notification)
        return SystemCall(ticket, thread, NAMES[number], tuple(arguments))

    def answer(self, call: SystemCall, error: int) -> None:
        """With an `error` of 0, the call goes ahead."""
        self._control(_SEND, bytearray(struct.pack("=QqiI", call.ticket, 0, -error, 0 if error else _CONTINUE)))

    def _control(self, request: int, data: bytearray) -> bool:
        """False if the caller has died meanwhile."""
        while True:
            try:
                fcntl.ioctl(self.descriptor, request, data)
            except InterruptedError:
                continue
            except FileNotFoundError:
                return False
            return True
