"""What a file's name says about it."""

from __future__ import annotations

import os
import re

_MODULES = (".py", ".pyi", ".pyx", ".so", ".pyd", ".dll", ".dylib", ".sh")
_SETTINGS = (".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf", ".gin", ".env", ".gitignore", ".gitkeep")
_CHECKPOINTS = (".pt", ".pth", ".ckpt", ".safetensors", ".zip", ".pkl", ".pickle", ".npz", ".tar", ".bin")
_LOGS = (".csv", ".tsv", ".jsonl", ".ndjson", ".log", ".out", ".wandb", "progress.json", "result.json", "log.txt")
_MEDIA = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".pdf", ".mp4", ".webm", ".avi", ".html")
_JSON_SETTINGS = re.compile(r"(config|setting|param|args|cfg).*\.json$")
_PROGRESS = re.compile(r"latest|last|state|checkpoint|ckpt|meta|progress")
_NUMBER = re.compile(r"(?=[a-f]*\d)[0-9a-f]{8,}|-?\d+(\.\d+)?")


def family(path: str) -> str:
    """One name for `step_10.pt` and `step_20.pt`: counters, times and hashes are left out."""
    return _NUMBER.sub("#", path)


def is_module(name: str) -> bool:
    return name.endswith(_MODULES)


def is_setting(name: str) -> bool:
    """Not `latest.yaml` and the like, which would point to a checkpoint that is not there."""
    name = os.path.basename(name).lower()
    return bool(name.endswith(_SETTINGS) or _JSON_SETTINGS.search(name)) and not _PROGRESS.search(name)


def is_log(name: str) -> bool:
    """Also the temporary file through which a log is rewritten."""
    return name.endswith(_LOGS) or bool(re.search(r"\.(tfevents|csv|jsonl)\.", os.path.basename(name)))


def is_media(name: str) -> bool:
    return name.endswith(_MEDIA)


def is_weights(name: str) -> bool:
    return name.lower().endswith(_CHECKPOINTS)


def may_be_checkpoint(name: str) -> bool:
    name = os.path.basename(name).lower()
    return is_weights(name) or bool(_PROGRESS.search(name))


def within(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies below it. Both are absolute and normal."""
    path, folder = os.path.normcase(path), os.path.normcase(folder)
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)
