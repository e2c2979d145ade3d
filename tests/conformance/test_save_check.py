import dataclasses
import json
import math
import os
import shutil
import subprocess
import sys
import threading
import time
import types
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from harness import atomic_write, check_atomic_save
from harness.conformance.saves.values import same
from tests.conformance import savers
from tests.conformance.savers import NEW, OLD
from tests.waiting import gone, wait_until

pytestmark = pytest.mark.atomic_save
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such call")
needs_strace = pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")


@pytest.fixture
def no_strace(monkeypatch):
    folders = os.environ["PATH"].split(os.pathsep)
    monkeypatch.setenv("PATH", os.pathsep.join(f for f in folders if not shutil.which("strace", path=f)))


def failures(report):
    return {check.name: check.reason for check in report.checks if check.verdict == "fail"}


@pytest.mark.usefixtures("no_strace")
@pytest.mark.parametrize(
    ("save", "expected"),
    [
        (savers.in_place, {"kill": "after open(state)", "disk_full": "halfway through write(state)"}),
        (savers.deletes_first, {"kill": "after unlink(state)"}),
        (savers.shared_temporary, {"two_savers": "second saver"}),
        (savers.swallows_errors, {"disk_full": "returned as if all were well", "held": "load gave old"}),
        (savers.stale_lock, {"kill": "the next save raised FileExistsError"}),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_savers_that_lose_data_fail_at_their_first_bad_moment(save, expected):
    report = check_atomic_save(save, savers.load, OLD, NEW, only=expected)
    assert (report.verdict, report.atomic) == ("fail", False), str(report)
    assert report.reason.startswith("unsafe: ")
    for name, words in expected.items():
        assert words in failures(report).get(name, ""), str(report)


@pytest.mark.parametrize(
    ("save", "lacks"),
    [
        (savers.no_retry, {"retry"}),
        (savers.copies_when_refused, {"retry"}),
        (savers.syncs_before_flushing, {"fsync"}),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_missing_fsync_and_retry_are_findings_of_their_own(save, lacks):
    report = check_atomic_save(save, savers.load, OLD, NEW, only=["fsync", "retry"])
    assert (report.verdict, set(failures(report))) == ("fail", lacks), str(report)
    assert all(report.reason.startswith(f"{name} is missing") for name in lacks)
    assert not report.atomic, "it was never killed, so nothing says that it is atomic"


def test_a_bare_replace_is_atomic_and_still_fails():
    report = check_atomic_save(savers.bare_replace, savers.load, OLD, NEW)
    assert (report.verdict, report.atomic, set(failures(report))) == ("fail", True, {"fsync", "retry"}), str(report)
    assert report.reason.startswith("atomic, but fsync is missing")
    assert "WinError 5" in failures(report)["retry"]


@pytest.mark.usefixtures("no_strace")
def test_a_sound_saver_passes_without_strace_and_from_a_thread():
    with ThreadPoolExecutor(1) as pool:
        report = pool.submit(check_atomic_save, savers.sound, savers.load, OLD, NEW).result(300)
    assert report.verdict == "pass", str(report)
    assert "system calls" not in report.reason


def test_a_folder_saved_file_by_file_is_caught_mixing():
    report = check_atomic_save(savers.file_by_file, savers.load_folder, OLD, NEW, only="kill")
    assert "neither old nor new" in failures(report)["kill"]


def test_a_suffix_is_asked_for_and_then_used():
    arguments = (lambda path, value: np.save(path, value)), np.load, np.zeros(9), np.ones(9)
    report = check_atomic_save(*arguments)
    assert (report.verdict, "'state.npy': pass that as name=" in report.reason) == ("inconclusive", True)
    assert "kill" in failures(check_atomic_save(*arguments, name="state.npy", only="kill"))


@pytest.mark.needs_torch
@pytest.mark.usefixtures("no_strace")
def test_torch_save_over_an_existing_file_fails():
    import torch

    old, new = {"w": torch.zeros(64, 64)}, {"w": torch.ones(64, 64)}
    report = check_atomic_save(lambda path, value: torch.save(value, path), torch.load, old, new, only="kill")
    assert "mid-write" in failures(report).get("kill", ""), str(report)


@needs_strace
def test_strace_reaches_a_sound_native_saver():
    report = check_atomic_save(savers.in_sqlite, savers.load_sqlite, OLD, NEW)
    assert report.verdict == "pass", str(report)
    assert "at system calls" in report.reason


@needs_strace
def test_strace_finds_a_gap_between_native_calls():
    def save(path, value):
        import ctypes

        savers.sound(f"{path}.{os.getpid()}", value)
        ctypes.CDLL(None).unlink(bytes(path))
        ctypes.CDLL(None).rename(f"{path}.{os.getpid()}".encode(), bytes(path))

    assert "before system call rename" in failures(check_atomic_save(save, savers.load, OLD, NEW))["kill"]


@needs_strace
def test_a_saver_that_is_paused_in_a_child_process_is_resumed():
    def save(path, value):
        script = 'echo "$1" > "$0.$$" && exec mv "$0.$$" "$0"'
        subprocess.run(["sh", "-c", script, path, json.dumps(value)], check=True)

    report = check_atomic_save(save, savers.load, OLD, NEW, only="two_savers")
    assert (report.verdict, "at system calls" in report.reason) == ("pass", True), str(report)


@pytest.mark.parametrize(
    ("save", "verdict", "words"),
    [
        (lambda path, value: None, "inconclusive", "nothing to interrupt"),
        (lambda path, value: 1 / 0, "inconclusive", "save raised ZeroDivisionError"),
        (lambda path, value: os._exit(7), "inconclusive", "status 7"),
        (lambda path, value: time.sleep(60), "inconclusive", "did not end within 2 s"),
        (lambda path, value: path.exists() or savers.sound(path, value), "fail", "over old and load gave old"),
    ],
    ids=["idle", "raises", "dies", "hangs", "never-overwrites"],
)
def test_a_saver_that_does_not_work_at_all_never_passes(save, verdict, words):
    report = check_atomic_save(save, savers.load, OLD, NEW, timeout=2)
    assert (report.verdict, words in report.reason) == (verdict, True), report.reason


def test_a_fault_that_did_not_fire_is_inconclusive(tmp_path):
    calls = tmp_path / "calls"
    calls.mkdir()

    def busier_at_first(path, value):
        with atomic_write(path, "w") as file:
            json.dump(value, file)
        for extra in range(max(0, 4 - len(os.listdir(calls)))):
            (path.parent / f"extra{extra}").mkdir(exist_ok=True)
        if len(os.listdir(calls)) < 4:
            (calls / str(len(os.listdir(calls)))).mkdir()

    report = check_atomic_save(busier_at_first, savers.load, OLD, NEW, only="disk_full")
    assert (report.verdict, "never fired" in report.reason) == ("inconclusive", True), str(report)


def test_a_saver_that_wants_str_from_a_module_that_cannot_be_imported(monkeypatch):
    module = types.ModuleType("only_in_this_process")
    exec("def save(path, value):\n    with open(path + '', 'w') as file: file.write(str(value))", vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    assert "kill" in failures(check_atomic_save(module.save, savers.load, 1, 2, only="kill"))


def test_bad_arguments_are_explained():
    lock = threading.Lock()
    with pytest.raises(TypeError, match="must pickle"):
        check_atomic_save(lambda path, value: lock, savers.load, OLD, NEW)
    with pytest.raises(ValueError, match="equal"):
        check_atomic_save(savers.sound, savers.load, np.zeros(2), np.zeros(2))
    with pytest.raises(ValueError, match="bare file name"):
        check_atomic_save(savers.sound, savers.load, OLD, NEW, name="../state")
    for only in (["kills"], []):
        with pytest.raises(ValueError, match="some of kill, disk_full"):
            check_atomic_save(savers.sound, savers.load, OLD, NEW, only=only)


@dataclasses.dataclass
class Weights:
    array: np.ndarray


@pytest.mark.parametrize(
    ("a", "b", "equal"),
    [
        ({"a": (1, math.nan)}, {"a": [1, math.nan]}, True),
        (np.array([math.nan]), np.array([math.nan]), True),
        (Weights(np.ones(2)), Weights(np.ones(2)), True),
        (np.array(3), 3, True),
        (np.ones(2, "f4"), np.ones(2, "f8"), False),
        (np.ones(2), np.ones((1, 2)), False),
        (np.ones(2), 1.0, False),
        ({"a": 1}, {"a": 1, "b": 2}, False),
        ([1], [1, 2], False),
    ],
)
def test_values_are_compared_exactly(a, b, equal):
    assert same(a, b) is same(b, a) is equal


def test_a_saver_that_prints_is_judged_by_its_files_alone():
    def save(path, value):
        print("saving", path, flush=True)
        savers.sound(path, value)

    report = check_atomic_save(save, savers.load, OLD, NEW, only=["disk_full", "fsync"])
    assert report.verdict == "pass", str(report)


KILLED_CALLER = """
import os, sys, time, psutil, harness

def save(path, value, caller=os.getpid(), report=sys.argv[1]):
    with open(report, "w") as file:
        print(os.getpid(), path, sep="\\n", file=file)
    psutil.Process(caller).kill()
    time.sleep(300)

harness.check_atomic_save(save, print, 1, 2)
"""


def test_a_stuck_saver_ends_when_its_caller_is_killed(tmp_path):
    subprocess.run([sys.executable, "-c", KILLED_CALLER, tmp_path / "report"], timeout=100)
    pid, path = (tmp_path / "report").read_text().splitlines()
    wait_until(lambda: gone(int(pid)))
    if sys.platform != "win32":  # there, nobody is left to remove it
        wait_until(lambda: not Path(path).parent.exists())


@posix_only
@pytest.mark.parametrize("tool", ["python", pytest.param("strace", marks=needs_strace)])
@pytest.mark.parametrize(
    ("flag", "then_plainly", "verdict"),
    [("O_SYNC", False, "pass"), ("O_DSYNC", False, "pass"), ("O_SYNC", True, "fail")],
)
def test_a_file_that_is_opened_to_write_through_needs_no_fsync(request, tool, flag, then_plainly, verdict):
    if tool == "python":
        request.getfixturevalue("no_strace")
    save = savers.writes_through(flag, then_plainly=then_plainly)
    report = check_atomic_save(save, savers.load, OLD, NEW, only="fsync")
    assert report.verdict == verdict, str(report)


@pytest.fixture
def like_macos(no_strace, tmp_path, monkeypatch):
    """Child processes have F_FULLFSYNC, and no other way to sync a file. Their `os.sync` spares the machine."""
    (tmp_path / "sitecustomize.py").write_text(
        "import fcntl, os\n"
        "real, sync, os.sync, fcntl.F_FULLFSYNC = fcntl.fcntl, os.fsync, lambda: None, 51\n"
        "fcntl.fcntl = lambda file, command, *rest: sync(file) if command == 51 else real(file, command, *rest)\n"
        "del os.fsync\n"
    )
    monkeypatch.syspath_prepend(tmp_path)


@posix_only
@pytest.mark.usefixtures("like_macos")
def test_a_full_sync_counts_and_atomic_write_makes_one():
    report = check_atomic_save(savers.sound, savers.load, OLD, NEW, only="fsync")
    assert report.checks[-1].reason == "every file is synced in time", str(report)


@posix_only
@pytest.mark.usefixtures("like_macos")
@pytest.mark.parametrize("in_time", [True, False])
def test_a_sync_of_every_file_counts_before_the_rename(in_time):
    def save(path, value):
        savers.in_place(f"{path}.new", value)
        if in_time:
            os.sync()
        os.replace(f"{path}.new", path)
        os.sync()

    assert (check_atomic_save(save, savers.load, OLD, NEW, only="fsync").verdict == "pass") is in_time


def _through_mmap(in_place, with_header):
    def save(path, value):
        is_new = not (in_place and path.exists())
        target = f"{path}.{os.getpid()}" if is_new else path
        with open(target, "w+b" if is_new else "r+b", buffering=0) as file:
            if is_new or with_header:
                file.write(bytes(8 + value.nbytes * is_new))
            np.memmap(file, float, "r+", offset=8)[:] = value
            os.fsync(file.fileno())
        if is_new:
            os.replace(target, path)

    return save


@posix_only
@pytest.mark.parametrize(
    ("in_place", "with_header", "verdict"),
    [(True, False, "inconclusive"), (True, True, "inconclusive"), (False, False, "pass")],
)
def test_a_saver_that_changes_the_old_file_through_mmap_never_passes(in_place, with_header, verdict):
    save, load = _through_mmap(in_place, with_header), lambda path: np.fromfile(path)[1:]
    report = check_atomic_save(save, load, np.zeros(9), np.ones(9), only="kill")
    assert (report.verdict, "through mmap" in report.reason) == (verdict, in_place), str(report)


@pytest.mark.parametrize("outside", ["by value", "in a database", "only a log"])
def test_state_outside_the_folder_is_noticed_before_any_fault(tmp_path, outside):
    def save(path, value):
        savers.sound(path, value["step"] if outside != "only a log" else value)
        if outside == "in a database":
            savers.in_sqlite(tmp_path / "database", value)
        else:
            savers.in_place(tmp_path / str(value["step"]), value)

    def load(path):
        if outside == "in a database":
            return savers.load_sqlite(tmp_path / "database")
        return savers.load(tmp_path / str(savers.load(path)) if outside == "by value" else path)

    report = check_atomic_save(save, load, OLD, NEW, only="kill")
    is_sound = outside == "only a log"
    assert (report.verdict, "outside" in report.reason) == ("pass" if is_sound else "inconclusive", not is_sound)
