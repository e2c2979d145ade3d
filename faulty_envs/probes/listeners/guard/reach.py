"""What a script may connect to, beside what it started itself."""

from __future__ import annotations

import ipaddress
import os
import re
import socket
from collections.abc import Iterable
from typing import Any, NamedTuple

from faulty_envs.probes.listeners.guard.ledger import Ledger

ALL = "all"
_ENTRY = re.compile(r"(?:\[(?P<bracketed>[0-9a-f:.]+)\]|(?P<plain>\w[\w.-]*))(?::(?P<port>\d{1,5}))?")
# Port 0 receives nothing: a resolver connects to it to learn a route. 53 is the name servers'.
_HARMLESS_PORTS = (0, 53)
# The system's own services: names and users, logging, displays, sound, and GPUs.
_SERVICES = re.compile(
    r"(/private)?(/var)?/run/(nscd|systemd|dbus|avahi-daemon|nvidia[^/]*|mDNSResponder|syslog)(/|$)|/var/lib/sss/"
    r"|/dev/log$|/tmp/(\.X11-unix|\.ICE-unix|nvidia-mps)/|/run/user/\d+/(bus$|wayland|pulse/|pipewire|at-spi/)"
)


class Entry(NamedTuple):
    host: str  # or `all`, or the path of a Unix socket
    port: int | None = None


def parse(text: str) -> Entry:
    if text.startswith("/"):
        return Entry(text)
    text = text.strip().lower()
    if address_of(text):
        return Entry(text)
    match = _ENTRY.fullmatch(text)
    if not match or text.isdigit() or (match["port"] and not 0 < int(match["port"]) < 2**16):
        raise ValueError(f"expected HOST, HOST:PORT, the path of a socket or `all`, got {text!r}")
    return Entry(match["bracketed"] or match["plain"], int(match["port"]) if match["port"] else None)


def address_of(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    """None for a name."""
    try:
        address = ipaddress.ip_address(host.partition("%")[0])
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def is_service(path: str) -> bool:
    return bool(_SERVICES.match(path))


class Reach:
    """Settings: `reach`, `run`, and this machine's own `addresses`."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self._entries, self._ledger = [parse(text) for text in settings["reach"]], Ledger(settings["run"])
        self._addresses = set(map(address_of, settings["addresses"]))

    def is_this_machine(self, host: str) -> bool:
        """By an address, or by one of the names that need no name server."""
        if address := address_of(host):
            return address.is_loopback or address.is_unspecified or address in self._addresses
        name = host.lower()
        own_names = ("", "localhost", "ip6-localhost", socket.gethostname().lower().partition(".")[0])
        return name.partition(".")[0] in own_names or name.endswith(".localhost")

    def names_socket(self, path: str) -> bool:
        return any(os.path.realpath(entry.host) == path for entry in self._entries if entry.host.startswith("/"))

    def names(self, host: str, port: int | None = None) -> bool:
        """Without asking a name server. With no port, any will do."""
        return any(self._is_same(entry.host, host) for entry in self._for_port(port))

    def covers(self, address: str, port: int) -> bool:
        if port in _HARMLESS_PORTS or self.names(address, port):
            return True
        names = [entry.host for entry in self._for_port(port) if not address_of(entry.host)]
        return any(self._leads_to(name, address) for name in names if not self.is_this_machine(name))

    def note_answer(self, host: str, addresses: Iterable[str]) -> None:
        for address in addresses:
            self._ledger.note_address(host.lower(), str(address_of(address)))

    def _for_port(self, port: int | None) -> list[Entry]:
        hosts = (entry for entry in self._entries if not entry.host.startswith("/"))
        return [entry for entry in hosts if port is None or entry.port in (None, port)]

    def _leads_to(self, name: str, address: str) -> bool:
        address = str(address_of(address))
        if not self._ledger.has_address(name, address):
            try:
                self.note_answer(name, {str(found[4][0]) for found in socket.getaddrinfo(name, None)})
            except OSError:
                return False
        return self._ledger.has_address(name, address)

    def _is_same(self, named: str, host: str) -> bool:
        if named in (ALL, host.lower()) or (address_of(named) and address_of(named) == address_of(host)):
            return True
        return self.is_this_machine(named) and self.is_this_machine(host)
