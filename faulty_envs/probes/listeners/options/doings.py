"""What a script does besides learning and printing: with files, trackers, envs, processes and torch's switches.

A `deed` is compared as it is. What the script `sent` to a tracker, and the name of a file, may only echo its settings.
"""

from __future__ import annotations

import functools
import os
import sys
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from faulty_envs import journal
from faulty_envs.probes import ending, frames, records
from faulty_envs.probes.file_names import within
from faulty_envs.probes.listeners.file_journal import own_name
from faulty_envs.probes.listeners.options import command, constants, settings_files, trackers
from faulty_envs.probes.taps import audit_hook, envs, files, processes
from faulty_envs.probes.taps.learner import options_switches, steps
from faulty_envs.probes.taps.patching import wrap

STARTS_A_PROGRAM = "starts a program"

_STEPS_TO_AN_EVENT = 16
_MOST_BYTES = 2**29  # with a period of 1, a script saves its model at every step
_MOST_CHANGES = 5000


def attach(settings: dict[str, Any]) -> None:
    work = _Work(settings)
    files.changes.subscribe(work.see_change)
    for looks in (files.reads, files.misses, files.listings):
        looks.subscribe(_see_look)
    wrap("builtins:open", work.open)
    envs.on_use(lambda env, interface: _EnvWatcher(work))
    steps.gradients_ready.subscribe(work.see_update)
    processes.worker_started.subscribe(lambda pid: _did("starts a worker"))
    processes.program_started.subscribe(lambda process: _did_once(STARTS_A_PROGRAM))
    processes.thread_starts.subscribe(lambda thread: _did("starts a thread"))
    audit_hook.listen("os.putenv", _see_variable)
    wrap("time:sleep", _sleep, everywhere=False)
    options_switches.listen(_did_once, claim_a_gpu=settings.get("gpu", False))
    trackers.attach()


def _did(what: str) -> None:
    journal.write("deed", what=command.plain(what))


_did_once = functools.cache(_did)


def _is_the_users_call() -> bool:
    caller = next(frames.callers(), None)
    return caller is not None and not frames.is_installed(caller.f_code.co_filename)


def _is_an_imports_call() -> bool:
    frame = sys._getframe()
    while frame.f_back and frames.is_ours(frame.f_code.co_filename):
        frame = frame.f_back
    return "importlib._bootstrap" in frame.f_code.co_filename


def _see_look(path: str) -> None:
    """A script may look for a file to resume from, and do without it."""
    if path.endswith((".py", ".pyc")) or "__pycache__" in path or frames.is_installed(path) or _is_an_imports_call():
        return
    caller = next(frames.callers(), None)
    if caller and caller.f_globals.get("__name__", "").startswith("hydra."):
        return  # it looks for a folder by the name of each option that is typed
    is_in_a_twins_folder = within(path, str(records.folder().parents[1]))  # where probes look too
    if command.MARK in path or own_name(path) or (_is_the_users_call() and not is_in_a_twins_folder):
        _seeks(path)


@functools.cache
def _seeks(path: str) -> None:
    journal.write("path_used", how="seeks", path=command.plain(path))


def _see_variable(name: Any, value: Any) -> None:
    if _is_the_users_call() and os.fsdecode(name) != "PYTHONHASHSEED":  # that one does nothing once Python runs
        _did_once(f"sets {os.fsdecode(name)} to {os.fsdecode(value)}")


def _sleep(real: Callable[..., None], /, *arguments: Any) -> None:
    file = sys._getframe(2).f_code.co_filename  # past the wrapper
    if not (frames.is_ours(file) or frames.is_standard(file) or frames.is_installed(file)):
        _did_once(f"sleeps for {arguments}")
    real(*arguments)


class _Work:
    """The script *begins to work* at its first env step or update. What it writes before that is its preamble."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self._settings = settings
        self._open_files: weakref.WeakSet[Any] = weakref.WeakSet()
        self._changes = self._steps = 0
        self._has_begun = self._learns = False

    def open(self, real: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        file = real(*arguments, **keywords)
        if file.writable():
            self._open_files.add(file)
        return file

    def see_change(self, change: files.Change) -> None:
        if "__pycache__" in change.path or ".pyc" in change.path or self._changes >= _MOST_CHANGES:
            return
        self._changes += 1
        journal.write("path_used", how=change.kind, path=command.plain(change.path))
        if self._has_begun and self._changes % _STEPS_TO_AN_EVENT == 0 and sum(_sizes().values()) > _MOST_BYTES:
            self._end()
        settings_files.written.add(change.path)

    def see_step(self) -> None:
        self._begin()
        self._steps += 1
        if self._steps % _STEPS_TO_AN_EVENT == 0:
            _did("steps its envs")
        if self._steps == self._settings.get("most_steps"):
            self._end()

    def see_update(self, trained: object) -> None:
        self._begin()
        self._flush()  # the twin may be ended now
        if not self._learns:
            self._learns = True
            journal.write("learning_began", program=command.program())
            _did(f"runs torch with {options_switches.state()}")
            if self._settings.get("survey"):
                with audit_hook.hearing(False):
                    constants.tell()
            time.sleep(self._settings.get("pause", 0))

    def _begin(self) -> None:
        if not self._has_begun:
            self._has_begun = True
            self._flush()
            journal.write("work_began", printed=journal.printed(), sizes=_sizes())

    def _end(self) -> None:
        self._flush()
        ending.enough()

    def _flush(self) -> None:
        """Or how much of a file is lost at the end would depend on the length of an echo in it."""
        for file in list(self._open_files):
            with suppress(OSError, ValueError, RuntimeError):  # closed, or in the middle of a write
                file.flush()


def _sizes() -> dict[str, int]:
    with audit_hook.hearing(False):
        paths = filter(os.path.isfile, list(settings_files.written))
        return {command.plain(path): os.path.getsize(path) for path in paths}


class _EnvWatcher:
    def __init__(self, work: _Work) -> None:
        self._work = work

    def reset(self, reset: Any, *arguments: Any, **keywords: Any) -> Any:
        _did("resets an env")
        return reset(*arguments, **keywords)

    def step(self, step: Any, *arguments: Any, **keywords: Any) -> Any:
        self._work.see_step()
        return step(*arguments, **keywords)
