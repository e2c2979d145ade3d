"""The harness's own savers, put through the check that it offers for yours."""

import json
import sys

import numpy as np
import pytest

import harness
from harness.storage.checkpoints import load_checkpoint, save_checkpoint
from harness.storage.held import hold_file

pytestmark = pytest.mark.atomic_save


def nightly_without_fork(test):
    """Without fork, each kill costs a new interpreter, with all that the saver imports."""
    return test if sys.platform == "linux" else pytest.mark.nightly(test)


def test_atomic_write_survives_every_fault():
    def save(path, value):
        with harness.atomic_write(path, "w") as file:
            json.dump(value, file)

    report = harness.check_atomic_save(save, lambda path: json.loads(path.read_text()), {"step": 1}, {"step": 20})
    assert report.verdict == "pass", str(report)


def test_np_save_notices_a_full_disk_through_atomic_write():
    def save(path, value):
        with harness.atomic_write(path) as file:
            np.save(file, value)

    report = harness.check_atomic_save(save, np.load, np.zeros(5000), np.ones(5000), only="disk_full")
    assert report.verdict == "pass", str(report)


@nightly_without_fork
@pytest.mark.parametrize("new_number", [2, 1], ids=["next-number", "same-number"])
def test_checkpoints_survive_every_fault(new_number):
    def save(folder, value):
        save_checkpoint(folder, value["number"], {"weights": value["weights"]}, {"number": value["number"]}, keep=1)

    def load(folder):
        checkpoint = load_checkpoint(folder)
        assert not checkpoint.skipped, "a broken save must leave debris, never a damaged checkpoint"
        return {**checkpoint.arrays, **checkpoint.state}

    old, new = {"number": 1, "weights": np.zeros(64)}, {"number": new_number, "weights": np.ones(64)}
    report = harness.check_atomic_save(save, load, old, new)
    assert report.verdict == "pass", str(report)


@nightly_without_fork
@pytest.mark.needs_torch
def test_torch_save_is_safe_through_atomic_write():
    import torch

    def save(path, value):
        with harness.atomic_write(path) as file:
            torch.save(value, file)

    report = harness.check_atomic_save(save, torch.load, {"w": torch.zeros(64, 64)}, {"w": torch.ones(64, 64)})
    assert report.verdict == "pass", str(report)


def test_a_scanner_stops_a_bare_replace_but_not_atomic_write(tmp_path):
    path, staged = tmp_path / "state.json", tmp_path / "staged"
    path.write_text("old")
    staged.write_text("bare")
    with hold_file(path), pytest.raises(PermissionError) as refusal:
        staged.replace(path)
    assert (refusal.value.winerror, path.read_text()) == (5, "old")

    with hold_file(path, seconds=0.3), harness.atomic_write(path, "w") as file:
        file.write("new")
    assert path.read_text() == "new"
