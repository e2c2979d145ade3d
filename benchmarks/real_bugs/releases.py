"""Install each pinned release into a folder of its own, which PYTHONPATH then puts before the installed one."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from filelock import FileLock

CACHE = Path(__file__).parents[2] / ".real_bugs_cache"


def folder_of(pin: str) -> Path:
    # By this name the harness tells a library's code from the user's.
    return CACHE / pin.replace("==", "-") / "site-packages"


def python_with(pins: Iterable[str]) -> list[str]:
    """The start of a command whose Python imports these releases."""
    folders = os.pathsep.join(str(folder_of(pin)) for pin in pins)
    return [f"PYTHONPATH={folders}", "python"]


def install(pin: str) -> None:
    """With none of its dependencies, so that no release brings another torch."""
    folder = folder_of(pin)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):  # tests that run side by side may want the same release
        if not folder.exists():
            _install_into(folder, pin)


def _install_into(folder: Path, pin: str) -> None:
    # tox holds pip to our own constraints, which would refuse an old release.
    variables = {name: value for name, value in os.environ.items() if name != "PIP_CONSTRAINT"}
    with tempfile.TemporaryDirectory(dir=folder.parent) as staging:  # an install that is cut short must not count
        target = Path(staging, folder.name)
        switches = ["--quiet", "--no-deps", "--no-compile", "--ignore-requires-python", "--target", str(target)]
        subprocess.run([sys.executable, "-m", "pip", "install", *switches, pin], env=variables, check=True)
        target.rename(folder)


def is_from(pin: str, texts: Iterable[str]) -> bool:
    """Whether any of these paths, or outputs that hold paths, names a file of that release."""
    return any(str(folder_of(pin)) in text for text in texts)
