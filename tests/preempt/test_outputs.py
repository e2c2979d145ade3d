"""Copies of a script's files, which may be mere links to them."""

from types import SimpleNamespace

import pytest

from harness.history.preempt_events import SaveStage
from harness.runner.preempt.outputs import LifeOutputs

LARGE = 2**20 + 2


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def outputs(tmp_path, home):
    mirror = SimpleNamespace(top=home, home=home, folders=[home], files={})
    outputs = LifeOutputs(mirror, tmp_path, tmp_path / "temp")
    outputs.see_stage(SaveStage(pid=1, operation="rename", path="last.tmp", target="last.pt"))
    return outputs


def test_a_file_that_is_moved_into_place_takes_no_room_twice_and_survives_a_write_in_place(outputs, home):
    checkpoint = home / "last.pt"
    checkpoint.write_bytes(b"a" * LARGE)
    state = outputs.copy()
    assert state[checkpoint].copy.samefile(checkpoint)
    outputs.see_stage(SaveStage(pid=1, operation="open", path="last.pt"))
    checkpoint.write_bytes(b"b")
    outputs.put_back(state)
    assert checkpoint.read_bytes() == b"a" * LARGE


def test_a_file_that_is_only_ever_written_in_place_is_truly_copied(outputs, home):
    (home / "buffer.npy").write_bytes(b"a" * LARGE)
    assert not outputs.copy()[home / "buffer.npy"].copy.samefile(home / "buffer.npy")


def test_half_a_file_shares_the_copy_of_the_whole(outputs, home):
    path = home / "last.tmp"
    path.write_bytes(b"a" * LARGE)
    half, whole = outputs.copy(halve=path), outputs.copy()
    assert half[path].copy == whole[path].copy
    for state, size in ((half, LARGE // 2), (whole, LARGE)):
        outputs.put_back(state)
        assert path.stat().st_size == size


def test_nothing_large_is_left_but_logs(outputs, home):
    for name in ("last.pt", "progress.csv"):
        (home / name).write_bytes(b"a" * LARGE)
    (home / "settings.json").write_bytes(b"{}")
    copy = outputs.copy()[home / "last.pt"].copy
    outputs.keep_only([])
    outputs.remove_large_files()
    assert not copy.exists()
    assert sorted(path.name for path in home.iterdir()) == ["progress.csv", "settings.json"]
