"""Landlock, as in landlock(7). Its three calls are less code than a binding, and none of those has a stable release."""

import os
import struct
import sys
from collections.abc import Iterable
from contextlib import suppress

from harness.system.kernel.libc import give_up_privileges, syscall

assert sys.platform == "linux"

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION, _PATH_BENEATH = 1, 1
_WRITE_FILE, _REFER, _TRUNCATE = 1 << 1, 1 << 13, 1 << 14
_REMOVE_AND_MAKE = sum(1 << bit for bit in range(4, 13))
_SCOPE_SIGNALS = 1 << 1


def is_usable() -> bool:
    """Version 1 refuses every rename from one folder to another, which sound scripts make."""
    try:
        return _version() >= 2
    except OSError:
        return False


def write_only_in(folders: Iterable[str]) -> None:
    """Hold this thread, and all that it starts. Where the kernel can, they may also signal only each other."""
    version = _version()
    changes = _WRITE_FILE | _REMOVE_AND_MAKE | _REFER | (_TRUNCATE if version >= 3 else 0)
    handled = struct.pack("QQQ", changes, 0, _SCOPE_SIGNALS if version >= 6 else 0)
    ruleset = syscall(_CREATE_RULESET, handled, len(handled), 0)
    try:
        for folder in folders:
            with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
                _allow(ruleset, folder, changes)
        give_up_privileges()
        syscall(_RESTRICT_SELF, ruleset, 0)
    finally:
        os.close(ruleset)


def _allow(ruleset: int, folder: str, changes: int) -> None:
    descriptor = os.open(folder, os.O_PATH | os.O_DIRECTORY)
    try:
        syscall(_ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", changes, descriptor), 0)
    finally:
        os.close(descriptor)


def _version() -> int:
    return syscall(_CREATE_RULESET, 0, 0, _ASK_VERSION)
