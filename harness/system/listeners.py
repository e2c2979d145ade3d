"""This machine's addresses, and who listens on a port or a Unix socket of it."""

import os
import socket
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import psutil


def own_addresses() -> list[str]:
    found = (address for addresses in psutil.net_if_addrs().values() for address in addresses)
    return [each.address for each in found if each.family in (socket.AF_INET, socket.AF_INET6)]


def is_foreign(processes: Callable[[], list[psutil.Process]], place: int | str) -> bool:
    """Whether something listens there that is none of `processes`. If nothing does, a connection fails of itself."""
    if not _anything_listens(place):
        return False
    for process in processes():
        with suppress(psutil.Error):
            if _listens(process.net_connections("unix" if isinstance(place, str) else "inet"), place):
                return False
    return _anything_listens(place)  # one of `processes` may have closed it meanwhile


def _anything_listens(place: int | str) -> bool:
    if isinstance(place, str):  # the listener may lie in another namespace, or have given the path another way
        return os.path.exists(place)
    try:
        return _listens(psutil.net_connections("inet"), place)
    except psutil.AccessDenied:  # macOS shows only one's own
        return True


def _listens(sockets: Iterable[Any], place: int | str) -> bool:
    if isinstance(place, str):
        return any(each.laddr and _may_be(each.laddr, place) for each in sockets)
    return any(each.laddr and each.laddr.port == place and not each.raddr for each in sockets)


def _may_be(bound: str, path: str) -> bool:
    """A socket's name stays as it was given, which may be relative."""
    if os.path.isabs(bound):
        return os.path.realpath(bound) == path
    return os.path.basename(bound) == os.path.basename(path)
