"""The variables and the guard's settings that lead a script into its scratch folder, and keep it there."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from harness.runner.scratch import places
from harness.runner.scratch.mirror import Mirror

#: In the run directory: the folder that `{work}` names.
WORK = "work"
#: In the run's private temporary folder: the part that the script is given.
TEMP = "tmp"


class Surroundings(NamedTuple):
    """Where a script runs, with the settings of the listeners that know of it."""

    folder: Path
    files: dict[str, Any]
    writes: dict[str, Any] | None = None
    stand_ins: dict[str, Any] | None = None
    variables: dict[str, str] | None = None
    litter: str | None = None


def users_own_folder(home: Path, run: Path) -> Surroundings:
    """What the script writes there is journalled, and not stopped."""
    return Surroundings(home, {"home": str(home.resolve()), "work": str(run.absolute() / WORK)})


def surroundings_of(mirror: Mirror, run: Path, private: Path, is_sharing: bool) -> Surroundings:
    (private / TEMP).mkdir()
    compiled_by_us = places.lasting_folder(private) / "compiled"
    compiled = places.compile_caches(mirror.real_home, compiled_by_us)
    variables = {
        **dict.fromkeys(places.TEMP_VARIABLES, str(private / TEMP)),
        "RAY_TMPDIR": str(private),  # its logs and sockets are not the script's output
        "PWD": str(mirror.home),
        "UV_NO_SYNC": "1",  # or `uv run` would install the copy of the project into the user's environment
        **compiled.variables,
    }
    shared, caches = places.temporary_folders(), list[Path]()
    if mirror.has_links:
        moved = {"HOME": places.users_home(), **places.moved_caches()}
        variables |= {name: str(mirror.copy_of(folder)) for name, folder in moved.items()}
    else:
        shared, caches = [*shared, places.users_home()], places.caches()
    files = {"home": str(mirror.home), "work": str(run / WORK), "mirror": str(mirror.top), "temp": str(private / TEMP)}
    writes = {
        "run": str(run),
        "temp": str(private),
        "project": str(mirror.real_home),
        "compiled": _as_text(compiled.folders),
        "shared": _as_text(shared),
        "caches": _as_text(folder.resolve() for folder in caches),
        "is_sharing": is_sharing,
        "mirror": str(mirror.top),
        "original": str(mirror.original),
    }
    stand_ins = {
        "project": str(mirror.real_home),
        "home": str(mirror.home),
        "bytecode": str(compiled_by_us / "bytecode"),
        "withheld": _as_text(map(mirror.copy_of, mirror.withheld)),
        "left_out": _as_text([mirror.top, mirror.original] if mirror.left_something_out else []),
    }
    return Surroundings(mirror.home, files, writes, stand_ins, variables, litter=str(private))


def _as_text(paths: Iterable[Path]) -> list[str]:
    return list(map(str, paths))
