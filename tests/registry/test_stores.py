import os
import pickle
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.registry import FolderStore, MemoryStore, RayStore, RegistryError
from harness.storage.held import hold_file

pytestmark = pytest.mark.registry

# Lone surrogates too: an undecodable file name holds them.
ANY_KEY = st.text(st.characters(exclude_categories=()), max_size=30)
HARD_KEYS = [
    *("env/CartPole-v1", "env/cartpole-v1", "mod:Env-v0", "a:stream", "C:\\a", "a/b", "a\\b", "/a", "../a", ".."),
    *("CON", "nul", "aux.txt", "COM1", "a.", "a ", '<>"|?*', "", "\0", "\udcff", "k" * 5000),
]


@pytest.fixture(params=["memory", "folder"])
def store(request, tmp_path):
    return MemoryStore() if request.param == "memory" else FolderStore(tmp_path / "store")


def test_missing_is_not_empty(store):
    assert (store.get("a"), store.exists("a"), store.keys()) == (None, False, [])
    store.put("a", b"")
    assert (store.get("a"), store.exists("a"), store.keys()) == (b"", True, ["a"])


def test_a_store_keeps_its_own_copy_of_a_buffer(store):
    buffer = bytearray(b"old")
    store.put("a", buffer)
    buffer[:] = b"new"
    assert store.get("a") == b"old"


@pytest.mark.parametrize(("key", "value", "message"), [(b"a", b"", "key must be a string"), ("a", 3, "must be bytes")])
def test_wrong_types_are_refused(store, key, value, message):
    with pytest.raises(RegistryError, match=message):
        store.put(key, value)
    assert store.keys() == []


def test_hard_keys_stay_apart_in_files_that_windows_accepts(tmp_path):
    store = FolderStore(tmp_path / "store")
    for number, key in enumerate(HARD_KEYS):
        store.put(key, b"%d" % number)
    assert [int(store.get(key)) for key in HARD_KEYS] == list(range(len(HARD_KEYS)))
    assert store.keys() == sorted(HARD_KEYS)
    assert os.listdir(tmp_path) == ["store"]
    assert [name for name in os.listdir(store.path) if not re.fullmatch(r"[0-9a-f]{32}\.entry", name)] == []


@settings(max_examples=40, derandomize=True, database=None, deadline=None)
@given(entries=st.dictionaries(ANY_KEY, st.binary(max_size=30), max_size=4))
def test_another_view_of_the_folder_reads_any_entries(tmp_path_factory, entries):
    writer = FolderStore(tmp_path_factory.mktemp("store"))
    for key, value in entries.items():
        writer.put(key, value)
    reader = FolderStore(writer.path)
    keys = reader.keys()
    assert {key: reader.get(key) for key in keys} == entries


def test_only_a_write_creates_the_folder(tmp_path):
    store = FolderStore(tmp_path / "deep" / "store")
    store.delete("a")
    assert (store.get("a"), store.keys(), os.listdir(tmp_path)) == (None, [], [])
    store.put("a", b"1")
    assert store.path.is_dir()


def test_a_relative_folder_survives_pickling_and_a_change_of_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    store = FolderStore("store")
    store.put("a", b"1")
    monkeypatch.chdir(store.path)
    assert pickle.loads(pickle.dumps(store)).get("a") == b"1"


@pytest.mark.parametrize("content", [b"", b"61", b"zz\n1", b"\xff\n1", b"62\n1"], ids=repr)
def test_a_damaged_file_blames_the_store(tmp_path, content):
    store = FolderStore(tmp_path)
    store.put("a", b"1")
    (file,) = tmp_path.iterdir()
    file.write_bytes(content)
    with pytest.raises(RegistryError, match=f"is damaged: the file {file.name} for key 'a'"):
        store.get("a")
    store.put("a", b"2")
    assert store.get("a") == b"2"


def test_other_files_in_the_folder_are_not_keys(tmp_path):
    store = FolderStore(tmp_path)
    store.put("a", b"1")
    for name in ("notes.txt", "cafe.entry", ".left-by-a-killed-writer.tmp"):
        Path(tmp_path, name).write_text("other")
    assert store.keys() == ["a"]


def test_a_file_in_place_of_the_folder_names_the_store_and_the_key(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(RegistryError, match=r"FolderStore\(.*file'\) cannot write key 'a'"):
        FolderStore(tmp_path / "file").put("a", b"1")


def test_a_reader_sees_only_whole_values_while_two_writers_race(tmp_path):
    store, values = FolderStore(tmp_path), [b"a" * 50_000, b"b" * 70_000]
    store.put("key", values[0])

    def write_and_read(value):
        for _ in range(20):
            store.put("key", value)
            yield store.get("key")

    with ThreadPoolExecutor(2) as pool:
        seen = set().union(*pool.map(set, map(write_and_read, values)))
    assert seen
    assert seen <= set(values)


def test_a_scanner_delays_a_write_and_a_delete_but_loses_neither(tmp_path):
    store = FolderStore(tmp_path)
    store.put("a", b"old")
    (file,) = tmp_path.iterdir()
    with hold_file(file, seconds=0.1):
        store.put("a", b"new")
    assert store.get("a") == b"new"
    with hold_file(file, seconds=0.1):
        store.delete("a")
    assert not store.exists("a")


@pytest.mark.parametrize("namespace", ["", "a:b", None])
def test_ray_namespaces_that_could_overlap_are_refused(namespace):
    with pytest.raises(RegistryError, match="namespace must be"):
        RayStore(namespace)


def test_ray_store_without_ray_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(RegistryError, match=r"pip install 'rl-harness\[ray\]'"):
        RayStore().get("a")


def test_ray_store_never_starts_a_cluster_of_its_own(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", SimpleNamespace(is_initialized=lambda: False))
    monkeypatch.setitem(sys.modules, "ray.experimental", SimpleNamespace(internal_kv=None))
    with pytest.raises(RegistryError, match=r"call ray\.init\(\) first"):
        RayStore().get("a")
