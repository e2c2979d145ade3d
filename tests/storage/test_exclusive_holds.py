"""Some scanners share nothing, so that even opening the file fails. Only Windows can refuse that."""

import sys
import threading
from contextlib import contextmanager

import numpy as np
import pytest

from harness.conformance.log_check import check_logs
from harness.storage.atomic import atomic_folder
from harness.storage.checkpoints import load_checkpoint, save_checkpoint
from harness.storage.result_logs import ResultLogs

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows sharing modes")


@contextmanager
def briefly_exclusive(path):
    import _winapi

    handle = _winapi.CreateFile(str(path), _winapi.GENERIC_READ, 0, 0, _winapi.OPEN_EXISTING, 0, 0)
    with pytest.raises(PermissionError):
        path.read_bytes()
    release = threading.Timer(0.2, _winapi.CloseHandle, [handle])
    release.start()
    try:
        yield
    finally:
        release.join(10)


@pytest.mark.atomic_save
def test_a_new_folder_waits_to_sync_its_files(tmp_path):
    filling = atomic_folder(tmp_path / "out")
    file = filling.__enter__() / "a"
    file.write_text("a")
    with briefly_exclusive(file):
        filling.__exit__(None, None, None)
    assert (tmp_path / "out" / "a").read_text() == "a"


@pytest.mark.resume
def test_a_held_checkpoint_is_not_taken_for_a_damaged_one(tmp_path):
    save_checkpoint(tmp_path, 1, {"w": np.zeros(2)}, {})
    newest = save_checkpoint(tmp_path, 2, {"w": np.ones(2)}, {})
    with briefly_exclusive(newest / "arrays.npz"):
        assert load_checkpoint(tmp_path).path == newest


@pytest.mark.result_logs
def test_logs_resume_and_are_checked_in_spite_of_a_hold(tmp_path):
    with ResultLogs(tmp_path) as logs:
        logs.write({"a": 1}, 1)
    with briefly_exclusive(tmp_path / "progress.csv"), ResultLogs(tmp_path) as logs:
        logs.write({"a": 2}, 2)
    with briefly_exclusive(tmp_path / "result.json"):
        assert check_logs(tmp_path, min_rows=2).verdict == "pass"
