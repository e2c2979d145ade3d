"""The harness's own registry and stores, put through the check that it offers for yours."""

import multiprocessing
import subprocess
import sys

import pytest

import harness
from harness.registry import FolderStore, MemoryStore, Registry, RegistryError
from harness.registry.faulty_stores import FAULTY_STORES, EmptyForMissing

pytestmark = pytest.mark.registry


def test_the_memory_store_keeps_the_contract():
    finding = harness.check_store(MemoryStore)
    assert finding.verdict == "pass", finding.reason


def test_the_folder_store_keeps_the_contract(tmp_path):
    finding = harness.check_store(lambda: FolderStore(tmp_path))
    assert finding.verdict == "pass", finding.reason


@pytest.mark.parametrize("faulty", FAULTY_STORES)
def test_the_check_catches_a_faulty_store(faulty):
    finding = harness.check_store(faulty)
    assert finding.verdict == "fail"
    assert 1 <= len(finding.evidence) <= 4, finding.reason


def test_an_empty_answer_for_a_missing_key_is_blamed_on_the_store():
    with pytest.raises(RegistryError, match=r"the store EmptyForMissing\(\) answered key 'env/CartPole-v1' with an em"):
        Registry(EmptyForMissing()).env("CartPole-v1")


# In a process of its own, so that no fork server outlives the test and pytest's threads are never forked.
DRIVER = """
import multiprocessing, sys
import gymnasium
import harness
from harness.registry import default_registry

def observation_size(name):
    return len(default_registry().env(name)({}).reset(seed=0)[0])

if __name__ == "__main__":
    harness.register_env("mine", lambda config: gymnasium.make("MountainCar-v0"))
    names = ["mine", "CartPole-v1", "gymnasium.envs.classic_control:AcrobotEnv"]
    with multiprocessing.get_context(sys.argv[1]).Pool(1) as worker:
        print(*worker.map_async(observation_size, names).get(100))
"""


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_a_worker_finds_a_registered_name_a_gymnasium_id_and_a_reference(method, tmp_path):
    script = tmp_path / "driver.py"
    script.write_text(DRIVER)
    driver = subprocess.run([sys.executable, script, method], capture_output=True, text=True, timeout=200)
    assert driver.stdout.split() == ["2", "4", "6"], driver.stderr
