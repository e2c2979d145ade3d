"""The kernel's half of the guard: a new process enters it, and the keeper answers that process's calls."""

import errno
import os
import socket
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from faulty_envs.journal import Journal
from faulty_envs.probes import own_errors
from faulty_envs.probes.file_names import within
from faulty_envs.probes.listeners.file_journal import FileJournal
from faulty_envs.probes.listeners.guard.connections import ConnectionGuard
from faulty_envs.probes.listeners.guard.fence import SHARED_MEMORY, Fence
from faulty_envs.probes.listeners.guard.writes import WriteGuard
from harness.system.kernel import landlock, seccomp
from harness.system.kernel.calls import CHANGING, CONNECTING, Caller
from harness.system.listeners import is_foreign


def enter(orders: dict[str, Any], to_keeper: socket.socket) -> None:
    """`orders` hold the settings of the listeners inside the script: `connections`, `writes` and `files`."""
    try:
        if orders["landlock"] and orders["writes"]:
            landlock.write_only_in(Fence(orders["writes"]).writable_folders())
        if orders["connections"]["keeper_listens"]:
            descriptor = seccomp.ask_before(CONNECTING | (CHANGING if orders["writes"] else {}))
            socket.send_fds(to_keeper, [b"."], [descriptor])
            os.close(descriptor)
    except OSError as error:
        own_errors.report(error)
        raise


class Warden:
    """Answers the calls of one launch."""

    def __init__(self, orders: dict[str, Any], descriptor: int, processes: Callable[[], list[psutil.Process]]) -> None:
        self._listener = seccomp.Notifier(descriptor)
        self._run = Path(orders["connections"]["run"])
        self._journal: Journal | None = None
        self._connections = ConnectionGuard(orders["connections"], self._write, partial(is_foreign, processes))
        self._writes = WriteGuard(orders["writes"], self._write) if orders["writes"] else None
        self._files = FileJournal(orders["files"], self._write)

    def fileno(self) -> int:
        return self._listener.descriptor

    def answer_one(self) -> None:
        """EOFError once the launch has no process left."""
        if call := self._listener.receive():
            try:
                error = self._judge(call)
            except Exception as our_own:
                own_errors.report(our_own, self._write)
                error = errno.EACCES
            self._listener.answer(call, error)

    def close(self) -> None:
        os.close(self._listener.descriptor)
        if self._journal:
            self._journal.close()

    def _judge(self, call: seccomp.SystemCall) -> int:
        """The error that the call is to fail with, or 0."""
        caller = Caller(call)
        return self._judge_connection(caller) if call.name in CONNECTING else self._judge_changes(caller)

    def _judge_changes(self, caller: Caller) -> int:
        assert self._writes
        try:
            changes = caller.changes()
        except OSError:  # Landlock still holds it
            return 0
        for change in changes:
            if not self._writes.allows(change, caller.program):
                return errno.EACCES
            if not within(change.path, SHARED_MEMORY):  # semaphores are no output
                self._files.see_change(change)
        return 0

    def _judge_connection(self, caller: Caller) -> int:
        try:
            destination = caller.destination()
        except PermissionError:
            self._connections.note_refusal("a hidden address", None, caller.program())
            return errno.ECONNREFUSED
        except OSError as error:
            return errno.EBADF if error.errno == errno.ENOENT else errno.EFAULT
        if isinstance(destination, str) and not self._allows_socket(path := os.path.realpath(destination)):
            self._connections.note_refusal(path, None, caller.program())
        elif isinstance(destination, tuple) and not self._connections.allows_address(*destination):
            self._connections.note_refusal(*destination, caller.program())
        else:
            return 0
        return errno.ECONNREFUSED

    def _allows_socket(self, path: str) -> bool:
        is_in_own_folder = self._writes is not None and self._writes.fence.is_own(path)
        return is_in_own_folder or self._connections.allows_socket(path)

    def _write(self, event: str, **fields: object) -> None:
        self._journal = self._journal or Journal(self._run)
        self._journal.write({"event": event, **fields})
