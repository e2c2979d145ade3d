"""Refuse each connection that leads neither to the script's own processes nor to what `reach` names.

Settings: those of `Reach`, and `keeper_listens`, which leaves this machine's own addresses to the keeper.
"""

from __future__ import annotations

import errno
import functools
import os
import sys
import time
import weakref
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from types import ModuleType
from typing import TYPE_CHECKING, Any

from faulty_envs import journal
from faulty_envs.on_import import when_imported
from faulty_envs.probes import frames
from faulty_envs.probes.listeners.guard.ledger import Ledger
from faulty_envs.probes.taps import audit_hook, patching

if TYPE_CHECKING:
    from socket import socket as Socket

_MOST_REFUSALS = 20  # journalled for each destination, in each process
_ANSWER_SECONDS = 30.0
# These libraries ask unbidden, with no switch against it, and go on without an answer.
_IDLE_QUESTIONS = {
    "169.254.169.254": ("ray", "comet_ml"),  # which cloud is this?
    "metadata.google.internal": ("ray",),
    "updates.clear.ml": ("clearml",),
}


def install(settings: dict[str, Any]) -> None:
    when_imported("socket", lambda module: _Listener(settings, module).attach())


class ConnectionGuard:
    """`is_foreign` says whether something that the script did not start listens on a port or a socket's path."""

    def __init__(
        self, settings: dict[str, Any], write: Callable[..., None], is_foreign: Callable[[int | str], bool]
    ) -> None:
        from faulty_envs.probes.listeners.guard import reach  # it imports `socket`, which many a process never does

        self._rules, self.reach = reach, reach.Reach(settings)
        self._write, self._is_foreign = write, is_foreign
        self._refusals: Counter[tuple[str, int | None]] = Counter()

    def allows_address(self, address: str, port: int) -> bool:
        if self.reach.covers(address, port):
            return True
        return self.reach.is_this_machine(address) and not self._is_foreign(port)

    def allows_socket(self, path: str) -> bool:
        if self._rules.is_service(path) or self.reach.names_socket(path) or not os.path.exists(path):
            return True
        return not self._is_foreign(path)

    def allows_name(self, host: str) -> bool:
        """Looking a name up is the first half of a connection, and the last moment at which it has that name."""
        return bool(self._rules.address_of(host)) or self.reach.is_this_machine(host) or self.reach.names(host)

    def note_refusal(self, host: str, port: int | None, by: str) -> None:
        self._refusals[host, port] += 1
        if self._refusals[host, port] <= _MOST_REFUSALS:
            self._write("connection_stopped", host=host, port=port, by=by)


class _Listener:
    def __init__(self, settings: dict[str, Any], socket: ModuleType) -> None:
        self._settings, self._socket = settings, socket
        self._keeper_listens: bool = settings["keeper_listens"]
        self._ledger = Ledger(settings["run"])
        self._own: set[int | str] = set()
        self._bound: weakref.WeakSet[Socket] = weakref.WeakSet()

    @functools.cached_property
    def _guard(self) -> ConnectionGuard:
        return ConnectionGuard(self._settings, journal.write, self._ask_if_foreign)

    def attach(self) -> None:
        for event in ("socket.connect", "socket.sendto", "socket.sendmsg"):
            audit_hook.listen(event, self._connect)
        audit_hook.listen("socket.getaddrinfo", lambda host, port, *_: self._look_up(host, port))
        if not self._keeper_listens:
            audit_hook.listen("socket.bind", self._note_binding)
        if self._settings["reach"]:
            patching.wrap("socket:getaddrinfo", self._resolve, everywhere=False)

    def _look_up(self, host: Any, port: Any) -> None:
        name = host.decode("ascii", "replace") if isinstance(host, bytes) else host
        # With no port, nothing is about to be connected to.
        if isinstance(name, str) and port and not self._guard.allows_name(name):
            self._refuse(name, int(port) if str(port).isdigit() else None)

    def _connect(self, connection: Socket, address: Any) -> None:
        is_inet = connection.family in (self._socket.AF_INET, self._socket.AF_INET6)
        if is_inet and address and isinstance(address[0], str):
            self._connect_to_port(address[0], address[1])
        elif not is_inet and isinstance(address, (str, bytes)) and not self._keeper_listens:
            path = os.fsdecode(address)
            if "\0" not in path and not self._guard.allows_socket(os.path.realpath(path)):
                self._refuse(os.path.realpath(path), None)

    def _connect_to_port(self, host: str, port: int) -> None:
        if self._keeper_listens and self._guard.reach.is_this_machine(host):
            return
        if not self._guard.allows_address(host, port):
            self._refuse(host, port)

    def _refuse(self, host: str, port: int | None) -> None:
        if not any(library in sys.modules for library in _IDLE_QUESTIONS.get(host, ())):
            self._guard.note_refusal(host, port, frames.users_line())
        place = host if port is None else f"{host}:{port}"
        raise ConnectionRefusedError(errno.ECONNREFUSED, f"rl-harness refused to connect to {place}; see --reach")

    def _ask_if_foreign(self, place: int | str) -> bool:
        """Only the supervisor knows all the script's processes."""
        if place in self._own or self._listens_here(place):
            return False
        question = os.urandom(8).hex()
        journal.write("listener_sought", question=question, place=place)
        deadline = time.monotonic() + _ANSWER_SECONDS
        while (allowed := self._ledger.answer_to(question)) is None and time.monotonic() < deadline:
            time.sleep(0.005)
        if allowed:
            self._own.add(place)
        return not allowed

    def _note_binding(self, bound: Socket, _address: Any) -> None:
        with suppress(TypeError):  # a bare `_socket.socket`
            self._bound.add(bound)

    def _listens_here(self, place: int | str) -> bool:
        """As at each start of `asyncio` on Windows, which must not have to wait."""
        for bound in list(self._bound):
            with suppress(OSError):  # it is closed
                if bound.getsockname()[1:2] == (place,):
                    return True
        return False

    def _resolve(self, real: Callable[..., Any], host: Any, *arguments: Any, **keywords: Any) -> Any:
        """A large service gives other addresses each time that it is asked."""
        found = real(host, *arguments, **keywords)
        if isinstance(host, str):
            audit_hook.unheard(self._note_answer, host, found)
        return found

    def _note_answer(self, host: str, found: list[Any]) -> None:
        if self._guard.reach.names(host):
            self._guard.reach.note_answer(host, {entry[4][0] for entry in found})
