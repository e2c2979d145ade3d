import itertools
import os
import subprocess
import sys

import pytest

from harness import check_store
from harness.registry import MemoryStore, faulty_stores
from harness.registry.faulty_stores import FAULTY_STORES

pytestmark = pytest.mark.registry

# The fewest calls that can show each bug.
FEWEST_CALLS = {
    "EmptyForMissing": 1,
    "MissingForEmpty": 2,
    "FirstWriteWins": 3,
    "KeepsOldTail": 3,
    "TranslatesNewlines": 2,
    "CutsLargeValues": 2,
    "RaisesOnMissingDelete": 1,
    "DeletesByPrefix": 3,
    "StaleCache": 4,
    "IgnoresCase": 2,
    "ReplacesSeparators": 2,
    "NormalizesPaths": 2,
    "NormalizesUnicode": 2,
    "DropsTrailingDots": 2,
    "CutsLongKeys": 2,
}


def test_every_faulty_store_is_listed():
    defined = {name for name, value in vars(faulty_stores).items() if isinstance(value, type) and name[0] != "_"}
    assert defined - {"MemoryStore"} == {store.__name__ for store in FAULTY_STORES}


@pytest.mark.parametrize("faulty", FAULTY_STORES)
def test_a_faulty_store_fails_with_the_smallest_case(faulty):
    finding = check_store(faulty)
    assert finding.verdict == "fail"
    assert "flaky" not in finding.reason
    assert len(finding.evidence) == FEWEST_CALLS[faulty.__name__], finding.reason


def test_what_a_shared_store_failed_to_delete_does_not_pass_for_a_shorter_case():
    store = faulty_stores.StaleCache()
    finding = check_store(lambda: store)
    assert finding.verdict == "fail"
    assert {"put('a', b'1')", "delete('a')"} <= set(finding.evidence)


def test_the_reason_gives_the_calls_the_answer_and_what_was_due():
    finding = check_store(faulty_stores.EmptyForMissing)
    assert finding.name == "store_contract"
    assert finding.reason == "the store differs from a dict: get('a') returned b'', expected None"


def test_keys_that_look_alike_are_printed_apart_and_large_values_short():
    assert "\\u0301" in check_store(faulty_stores.NormalizesUnicode).reason
    assert len(check_store(faulty_stores.CutsLargeValues).reason) < 400


class LosesPutAfterDelete(MemoryStore):
    """Drops a write that comes straight after the delete of another key, which no fixed sequence does."""

    deleted = None

    def delete(self, key):
        super().delete(key)
        self.deleted = key

    def put(self, key, value):
        if self.deleted in (None, key):
            super().put(key, value)
        self.deleted = None


def test_the_state_machine_finds_a_bug_of_order_and_repeats_itself():
    finding = check_store(LosesPutAfterDelete)
    assert finding.verdict == "fail"
    assert [call.partition("(")[0] for call in finding.evidence[:-1]] == ["delete", "put"]
    assert check_store(LosesPutAfterDelete) == finding


def test_a_failure_that_does_not_repeat_is_called_flaky():
    stores = itertools.chain([faulty_stores.EmptyForMissing()], iter(MemoryStore, None))
    finding = check_store(lambda: next(stores))
    assert finding.verdict == "fail"
    assert "flaky" in finding.reason


def test_a_shared_store_passes_and_is_left_empty():
    store = MemoryStore()
    assert check_store(lambda: store).verdict == "pass"
    assert store.keys() == []


def test_a_store_in_use_is_neither_blamed_nor_changed():
    store = MemoryStore()
    store.put("env/CartPole-v1", b"the user's")
    finding = check_store(lambda: store)
    assert (finding.verdict, "already holds 'env/CartPole-v1'" in finding.reason) == ("inconclusive", True)
    assert (store.keys(), store.get("env/CartPole-v1")) == (["env/CartPole-v1"], b"the user's")


def test_a_value_for_every_key_is_a_bug_and_no_sign_of_use():
    class Default(MemoryStore):
        def get(self, key):
            return super().get(key) or b"null"

    assert check_store(Default).verdict == "fail"


def test_a_store_that_cannot_be_made_is_inconclusive():
    def make_store():
        raise ConnectionError("the server is down")

    finding = check_store(make_store)
    assert (finding.verdict, finding.reason) == (
        "inconclusive",
        "make_store() raised ConnectionError: the server is down",
    )


def test_an_object_without_the_methods_fails():
    finding = check_store(object)
    assert finding.verdict == "fail"
    assert "has no attribute 'get'" in finding.reason


def test_a_store_in_place_of_its_maker_is_refused():
    with pytest.raises(TypeError, match="function or class that returns a store"):
        check_store(MemoryStore())


def test_outside_pytest_the_check_writes_no_file_and_loads_no_trainer(tmp_path):
    script = (
        "import sys, harness, harness.registry as r;"
        "print(harness.check_store(r.MemoryStore).verdict, *{'torch', 'ray', 'gymnasium'} & set(sys.modules))"
    )
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert run.stdout.split() == ["pass"], run.stderr
    assert os.listdir(tmp_path) == []
