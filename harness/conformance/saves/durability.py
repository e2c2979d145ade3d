"""Would the save survive a power cut? The order of its writes, syncs and renames tells."""

import os
import sys
from pathlib import Path

from harness.conformance.saves.model import EVERY_FILE
from harness.conformance.saves.plans import SaveTrace
from harness.history.saver import Syncs

_UNSYNCED, _TOO_LATE = "unsynced", "renamed too early"


def syncs_in(trace: SaveTrace) -> Syncs:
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
    return Syncs(
        unsynced=[Path(path).name for path in trace.written if flaws.get(path) == _UNSYNCED],
        renamed_too_early=[Path(path).name for path in trace.written if flaws.get(path) == _TOO_LATE],
        unseen=[Path(path).name for path, size in trace.written.items() if size and path not in flaws],
        folder_unsynced=folder_pending and sys.platform != "win32",  # which cannot sync a folder
        saw_system_calls=trace.system is not None,
    )
