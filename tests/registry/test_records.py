import hashlib
import importlib
import pickle
import sys

import cloudpickle
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.registry import MemoryStore, Registry, RegistryError

pytestmark = pytest.mark.registry

BLAME = r"the store MemoryStore\(\) answered key 'policy/mine' with "


def holding(record):
    registry = Registry(MemoryStore())
    registry.store.put("policy/mine", record)
    return registry


def record_of(creator, name="mine"):
    registry = Registry(MemoryStore())
    registry.register_policy(name, creator)
    return registry.store.get(f"policy/{name}")


def forget(path):
    del sys.modules[path.stem]
    path.unlink()
    importlib.invalidate_caches()


def test_a_record_built_as_the_manual_says_is_read():
    body = pickle.dumps((pickle.dumps(dict), None))
    checksum = hashlib.sha256(hashlib.sha256(b"policy/mine").digest() + body).digest()
    assert holding(b"RLHR\x00\x01" + checksum + body).policy("mine") is dict


def test_every_cut_and_every_flipped_bit_blames_the_store():
    record = record_of(dict)
    cuts = [record[:length] for length in range(len(record))]
    flips = [(int.from_bytes(record, "big") ^ 1 << bit).to_bytes(len(record), "big") for bit in range(len(record) * 8)]
    for damaged in (*cuts, *flips, record + b"\0"):
        with pytest.raises(RegistryError, match=BLAME):
            holding(damaged).policy("mine")


@settings(max_examples=100, derandomize=True, database=None, deadline=None)
@given(start=st.sampled_from([b"", b"RLHR", b"RLHR\x00\x01" + bytes(32)]), rest=st.binary())
def test_any_other_bytes_blame_the_store(start, rest):
    with pytest.raises(RegistryError, match=BLAME):
        holding(start + rest).policy("mine")


def test_another_keys_record_is_refused():
    with pytest.raises(RegistryError, match=f"{BLAME}.*another key"):
        holding(record_of(dict, "Mine")).policy("mine")


def test_another_format_version_is_named():
    with pytest.raises(RegistryError, match="its format is 2, not 1"):
        holding(b"RLHR\x00\x02" + record_of(dict)[6:]).policy("mine")


def test_text_in_place_of_bytes_blames_the_store(monkeypatch):
    monkeypatch.setattr(MemoryStore, "get", lambda self, key: "text")
    with pytest.raises(RegistryError, match=f"{BLAME}a str in place of bytes"):
        Registry(MemoryStore()).policy("mine")


def test_a_class_keeps_its_identity_and_outlives_its_module(write_module):
    path = write_module("own", "SIZE = 3\nclass Policy:\n    def size(self): return SIZE")
    policy = importlib.import_module("own").Policy
    by_value = cloudpickle.list_registry_pickle_by_value()
    registry = holding(record_of(policy))
    assert cloudpickle.list_registry_pickle_by_value() == by_value
    assert registry.policy("mine") is policy
    forget(path)
    assert registry.policy("mine")().size() == 3


def test_a_whole_record_that_cannot_load_does_not_blame_the_store(write_module):
    path = write_module("own", "import threading\nLOCK = threading.Lock()\ndef policy(): return LOCK.locked()")
    registry = holding(record_of(importlib.import_module("own").policy))
    assert registry.policy("mine")() is False
    forget(path)
    with pytest.raises(RegistryError, match=r"stored whole, but this process cannot load it.*No module named 'own'"):
        registry.policy("mine")
