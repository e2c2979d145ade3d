"""A YAML or JSON file that the command or an option names. In place of a changed one, the script opens a copy."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable
from typing import Any

from faulty_envs import journal
from faulty_envs.probes import own_errors
from faulty_envs.probes.listeners.options import command
from faulty_envs.probes.taps import audit_hook
from faulty_envs.probes.taps.patching import wrap

_SUFFIXES = (".yaml", ".yml", ".json")
_MOST_BYTES = 2**16  # a larger one is data

_first_folder = os.getcwd()
_changed: dict[str, str] = {}
_told: set[str] = set()
#: The files that the script has opened to write. None of them is a file of settings.
written: set[str] = set()


def attach(changed: dict[str, str]) -> None:
    _changed.update(changed)
    wrap("builtins:open", _open)


def _open(real: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    file = real(*arguments, **keywords)
    path = getattr(file, "name", None)
    if not (isinstance(path, (str, os.PathLike)) and os.fspath(path).lower().endswith(_SUFFIXES)):
        return file
    with audit_hook.hearing(False), own_errors.reported():
        name = None if file.writable() or os.path.realpath(path) in written else _name_of(os.fspath(path))
        if name is not None and os.path.isfile(path) and os.path.getsize(path) <= _MOST_BYTES:
            if name not in _told:
                _told.add(name)
                with real(path, "rb") as original:
                    data = original.read().decode("latin-1")
                journal.write("settings_read", name=name, data=data)
            if name in _changed:
                _swap(file.fileno(), _changed[name].encode("latin-1"))
    return file


def _name_of(path: str) -> str | None:
    """As the user gave it. The script may have added a folder or a suffix, as in `configs/{name}.yaml`."""
    whole, suffix = os.path.abspath(path), os.path.splitext(path)[1]
    texts = {*command.texts, *(word + suffix for word in command.words[1:])}
    for text in sorted(text for text in texts if text.endswith(suffix)):
        as_given = os.path.join(_first_folder, text)
        if (
            os.path.samefile(as_given, whole)
            if os.path.isfile(as_given)
            else whole.endswith(os.sep + os.path.normpath(text))
        ):
            return str(command.plain(text))
    return None


def _swap(descriptor: int, data: bytes) -> None:
    """The script's file object stays as it is, with its name and encoding."""
    with tempfile.TemporaryFile() as copy:
        copy.write(data)
        copy.seek(0)
        os.dup2(copy.fileno(), descriptor, inheritable=False)
