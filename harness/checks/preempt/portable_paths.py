import re

from harness.checks.evidence import needs
from harness.history.verdict import Finding, passed
from harness.measures.preempt.saving import paths_written
from harness.system.words import counted

_DEVICE = re.compile(r"(con|prn|aux|nul|(com|lpt)[1-9]) *(\..*)?", re.IGNORECASE)


@needs(paths_written)
def portable_paths(paths: list[str]) -> Finding:
    """Warns of a name that the script creates and that Windows refuses. It never fails."""
    names = dict.fromkeys(name for path in paths for name in _names(path))
    warnings = [f"warning: Windows refuses the name {name!r}: {why}" for name in names if (why := why_refused(name))]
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
