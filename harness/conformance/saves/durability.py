"""Would the save survive a power cut? Judged from the order of its writes, syncs and renames."""

import os
import sys
from pathlib import Path

from harness.conformance.saves.model import EVERY_FILE
from harness.conformance.saves.plans import Trace
from harness.history.verdict import Finding, failed, inconclusive, passed

_UNSYNCED = "is not synced after its last write"
_TOO_LATE = "is renamed into place before its bytes are synced"


def syncs_before_it_commits(trace: Trace) -> Finding:
    """Every file that the save leaves was synced after its last write, and before any rename of it."""
    flaws: dict[str, str | None] = {}  # by a file's present name; None once it is safe
    folder_pending = False
    for operation in trace.python if trace.system is None else trace.system:
        path, destination = operation.path, operation.destination
        if operation.kind == "write":
            flaws[path] = flaws.get(path) if operation.synced else _UNSYNCED
        elif operation.kind == "sync" and path == EVERY_FILE:
            flaws = {name: flaw if flaw == _TOO_LATE else None for name, flaw in flaws.items()}
            folder_pending = False
        elif operation.kind == "sync":
            if flaws.get(path) != _TOO_LATE:
                flaws[path] = None
            folder_pending = folder_pending and not os.path.isdir(path)
        elif destination is not None and not operation.call.startswith("symlink"):
            folder_pending = True
            for old_name in [name for name in flaws if Path(name).is_relative_to(path)]:
                flaws[destination + old_name[len(path) :]] = _TOO_LATE if flaws.pop(old_name) else None
    for path in trace.written:
        if flaw := flaws.get(path):
            return failed(f"fsync is missing: {Path(path).name} {flaw}, so a power cut can leave it empty")
    if unseen := [Path(path).name for path, size in trace.written.items() if size and path not in flaws]:
        why = "only strace can see whether native code syncs" if trace.system is None else "nor any write to it"
        return inconclusive(f"no fsync of {unseen[0]} was seen ({why})")
    if folder_pending and sys.platform != "win32":
        return passed("every file is synced in time, but not its folder, so a power cut may bring back old")
    return passed("every file is synced in time")
