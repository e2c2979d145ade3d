"""Env names through a real Ray head: our registry and RLlib's, by each way to connect."""

import functools
import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from harness.private_ray import private_cluster


def needs(extra, *modules):
    missing = any(find_spec(module) is None for module in modules)
    return pytest.mark.skipif(missing, reason=f"needs an extra: pip install 'rl-harness[{extra}]'")


pytestmark = [pytest.mark.registry, pytest.mark.ray, needs("ray", "ray", "grpc")]

# Each name makes another env, so the observation's shape says which creator ran.
SHAPES = {"gymnasium_id": [4], "registered_before_init": [2], "registered_after_init": [6]}
CONNECTIONS = ["init_client", "RAY_ADDRESS_client", "RAY_ADDRESS_direct"]


@pytest.fixture(scope="module")
def drive(tmp_path_factory):
    """Runs each driver once, in its own process, since a registry and a connection are global to one."""
    with private_cluster(client=True) as cluster:

        @functools.cache
        def run(registry, connection):
            output = tmp_path_factory.mktemp("driver") / "report.json"
            command = [sys.executable, str(Path(__file__).with_name("ray_matrix_driver.py")), registry, str(output)]
            environment = dict(cluster.environment)
            address = cluster.client_address if connection.endswith("client") else cluster.address
            if connection.startswith("RAY_ADDRESS"):
                environment["RAY_ADDRESS"] = address
            else:
                command.append(address)
            driver = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=200)
            assert driver.returncode == 0, driver.stderr
            report = json.loads(output.read_text())
            assert report["through_client"] == connection.endswith("client")
            return report

        yield run


@pytest.mark.parametrize("connection", CONNECTIONS)
def test_ray_store_keeps_the_contract(drive, connection):
    verdict, reason = drive("harness", connection)["store"]
    assert verdict == "pass", reason


@pytest.mark.parametrize("name", SHAPES)
@pytest.mark.parametrize("connection", CONNECTIONS)
def test_our_registry_finds_the_env(drive, connection, name):
    report = drive("harness", connection)
    assert report["driver"][name] == report["worker"][name] == {"shape": SHAPES[name]}


@needs("rllib", "torch", "tree", "pyarrow", "pandas")
@pytest.mark.needs_torch
@pytest.mark.parametrize("name", SHAPES)
@pytest.mark.parametrize("connection", CONNECTIONS)
def test_rllibs_registry_finds_the_env(drive, connection, name):
    report = drive("rllib", connection)
    assert report["driver"][name] == report["worker"][name] == {"shape": SHAPES[name]}
