import re

from harness.checks.common import counted
from harness.history.file_events import FileWritten
from harness.history.model import History
from harness.history.verdict import Finding, not_applicable, passed

_DEVICE = re.compile(r"(con|prn|aux|nul|(com|lpt)[1-9]) *(\..*)?", re.IGNORECASE)


def portable_paths(history: History) -> Finding:
    """Warns of a name that the script creates and that Windows refuses. It never fails."""
    paths = list(dict.fromkeys(event.path for event in history.of(FileWritten)))
    if not paths:
        return not_applicable("the script wrote no file")
    refused = dict(pair for path in paths for name in _names(path) if (pair := (name, why_refused(name)))[1])
    warnings = [f"warning: Windows refuses the name {name!r}: {why}" for name, why in refused.items()]
    if warnings:
        return passed(*warnings[:10])
    return passed(f"Windows accepts the names of all that it wrote ({counted(len(paths), 'kind')} of file or folder)")


def _names(path: str) -> list[str]:
    return [name for name in re.sub(r"^[A-Za-z]:/", "", path).split("/") if name not in ("", ".", "..")]


def why_refused(name: str) -> str | None:
    if found := re.search(r'[<>:"|?*\\\x00-\x1f]', name):
        return f"it holds {found[0]!r}"
    if name.endswith((".", " ")):
        return "it ends in a dot or a space"
    return "it names a device" if _DEVICE.fullmatch(name) else None
