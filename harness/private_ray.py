"""A Ray cluster that contacts loopback alone, needs no privileges, and is always ended by process id.

Left to its defaults, Ray asks the cloud metadata services where it runs, finds its own address by routing
toward a public DNS server, and leaves a file in the shared temporary folder that misleads later drivers.
"""

import json
import os
import platform
import secrets
import shutil
import site
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import psutil

from harness.system import ray_node
from harness.system.launch import Launch, python_calling
from harness.system.tree import Tree

_OWNER = "rl-harness-owner.json"
_START_SECONDS = 120.0
_LONGEST_TEMP_ROOT = 16  # Ray's sockets lie about 85 characters below it, and a socket's path holds 103 on macOS.
_OTHER_CLUSTERS = ("RAY_ADDRESS", "RAY_API_SERVER_ADDRESS", "RAY_REDIS_ADDRESS", "RAY_AUTH_TOKEN_PATH")


class PrivateRayError(RuntimeError):
    """Ray is missing, was imported too early, or did not start."""


@contextmanager
def private_environment() -> Iterator[dict[str, str]]:
    """A whole environment for processes that use Ray. Its private folder is removed on exit.

    Prefer `private_cluster`: a head that `ray.init()` starts also runs the dashboard's process, which asks
    DNS for the name of ::1 unless the hosts file has it.
    """
    root = tempfile.gettempdir()
    if len(root) > _LONGEST_TEMP_ROOT and sys.platform != "win32" and os.access("/tmp", os.W_OK):
        root = "/tmp"
    _remove_abandoned_folders(Path(root))
    folder = tempfile.mkdtemp(prefix="rlh", dir=root)
    try:
        Path(folder, _OWNER).write_text(json.dumps([_id_space(), os.getpid()]))
        # Only this file in the home folder stops the metadata requests; turning usage stats off does not.
        Path(folder, "ray_bootstrap_config.yaml").write_text("{}\n")
        environment = {name: value for name, value in os.environ.items() if name not in _OTHER_CLUSTERS}
        environment |= {
            "USERPROFILE" if sys.platform == "win32" else "HOME": folder,
            "PYTHONUSERBASE": site.getuserbase(),  # Packages from `pip install --user` stay importable.
            "RAY_TMPDIR": folder,
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_enable_metrics_collection": "0",
            "GRPC_ENABLE_FORK_SUPPORT": "0",  # gRPC's fork handlers now and then crash Ray Client's new server.
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On every system, this makes loopback the node's address.
        }
        # gRPC sends even loopback traffic to a configured proxy.
        exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
        for name in ("no_proxy", "no_grpc_proxy"):
            hosts = [os.environ.get(name, exempt), ray_node.LOOPBACK, "localhost", "::1"]
            environment[name] = ",".join(filter(None, hosts))
        yield environment
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _remove_abandoned_folders(root: Path) -> None:
    """A node's keeper removes the folder when its owner dies, but a run that times out loses both at once."""
    for mark in root.glob(f"rlh*/{_OWNER}"):
        with suppress(OSError, ValueError, TypeError):
            space, pid = json.loads(mark.read_text())
            if space == _id_space() and not psutil.pid_exists(pid):
                shutil.rmtree(mark.parent)


def _id_space() -> str:
    """Where a process id holds: the temporary folder may be shared with other machines or containers."""
    namespace = os.readlink("/proc/self/ns/pid") if os.path.exists("/proc/self/ns/pid") else ""
    return f"{platform.node()} {namespace}"


@contextmanager
def use_environment(environment: Mapping[str, str]) -> Iterator[None]:
    """Makes this process a driver with those settings. Enter it before Ray is imported: Ray reads them once."""
    if "ray" in sys.modules:
        raise PrivateRayError(
            "Ray is already imported, and has read the settings that keep it on loopback. "
            "Import it inside use_environment(), or start the driver as a child process with env=environment."
        )
    changes: dict[str, str | None] = dict.fromkeys(_OTHER_CLUSTERS)
    changes |= {name: value for name, value in environment.items() if os.environ.get(name) != value}
    before = {name: os.environ.get(name) for name in changes}
    _set_variables(changes)
    try:
        yield
    finally:
        _set_variables(before)


def _set_variables(values: Mapping[str, str | None]) -> None:
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


class Node:
    """One node's processes, in a tree that ends if this process dies."""

    def __init__(self, environment: Mapping[str, str], parameters: Mapping[str, Any]) -> None:
        folder = Path(tempfile.mkdtemp(prefix="node", dir=environment["RAY_TMPDIR"]))
        self._ready, self._log = folder / "ready.json", folder / "output.txt"
        self._killed = False
        self.node_id = ""
        command = (*python_calling(ray_node.__name__), str(self._ready), json.dumps(parameters))
        self._tree = Tree()  # a new one: an idle tree may hold warm imports, which would end with the node
        self._tree.start(Launch(str(self._log), dict(environment), command, litter=environment["RAY_TMPDIR"]))

    def processes(self) -> list[psutil.Process]:
        """The node's live processes."""
        return [] if self._killed else self._tree.processes()

    def kill(self) -> None:
        """Ends the node with no warning, as a lost machine would, and returns once its processes are gone."""
        if not self._killed:
            self._tree.release()
            self._killed = True

    def _wait_until_ready(self) -> dict[str, Any]:
        """What the node reports: its id and the cluster's addresses."""
        deadline = time.monotonic() + _START_SECONDS
        while not self._ready.exists():
            died = self._tree.wait(0.05) is not None
            if died or time.monotonic() > deadline:
                what = "died as it started" if died else f"was not ready in {_START_SECONDS:g} s"
                output = self._log.read_text(errors="replace")[-3000:]
                raise PrivateRayError(f"a Ray node {what}. Its output ends:\n{output}")
        report: dict[str, Any] = json.loads(self._ready.read_text())
        self.node_id = report["node_id"]
        return report


class Cluster:
    """Made by `private_cluster`. Drivers need `environment`, and connect to `address` or `client_address`."""

    def __init__(self, environment: dict[str, str], cleanup: ExitStack, num_cpus: int, client: bool) -> None:
        self.environment = environment
        self._cleanup = cleanup
        self.head, report = self._start(num_cpus, client=client)
        self.address: str = report["address"]
        self.client_address: str | None = report["client_address"]

    def add_node(self, num_cpus: int = 1, resources: Mapping[str, float] | None = None) -> Node:
        """Returns once the head lists the new node as alive."""
        if not self.head.processes():
            raise PrivateRayError("cannot add a node: the cluster's head has ended")
        return self._start(num_cpus, resources=dict(resources or {}), gcs_address=self.address)[0]

    def _start(self, num_cpus: int, **parameters: Any) -> tuple[Node, dict[str, Any]]:
        if isinstance(num_cpus, bool) or not isinstance(num_cpus, int) or num_cpus < 0:
            raise ValueError(f"num_cpus must be a whole number, 0 or more, not {num_cpus!r}")
        node = Node(self.environment, {"num_cpus": num_cpus, **parameters})
        self._cleanup.callback(node.kill)
        try:
            return node, node._wait_until_ready()
        except BaseException:
            node.kill()
            raise


@contextmanager
def private_cluster(*, num_cpus: int = 1, client: bool = False) -> Iterator[Cluster]:
    """Starts a head, with a Ray Client server if asked. On exit, no node's process or file is left."""
    if find_spec("ray") is None or (client and find_spec("grpc") is None):
        raise PrivateRayError("a private cluster needs Ray: pip install 'rl-harness[ray]'")
    with private_environment() as environment, ExitStack() as cleanup:
        yield Cluster(environment, cleanup, num_cpus, client)
