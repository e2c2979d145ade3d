"""What a waiting system call would do, read from its caller's memory."""

import os
import re
import socket
import struct
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from faulty_envs.probes.taps.files import WRITING, Change, Kind, change_of, kind_of_opening
from harness.system.kernel.seccomp import Condition, SystemCall

_WORKING_FOLDER, _NO_FOLLOW, _FOLLOW = -100, 0x100, 0x400
_LONGEST_PATH, _LONGEST_ADDRESS = 4096, 128
# These lead somewhere else in each process.
_OWN = re.compile(r"/proc/(?:self|thread-self)(?=/)|/dev(?=/fd/)")
_STREAMS = {"/dev/stdin": "/dev/fd/0", "/dev/stdout": "/dev/fd/1", "/dev/stderr": "/dev/fd/2"}


class _Name(NamedTuple):
    """Which of a call's arguments hold a path, and the folder that it starts from."""

    path: int
    folder: int | None = None


_PLAIN, _AT = _Name(0), _Name(1, 0)
_ONE_NAME: dict[str, tuple[Kind, _Name]] = {
    "creat": ("write", _PLAIN),
    "mkdir": ("mkdir", _PLAIN),
    "mkdirat": ("mkdir", _AT),
    "mknod": ("link", _PLAIN),
    "mknodat": ("link", _AT),
    "symlink": ("link", _Name(1)),
    "symlinkat": ("link", _Name(2, 1)),
    "rmdir": ("remove", _PLAIN),
    "unlink": ("remove", _PLAIN),
    "unlinkat": ("remove", _AT),
    **dict.fromkeys(("truncate", "chmod", "chown", "utime", "utimes", "setxattr", "removexattr"), ("edit", _PLAIN)),
    **dict.fromkeys(("lchown", "lsetxattr", "lremovexattr"), ("edit", _PLAIN)),
    **dict.fromkeys(("fchmodat", "fchmodat2", "fchownat", "futimesat", "utimensat"), ("edit", _AT)),
}
_NEVER_FOLLOW = ("lchown", "lsetxattr", "lremovexattr")
_FLAGS_ARGUMENT = {"fchmodat2": 3, "utimensat": 3, "fchownat": 4}
_TWO_NAMES = {
    **dict.fromkeys(("rename", "link"), (_PLAIN, _Name(1))),
    **dict.fromkeys(("renameat", "renameat2", "linkat"), (_AT, _Name(3, 2))),
}

CHANGING: dict[str, Condition | None] = {
    **dict.fromkeys((*_ONE_NAME, *_TWO_NAMES, "openat2", "bind")),
    "open": Condition(1, WRITING),
    "openat": Condition(2, WRITING),
}
CONNECTING: dict[str, Condition | None] = {"connect": None, "sendto": Condition(5, 0xFFFFFFFF)}  # with an address


class Caller:
    """Reading raises OSError if the caller is gone, hides its memory, or gave a bad pointer."""

    def __init__(self, call: SystemCall) -> None:
        self._name, self._arguments, self._proc = call.name, call.arguments, f"/proc/{call.thread}"

    def program(self) -> str:
        with suppress(OSError):
            words = Path(self._proc, "cmdline").read_bytes().split(b"\0")
            return os.path.basename(words[0].decode(errors="replace"))
        return ""

    def changes(self) -> list[Change]:
        if self._name in _TWO_NAMES:
            return self._second_name()
        if self._name == "bind":
            address = self._address(1, 2)
            return [change_of("link", address)] if isinstance(address, str) else []
        kind, name = _ONE_NAME.get(self._name) or self._opening()
        if kind is None or not (path := self._path(name)):
            return []
        flags = self._arguments[_FLAGS_ARGUMENT[self._name]] if self._name in _FLAGS_ARGUMENT else 0
        stays_at_the_link = self._name in _NEVER_FOLLOW or flags & _NO_FOLLOW
        return [change_of(kind, path, follows=False if stays_at_the_link else None)]

    def destination(self) -> tuple[str, int] | str | None:
        """An address and a port, or the path of a Unix socket."""
        return self._address(1, 2) if self._name == "connect" else self._address(4, 5)

    def _opening(self) -> tuple[Kind | None, _Name]:
        if self._name == "open":
            return kind_of_opening(self._arguments[1]), _PLAIN
        flags = self._arguments[2]
        if self._name == "openat2":
            [flags] = struct.unpack("Q", self._read(flags, 8))
        return kind_of_opening(flags), _AT

    def _second_name(self) -> list[Change]:
        old, new = (self._path(name) for name in _TWO_NAMES[self._name])
        if not new:
            return []
        if not old:  # a file that has only a descriptor
            return [change_of("link", new)]
        if self._name.startswith("rename"):
            moved = change_of("move", old)
            return [moved, change_of("rename", new, moved.path)]
        linked = change_of("edit", old, follows=self._name == "linkat" and bool(self._arguments[4] & _FOLLOW))
        return [linked, change_of("link", new, linked.path)]

    def _path(self, name: _Name) -> str:
        """Empty for a call that goes by a descriptor alone."""
        pointer = self._arguments[name.path]
        given = self._read(pointer, _LONGEST_PATH).partition(b"\0")[0] if pointer else b""
        [folder] = struct.unpack("i4x", struct.pack("Q", self._arguments[name.folder or 0]))
        return self._as_seen_from_here(given, _WORKING_FOLDER if name.folder is None else folder) if given else ""

    def _as_seen_from_here(self, given: bytes, folder: int) -> str:
        path = os.fsdecode(given)
        path = _STREAMS.get(path, path)
        if own := _OWN.match(path):
            return self._proc + path[own.end() :]
        if os.path.isabs(path):
            return path
        start = os.readlink(f"{self._proc}/cwd" if folder == _WORKING_FOLDER else f"{self._proc}/fd/{folder}")
        return os.path.join(start, path)

    def _address(self, pointer: int, length: int) -> tuple[str, int] | str | None:
        size = min(self._arguments[length] & 0xFFFFFFFF, _LONGEST_ADDRESS)
        data = self._read(self._arguments[pointer], size).ljust(_LONGEST_ADDRESS, b"\0")
        [family], [port] = struct.unpack_from("H", data), struct.unpack_from("!H", data, 2)
        if family == socket.AF_INET:
            return socket.inet_ntop(family, data[4:8]), port
        if family == socket.AF_INET6:
            return socket.inet_ntop(family, data[8:24]), port
        if family == socket.AF_UNIX and (path := data[2:].partition(b"\0")[0]):
            return self._as_seen_from_here(path, _WORKING_FOLDER)
        return None

    def _read(self, pointer: int, size: int) -> bytes:
        """Fewer bytes, if the memory ends there."""
        memory = os.open(f"{self._proc}/mem", os.O_RDONLY)
        try:
            return os.pread(memory, size, pointer & (2**56 - 1))  # Arm keeps tags in the top byte
        finally:
            os.close(memory)
