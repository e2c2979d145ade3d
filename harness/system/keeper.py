"""The root of a tree of processes on POSIX. It holds warm imports, and forks a fresh process for each `Launch`.

Orphans become its children, so even one that starts its own session is found. When the supervisor dies, it
kills them all. Requests and answers are lines of JSON on its standard streams. On Linux it also answers the system
calls that a guarded launch must ask about.
"""

import atexit
import ctypes
import gc
import json
import os
import select
import shutil
import signal
import socket
import sys
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, NoReturn

import psutil

from harness.system.launch import Launch
from harness.system.processes import alive, kill_all

if TYPE_CHECKING:
    from harness.system.kernel.guard import Warden

assert sys.platform != "win32"

_SET_PARENT_DEATH_SIGNAL, _SET_CHILD_SUBREAPER = 1, 36


def descendants(root: psutil.Process) -> list[psutil.Process]:
    with suppress(psutil.NoSuchProcess):
        return [process for process in root.children(recursive=True) if alive(process)]
    return []


def main() -> None:
    status = [1]
    # First in, so last out: a fork runs its exit handlers, but skips the slow teardown of every module.
    atexit.register(lambda: _exit(status[0]))
    _prctl(_SET_CHILD_SUBREAPER, 1)
    launch = _Keeper().serve()
    if launch.command:
        _execute(launch.command)
    import_module(launch.module).main()
    status[0] = 0


class _Keeper:
    def __init__(self) -> None:
        self._supervisor, self._first = os.getppid(), 0
        self._warden: Warden | None = None
        self._requests, self._answers = os.fdopen(os.dup(0), "rb"), os.dup(1)
        with open(os.devnull, "r+b") as nothing:  # a module may print as it is imported
            os.dup2(nothing.fileno(), 0)
            os.dup2(nothing.fileno(), 1)
        self._woken, self._wake = os.pipe()
        os.set_blocking(self._wake, False)
        signal.set_wakeup_fd(self._wake)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.signal(signal.SIGTERM, lambda *_: self._end())

    def serve(self) -> Launch:
        """Returns only in a new process."""
        litter = None
        # A fork of the supervisor may hold the pipe open, so the parent is watched too.
        while os.getppid() == self._supervisor:
            calls = [self._warden.fileno()] if self._warden else []
            ready = select.select([self._requests.fileno(), self._woken, *calls], [], [], 0.5)[0]
            if calls and calls[0] in ready:
                self._answer_a_call()
            if self._woken in ready:
                os.read(self._woken, 4096)
            self._reap()
            if self._requests.fileno() in ready:
                if not (line := self._requests.readline()).endswith(b"\n"):
                    break
                launch = Launch(*json.loads(line))
                litter = launch.litter
                if self._fork(launch):
                    return launch
                self._answer(self._first)
        self._end(litter)

    def _fork(self, launch: Launch) -> bool:
        """True in the new process."""
        self._dismiss_warden()
        if launch.module:
            _import_all(launch)
        if launch.guard:
            from harness.system.kernel import guard
        near, far = socket.socketpair()
        with near, far:
            self._first = os.fork()
            if not self._first:
                self._let_go()
                _set_up(launch)
                if launch.guard:
                    guard.enter(launch.guard, far)
                return True
            far.close()
            if launch.guard:
                for descriptor in socket.recv_fds(near, 1, 1)[1]:
                    self._warden = guard.Warden(launch.guard, descriptor, lambda: descendants(psutil.Process()))
        return False

    def _answer_a_call(self) -> None:
        assert self._warden
        try:
            self._warden.answer_one()
        except EOFError:
            self._dismiss_warden()

    def _dismiss_warden(self) -> None:
        if self._warden:
            self._warden.close()
        self._warden = None

    def _reap(self) -> None:
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._first:
                    self._first = 0
                    self._answer(os.waitstatus_to_exitcode(ended[1]))

    def _answer(self, number: int) -> None:
        with suppress(BrokenPipeError):
            os.write(self._answers, b"%d\n" % number)

    def _let_go(self) -> None:
        signal.set_wakeup_fd(-1)
        for number in (signal.SIGCHLD, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)
        self._requests.close()
        for descriptor in (self._answers, self._woken, self._wake):
            os.close(descriptor)

    def _end(self, litter: str | None = None) -> NoReturn:
        try:
            kill_all(lambda: descendants(psutil.Process()))
            self._reap()
            if litter:
                shutil.rmtree(litter, ignore_errors=True)
        finally:
            os._exit(0)


def _import_all(launch: Launch) -> None:
    gc.disable()  # collecting in the middle of torch's import finds nothing, and takes a fifth of the time
    for module in (launch.module, *launch.imports):
        with suppress(Exception):  # the fork meets the same error, and reports it
            import_module(module)
    if launch.lazy_imports:
        import_module(launch.module).import_libraries(launch)
    gc.freeze()
    gc.enable()


def _set_up(launch: Launch) -> None:
    os.setsid()
    _prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
    with open(launch.output, "ab") as output:
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
    os.environ.clear()
    os.environ.update(launch.environment)
    if launch.folder:
        os.chdir(launch.folder)


def _execute(command: tuple[str, ...]) -> NoReturn:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, which a program would inherit
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        print(f"cannot run {command[0]}: {error.strerror}", file=sys.stderr)
        _exit(127)


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, ctypes.c_ulong(value), 0, 0, 0)


def _exit(status: int) -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        with suppress(Exception):
            stream.flush()
    os._exit(status)
