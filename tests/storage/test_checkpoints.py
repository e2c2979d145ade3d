import hashlib
import io
import json
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from harness.storage.checkpoints import CheckpointError, DamagedCheckpointWarning, load_checkpoint, save_checkpoint
from harness.storage.held import hold_file

pytestmark = pytest.mark.resume
quick = settings(max_examples=30, deadline=None, derandomize=True, database=None)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=5,
)


def save(folder, number, **options):
    return save_checkpoint(folder, number, {"w": np.full(4, number)}, {"number": number}, **options)


def rewrite_with_checksum(checkpoint, name, data):
    (checkpoint / name).write_bytes(data)
    with (checkpoint / "SHA256SUMS").open("ab") as sums:
        sums.write(f"{hashlib.sha256(data).hexdigest()}  {name}\n".encode())


@quick
@given(
    st.dictionaries(
        st.text() | st.sampled_from(["file", "allow_pickle", "a/b"]),
        arrays.arrays(arrays.scalar_dtypes(), arrays.array_shapes(min_dims=0, min_side=0, max_side=3)),
        max_size=3,
    ),
    st.dictionaries(st.text(), JSON, max_size=3),
)
def test_what_is_saved_is_loaded(tmp_path_factory, weights, state):
    def exactly(named):
        return {name: (array.dtype, array.shape, array.tobytes()) for name, array in named.items()}

    path = save_checkpoint(tmp_path_factory.mktemp("saves"), 0, weights, state)
    loaded = load_checkpoint(path)
    assert (exactly(loaded.arrays), loaded.state, loaded.path, loaded.skipped) == (exactly(weights), state, path, [])


@quick
@given(st.sampled_from(["checkpoint.json", "arrays.npz", "SHA256SUMS"]), st.integers(0, 10**6), st.integers(0, 9))
def test_any_damage_is_skipped_aloud(tmp_path_factory, name, position, how):
    folder = tmp_path_factory.mktemp("saves")
    save(folder, 1)
    file = save(folder, 2) / name
    data = bytearray(file.read_bytes())
    position %= len(data) - 1
    if how < 8:
        data[position] ^= 1 << how
    file.write_bytes(data[:position] if how == 8 else data)
    if how == 9:
        file.unlink()
    with pytest.warns(DamagedCheckpointWarning, match="checkpoint_000002"):
        loaded = load_checkpoint(folder)
    assert (loaded.state, len(loaded.skipped)) == ({"number": 1}, 1)


def test_the_last_few_are_kept_in_numeric_order(tmp_path):
    (tmp_path / "notes.txt").touch()
    for number in (5, 999_999, 1_000_000):
        save(tmp_path, number, keep=2)
    assert sorted(os.listdir(tmp_path)) == ["checkpoint_1000000", "checkpoint_999999", "notes.txt"]
    assert load_checkpoint(tmp_path).state == {"number": 1_000_000}


def test_resuming_past_damaged_checkpoints_keeps_the_new_ones(tmp_path):
    save(tmp_path, 1)
    for number in (2, 3):
        (save(tmp_path, number) / "arrays.npz").write_bytes(b"")
    again = save(tmp_path, 2, keep=1)
    with pytest.warns(DamagedCheckpointWarning, match="checkpoint_000003"):
        assert load_checkpoint(tmp_path).path == again
    last = save(tmp_path, 3, keep=1)
    assert os.listdir(tmp_path) == [last.name]


def test_debris_of_a_killed_save_is_cleared_but_a_live_saver_is_left_alone(tmp_path):
    script = (
        "import os, sys; from harness.storage.atomic import atomic_folder\n"
        "with atomic_folder(sys.argv[1]): print(flush=True); sys.stdin.read(); os._exit(1)"
    )
    command = [sys.executable, "-c", script, str(tmp_path / "checkpoint_000009")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        save(tmp_path, 1, keep=1)
        assert len(os.listdir(tmp_path)) == 2
        other.communicate(timeout=30)
    save(tmp_path, 2, keep=1)
    assert os.listdir(tmp_path) == ["checkpoint_000002"]


def test_a_held_old_checkpoint_does_not_stop_a_save(tmp_path):
    with hold_file(save(tmp_path, 1)):
        save(tmp_path, 2, keep=1)
    save(tmp_path, 3, keep=1)
    assert os.listdir(tmp_path) == ["checkpoint_000003"]


def test_nothing_to_restore_is_a_clear_error(tmp_path):
    for path, words in [(None, "None"), ("", "''"), (tmp_path, "no checkpoint"), (tmp_path / "absent", "missing")]:
        with pytest.raises(CheckpointError, match=words):
            load_checkpoint(path)
    assert os.listdir(tmp_path) == []
    (save(tmp_path, 1) / "arrays.npz").write_bytes(b"x")
    with pytest.raises(CheckpointError, match=r"(?s)every checkpoint is damaged.*arrays\.npz"):
        load_checkpoint(tmp_path)


def test_a_newer_format_is_refused_and_not_skipped(tmp_path):
    save(tmp_path, 1)
    rewrite_with_checksum(save(tmp_path, 2), "checkpoint.json", json.dumps({"version": 2}).encode())
    with pytest.raises(CheckpointError, match="version 2 is newer"):
        load_checkpoint(tmp_path)


def test_a_pickle_is_never_run(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    archive = io.BytesIO()
    np.savez(archive, np.array([MakesFolder()]))
    rewrite_with_checksum(save(tmp_path, 1), "arrays.npz", archive.getvalue())
    with pytest.raises(CheckpointError, match="pickle"):
        load_checkpoint(tmp_path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("weights", "state", "words"),
    [
        ({"w": np.array([{}])}, {}, r"arrays\['w'\] holds Python objects"),
        ({"w": [1]}, {}, r"arrays\['w'\] is a list"),
        ({}, {"env": [dict]}, r"state\['env'\]\[0\] is a type"),
        ({}, {"restored": {1: 2}}, r"state\['restored'\] has the key 1"),
    ],
)
def test_what_cannot_come_back_is_refused_by_key(tmp_path, weights, state, words):
    with pytest.raises(TypeError, match=words):
        save_checkpoint(tmp_path, 1, weights, state)
    assert os.listdir(tmp_path) == []
