"""Versioned, checksummed checkpoints that load without running pickled code."""

import hashlib
import io
import json
import os
import re
import shutil
import threading
import warnings
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from harness.storage.atomic import TEMPORARY_NAME, atomic_folder, retry_while_held, temporary_beside

VERSION = 1
_INDEX, _ARRAYS, _SUMS = "checkpoint.json", "arrays.npz", "SHA256SUMS"
_NAME = re.compile(r"checkpoint_([0-9]+)(?:\.([0-9]+))?")
_saving = threading.Lock()  # so that a temporary folder with this process's id is always debris


class CheckpointError(Exception):
    """There is no checkpoint that can be loaded."""


class DamagedCheckpointWarning(UserWarning):
    """A damaged checkpoint was passed over for an older one."""


class _Damaged(Exception):
    pass


@dataclass(frozen=True, eq=False)
class Checkpoint:
    arrays: dict[str, np.ndarray[Any, Any]]
    state: dict[str, Any]
    path: Path
    skipped: list[str] = field(default_factory=list)  # "path: cause" for each newer one that is damaged


class _Entry(NamedTuple):
    number: int
    revision: int
    path: Path


def save_checkpoint(
    folder: str | os.PathLike[str],
    number: int,
    arrays: Mapping[str, np.ndarray[Any, Any]],
    state: Mapping[str, Any],
    keep: int = 3,
) -> Path:
    """Add checkpoint `number` to `folder`, all or nothing, and keep only the last `keep` up to that number."""
    folder = Path(folder)
    if number < 0 or keep < 1:
        raise ValueError(f"cannot save in {folder}: need number >= 0 and keep >= 1, got {number} and {keep}")
    try:
        files = _encode(arrays, state)
    except TypeError as error:
        raise TypeError(f"cannot save checkpoint {number} in {folder}: {error}") from None
    folder.mkdir(parents=True, exist_ok=True)
    with _saving:
        _clear_debris(folder)
        # A number that is saved again gets a new name, so the earlier one stays until this one is whole.
        revision = max((entry.revision + 1 for entry in _newest_first(folder) if entry.number == number), default=0)
        path = folder / (f"checkpoint_{number:06d}" + (f".{revision}" if revision else ""))
        with atomic_folder(path) as temporary:
            for name, data in files.items():
                (temporary / name).write_bytes(data)
        _prune(folder, _Entry(number, revision, path), keep)
    return path


def load_checkpoint(path: str | os.PathLike[str] | None) -> Checkpoint:
    """Load one checkpoint, or the whole one with the highest number in a folder of them."""
    if path is None or not os.fspath(path):
        raise CheckpointError(f"cannot restore from {path!r}: give a checkpoint, or a folder of checkpoints")
    path = Path(path)
    if not path.is_dir():
        raise CheckpointError(f"cannot restore from {path}: it {'is not a folder' if path.exists() else 'is missing'}")
    candidates = [entry.path for entry in _newest_first(path)]
    if not candidates and (_NAME.fullmatch(path.name) or any((path / name).exists() for name in (_INDEX, _ARRAYS))):
        candidates = [path]
    if not candidates:
        raise CheckpointError(f"cannot restore from {path}: the folder holds no checkpoint")
    skipped: list[str] = []
    for candidate in candidates:
        try:
            arrays, state = _decode(candidate)
        except _Damaged as damage:
            skipped.append(f"{candidate}: {damage}")
            continue
        for reason in skipped:
            warnings.warn(f"loaded {candidate.name}; skipped damaged {reason}", DamagedCheckpointWarning, stacklevel=2)
        return Checkpoint(arrays, state, candidate, skipped)
    raise CheckpointError("\n  ".join([f"cannot restore from {path}: every checkpoint is damaged", *skipped]))


def _encode(arrays: Mapping[str, np.ndarray[Any, Any]], state: Mapping[str, Any]) -> dict[str, bytes]:
    for name, array in arrays.items():
        if not isinstance(name, str):
            raise TypeError(f"the array name {name!r} is not a string")
        if not isinstance(array, np.ndarray | np.generic):
            raise TypeError(f"arrays[{name!r}] is a {type(array).__name__}, not a numpy array")
        if array.dtype.hasobject:
            raise TypeError(f"arrays[{name!r}] holds Python objects, which only pickle could store")
    index = {"version": VERSION, "arrays": list(arrays), "state": _as_json(state, "state")}
    archive = io.BytesIO()
    np.savez(archive, *arrays.values())  # by position: not every name survives as a keyword or a zip member
    files = {_INDEX: json.dumps(index).encode(), _ARRAYS: archive.getvalue()}
    return {**files, _SUMS: b"".join(_sum_line(name, data) + b"\n" for name, data in files.items())}


def _as_json(value: Any, where: str) -> Any:
    if isinstance(value, Mapping):
        for key in value:
            if not isinstance(key, str):
                raise TypeError(f"{where} has the key {key!r}, which JSON would turn into a string")
        return {key: _as_json(item, f"{where}[{key!r}]") for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item, f"{where}[{position}]") for position, item in enumerate(value)]
    plain = value.item() if isinstance(value, np.generic) else value
    if plain is None or isinstance(plain, str | int | float):
        return plain
    raise TypeError(f"{where} is a {type(value).__name__}, which JSON cannot hold")


def _decode(path: Path) -> tuple[dict[str, np.ndarray[Any, Any]], dict[str, Any]]:
    sums = _read(path / _SUMS).splitlines()

    def verified(name: str) -> bytes:
        data = _read(path / name)
        if _sum_line(name, data) not in sums:
            raise _Damaged(f"{name} does not match its checksum")
        return data

    try:
        # The checksum comes first, so that a flipped bit cannot pose as a newer version.
        index = json.loads(verified(_INDEX))
        if index["version"] > VERSION:
            raise CheckpointError(
                f"cannot restore from {path}: its format version {index['version']} is newer than {VERSION}, "
                "the last that this rl-harness reads. Upgrade rl-harness"
            )
        with np.load(io.BytesIO(verified(_ARRAYS)), allow_pickle=False) as archive:
            return {name: archive[f"arr_{n}"] for n, name in enumerate(index["arrays"])}, index["state"]
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise _Damaged(f"it is not in the checkpoint format ({error!r})") from error


def _sum_line(name: str, data: bytes) -> bytes:
    return f"{hashlib.sha256(data).hexdigest()}  {name}".encode()


def _read(path: Path) -> bytes:
    try:
        return retry_while_held(path.read_bytes, path)  # or a scanner would make it look damaged
    except OSError as error:
        raise _Damaged(f"cannot read {path.name} ({error.strerror})") from error


def _newest_first(folder: Path) -> list[_Entry]:
    matches = (_NAME.fullmatch(name) for name in os.listdir(folder))
    return sorted((_Entry(int(m[1]), int(m[2] or 0), folder / m[0]) for m in matches if m), reverse=True)


def _prune(folder: Path, saved: _Entry, keep: int) -> None:
    """Higher numbers do not count: they may be the damaged ones that a resume has just passed over."""
    kept: set[int] = set()
    for entry in _newest_first(folder):
        if entry > saved:
            continue
        if entry.number in kept or len(kept) == keep:
            _discard(entry.path)
        else:
            kept.add(entry.number)


def _clear_debris(folder: Path) -> None:
    for name in os.listdir(folder):
        if name.startswith(".checkpoint_") and (match := TEMPORARY_NAME.fullmatch(name)):
            import psutil  # only after a kill, so that an ordinary run does not pay for the import

            if (pid := int(match["pid"])) == os.getpid() or not psutil.pid_exists(pid):
                _discard(folder / name)


def _discard(path: Path) -> None:
    """Rename first, so that a kill leaves debris and not half a checkpoint. The next save retries a failure."""
    doomed = temporary_beside(path.with_name("checkpoint_discarded"))
    with suppress(OSError):
        retry_while_held(lambda: os.rename(path, doomed), path, patience=0.1)
        shutil.rmtree(doomed)
