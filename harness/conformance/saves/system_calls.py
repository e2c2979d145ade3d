"""See and break every system call on files with strace, which attaches to the worker for one save."""

import ctypes
import os
import re
import select
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from harness.conformance.saves.model import EVERY_FILE, Operation, OperationKind, SaveFault, SaveOutcome, Setup

_CALLS: dict[OperationKind, str] = {
    "open": "open openat creat",
    "write": "write writev pwrite64 pwritev pwritev2 sendfile copy_file_range ftruncate truncate fallocate",
    "sync": "fsync fdatasync sync syncfs",
    "rename": "rename renameat renameat2",
    "remove": "unlink unlinkat rmdir",
    "create": "mkdir mkdirat link linkat symlink symlinkat",
}
_KINDS = {call: kind for kind, calls in _CALLS.items() for call in calls.split()}
_EFFECTS = {"kill": "signal=KILL", "pause": "signal=STOP", "full_once": "error=ENOSPC", "full": "error=ENOSPC"}
_LINE = re.compile(r"(?P<thread>\d+) +(?P<call>\w+)\((?P<rest>.*)")
# With -xx every byte of a path is in hex, so no file name can be mistaken for syntax.
_PATH = re.compile(r'(?:<(?P<folder>[\\x0-9a-f]+)>, )?"(?P<name>[\\x0-9a-f]+)"')
_DESCRIPTOR = re.compile(r"\d+<([\\x0-9a-f]+)")
_WRITE_THROUGH = re.compile(r"\b(O|RWF)_D?SYNC\b")
_DEVICE = re.compile(r"/proc/|/dev/(?!shm/)")
_PR_SET_PTRACER = 0x59616D61


def installed() -> bool:
    return sys.platform == "linux" and shutil.which("strace") is not None


def has_paused(setup: Setup) -> bool:
    return "stopped by SIGSTOP" in _log(setup)


@contextmanager
def inject(setup: Setup, fault: SaveFault, outcome: SaveOutcome) -> Iterator[None]:
    command = ["strace", "-f", "-y", "-xx", "-s0", "-o", str(setup.marker("strace")), "-p", str(os.getpid())]
    command += ["-e", "trace=" + ",".join(f"?{call}" for call in _KINDS)]  # ?: not every machine has every call
    if fault.action is not None:
        when = f"{fault.number}+" if fault.action == "full" else fault.number
        command += ["-e", f"inject={fault.call}:{_EFFECTS[fault.action]}:when={when}"]
    # Yama lets only ancestors attach, unless a process names another: here itself, and so its children.
    ctypes.CDLL(None).prctl(_PR_SET_PTRACER, *map(ctypes.c_ulong, (os.getpid(), 0, 0, 0)))
    with subprocess.Popen(command, stderr=subprocess.PIPE, env={**os.environ, "LC_ALL": "C"}) as strace:
        try:
            assert strace.stderr is not None
            ready, _, _ = select.select([strace.stderr], [], [], setup.timeout)
            greeting = strace.stderr.readline().decode(errors="replace") if ready else "no answer"
            if " attached" not in greeting:
                raise RuntimeError(f"strace cannot attach: {greeting.strip()}")
            yield
        finally:
            strace.terminate()
            strace.wait(setup.timeout)
    log = _log(setup)
    outcome.fired = any(sign in log for sign in ("(INJECTED)", "killed by SIGKILL", "stopped by SIGSTOP"))
    outcome.operations = list(_operations(log))


def _log(setup: Setup) -> str:
    path = setup.marker("strace")
    return path.read_text(errors="replace") if path.exists() else ""


def _operations(log: str) -> Iterator[Operation]:
    counts: Counter[tuple[str, str]] = Counter()  # as strace counts: by thread and call
    writes_through: dict[str, bool] = {}  # by path: whether it was last opened for writing with O_SYNC
    for line in map(_LINE.match, log.splitlines()):
        if line is None or line["call"] not in _KINDS:
            continue
        thread, call, rest = line.groups()
        counts[thread, call] += 1
        kind, number = _KINDS[call], counts[thread, call]
        if call in ("sync", "syncfs"):
            yield Operation(kind, call, number, EVERY_FILE)
            continue
        paths = _paths(call, rest)
        if not paths or not paths[0].startswith("/") or _DEVICE.match(paths[0]):  # pipes have no slash
            continue
        asks_for_sync = bool(_WRITE_THROUGH.search(rest))
        if kind == "open" and "O_RDONLY" not in rest:
            writes_through[paths[0]] = asks_for_sync
        if kind != "open" or call == "creat" or re.search("O_CREAT|O_TRUNC|O_TMPFILE", rest):
            destination = paths[1] if len(paths) > 1 else None
            synced = kind == "write" and (asks_for_sync or writes_through.get(paths[0], False))
            yield Operation(kind, call, number, paths[0], destination, synced)


def _paths(call: str, arguments: str) -> list[str]:
    if _KINDS[call] in ("write", "sync") and call != "truncate":
        found = _DESCRIPTOR.findall(arguments)
        return [_text(path) for path in (found[1:2] if call == "copy_file_range" else found[:1])]
    return [
        os.path.abspath(os.path.join(_text(path["folder"] or ""), _text(path["name"])))
        for path in _PATH.finditer(arguments)
    ]


def _text(escaped: str) -> str:
    return os.fsdecode(bytes.fromhex(escaped.replace("\\x", "")))
