"""Savers with one flaw each, and a few sound ones. Each stores JSON unless it says otherwise."""

import json
import os
import shutil
import sqlite3
import time
from contextlib import closing, suppress
from os import replace  # bound at import, which a late patch of `os` would miss

from harness.storage.atomic import atomic_write

OLD, NEW = {"step": 1, "weights": [1.0] * 8}, {"step": 2, "weights": [2.0] * 8}


def load(path):
    with open(path) as file:
        return json.load(file)


def sound(path, value):
    with atomic_write(path, "w") as file:
        json.dump(value, file)


def in_place(path, value):
    with open(path, "w") as file:
        json.dump(value, file)


def _staged(path, value, *, unique=True, flush=True):
    temporary = f"{path}.{os.getpid() if unique else 'tmp'}"
    with open(temporary, "w") as file:
        json.dump(value, file)
        if flush:
            file.flush()
        os.fsync(file.fileno())
    return temporary


def _patient_replace(temporary, path):
    for _ in range(100):
        with suppress(PermissionError):
            return replace(temporary, path)
        time.sleep(0.02)
    raise TimeoutError(path)


def bare_replace(path, value):
    in_place(f"{path}.{os.getpid()}", value)
    os.replace(f"{path}.{os.getpid()}", path)


def no_retry(path, value):
    replace(_staged(path, value), path)


def syncs_before_flushing(path, value):
    _patient_replace(_staged(path, value, flush=False), path)


def deletes_first(path, value):
    temporary = _staged(path, value)
    path.unlink(missing_ok=True)
    os.rename(temporary, path)


def shared_temporary(path, value):
    _patient_replace(_staged(path, value, unique=False), path)


def swallows_errors(path, value):
    with suppress(OSError):
        no_retry(path, value)


def copies_when_refused(path, value):
    temporary = _staged(path, value)
    try:
        replace(temporary, path)
    except PermissionError:
        shutil.copyfile(temporary, path)


def stale_lock(path, value):
    os.mkdir(f"{path}.lock")
    try:
        sound(path, value)
    finally:
        os.rmdir(f"{path}.lock")


def file_by_file(path, value):
    """Each file is atomic, and the folder is not."""
    path.mkdir(exist_ok=True)
    for key, item in value.items():
        sound(path / key, item)


def load_folder(path):
    return {key: load(path / key) for key in OLD}


def in_sqlite(path, value):
    """Native, in place, and sound."""
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("create table if not exists state (id integer primary key, value text)")
        database.execute("replace into state values (1, ?)", [json.dumps(value)])


def load_sqlite(path):
    with closing(sqlite3.connect(path)) as database:
        return json.loads(database.execute("select value from state").fetchone()[0])


def writes_through(flag, *, then_plainly=False):
    def save(path, value):
        temporary = f"{path}.{os.getpid()}"
        with open(temporary, "w", opener=lambda name, flags: os.open(name, flags | getattr(os, flag))) as file:
            json.dump(value, file)
        if then_plainly:
            with open(temporary, "a") as file:
                file.write("\n")
        _patient_replace(temporary, path)

    return save
