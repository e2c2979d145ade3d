"""Every rule about the names of files.

What a file holds, and how it was used, count wherever they can be seen. A name is asked only where they cannot: before
a file is written, for one that is not there, and for the user's files before any run. So these rules choose where to
look, and what to leave out of a scratch folder. Two bear on a failure all the same: `row_format`, and whether a script
that never saved had at least looked for something that might be a checkpoint.
"""

from __future__ import annotations

import os
import re

_MODULES = (".py", ".pyi", ".pyx", ".so", ".pyd", ".dll", ".dylib", ".sh")
_SETTINGS = (".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf", ".gin", ".env", ".gitignore", ".gitkeep")
_NEVER_COMPILED = (".pt", ".pth", ".ckpt", ".safetensors", ".zip", ".npz")
_CHECKPOINTS = (*_NEVER_COMPILED, ".pkl", ".pickle", ".tar", ".bin")
_OTHER_ROWS = (".tsv", ".wandb", "progress.json", "result.json")
_PLAIN_LOGS = (".log", ".out", "log.txt")
_MEDIA = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".pdf", ".mp4", ".webm", ".avi", ".html")
_JSON_SETTINGS = re.compile(r"(config|setting|param|args|cfg).*\.json$")
_PROGRESS = re.compile(r"latest|last|state|checkpoint|ckpt|meta|progress")
_NUMBER = re.compile(r"(?=[a-f]*\d)[0-9a-f]{8,}|-?\d+(\.\d+)?")


def family(path: str) -> str:
    """One name for `step_10.pt` and `step_20.pt`: counters, times and hashes are left out."""
    return _NUMBER.sub("#", path)


def is_module(name: str) -> bool:
    """Code is input, so a scratch folder always has it."""
    return name.endswith(_MODULES)


def is_setting(name: str) -> bool:
    """These are input too. Not `latest.yaml` and the like, which would point to a checkpoint that is not there."""
    name = os.path.basename(name).lower()
    return bool(name.endswith(_SETTINGS) or _JSON_SETTINGS.search(name)) and not _PROGRESS.search(name)


def row_format(name: str) -> str | None:
    """The format that a log's name promises: events, csv or json. Without a promise, no damage could be told."""
    if ".tfevents." in name:
        return "events"
    if name.endswith(".csv"):
        return "csv"
    # Most .json files are single documents. These two are the line-by-line logs of Ray Tune and SB3.
    if name.endswith((".jsonl", ".ndjson")) or name in ("result.json", "progress.json"):
        return "json"
    return None


def promises_rows(name: str) -> bool:
    """No fault is aimed at such a file. Its packed copy counts too, and the temporary file that rewrites it."""
    name = os.path.basename(name)
    return row_format(name) is not None or name.endswith(_OTHER_ROWS) or ".csv." in name or ".jsonl." in name


def is_log(name: str) -> bool:
    """A guess, for a file whose bytes are not to be had. `logs` says what a log is."""
    return promises_rows(name) or name.endswith(_PLAIN_LOGS)


def is_media(name: str) -> bool:
    """No fault is aimed at a plot or a video."""
    return name.endswith(_MEDIA)


def is_weights(name: str) -> bool:
    """Such a file is tried first as the checkpoint."""
    return name.lower().endswith(_CHECKPOINTS)


def is_never_compiled(name: str) -> bool:
    """The guard keeps such a file out of the user's compile caches, which outlive the run."""
    return name.lower().endswith(_NEVER_COMPILED)


def may_be_checkpoint(name: str) -> bool:
    """Such a file may be what a script resumes from, so it is hidden from one that ends with no work done."""
    name = os.path.basename(name).lower()
    return is_weights(name) or bool(_PROGRESS.search(name))


def within(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies below it. Both are absolute and normal."""
    path, folder = os.path.normcase(path), os.path.normcase(folder)
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)
