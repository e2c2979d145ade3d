"""A Ray cluster that contacts loopback alone, needs no privileges, and is always ended by process id.

Left to its defaults, Ray asks the cloud metadata services where it runs, finds its own address by routing
toward a public DNS server, and leaves a file in the shared temporary folder that misleads later drivers.
"""

import json
import os
import secrets
import shutil
import site
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import psutil

from harness.system.processes import alive, kill_all

__all__ = ["Cluster", "Node", "PrivateRayError", "private_cluster", "private_environment", "use_environment"]

_LOOPBACK = "127.0.0.1"
_START_SECONDS = 120.0
_KILL_SECONDS = 30.0
_OBJECT_STORE_BYTES = 200 * 2**20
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
    folder = tempfile.mkdtemp(prefix="rlh", dir=root)
    try:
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
            environment[name] = ",".join(filter(None, [os.environ.get(name, exempt), _LOOPBACK, "localhost", "::1"]))
        yield environment
    finally:
        shutil.rmtree(folder, ignore_errors=True)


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
    """One node's processes, under a keeper that ends them if this process dies."""

    def __init__(self, environment: Mapping[str, str], parameters: Mapping[str, Any]) -> None:
        folder = Path(tempfile.mkdtemp(prefix="node", dir=environment["RAY_TMPDIR"]))
        self._ready, self._log = folder / "ready.json", folder / "output.txt"
        self._killed = False
        self.node_id = ""
        command = [sys.executable, "-m", __name__, str(os.getpid()), str(self._ready), json.dumps(parameters)]
        with self._log.open("wb") as log:
            self._keeper = subprocess.Popen(
                command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
        self._process = psutil.Process(self._keeper.pid)

    def processes(self) -> list[psutil.Process]:
        """The node's live processes."""
        return [] if self._killed else _members(self._process)

    def kill(self) -> None:
        """Ends the node with no warning, as a lost machine would, and returns once its processes are gone."""
        if not self._killed:
            _kill_members(self._process)
            # Only now may the keeper be reaped: until then, no stranger can get its id or its session's.
            self._keeper.wait(_KILL_SECONDS)
            self._killed = True

    def _wait_until_ready(self) -> dict[str, Any]:
        """What the keeper reports: the node's id and the cluster's addresses."""
        deadline = time.monotonic() + _START_SECONDS
        while not self._ready.exists():
            if not alive(self._process) or time.monotonic() > deadline:
                what = f"was not ready in {_START_SECONDS:g} s" if alive(self._process) else "died as it started"
                output = self._log.read_text(errors="replace")[-3000:]
                raise PrivateRayError(f"a Ray node {what}. Its output ends:\n{output}")
            time.sleep(0.05)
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


def _free_port(family: int = socket.AF_INET) -> int:
    with socket.socket(family) as probe:
        probe.bind((_LOOPBACK if family == socket.AF_INET else "::1", 0))
        return int(probe.getsockname()[1])


def _members(keeper: psutil.Process) -> list[psutil.Process]:
    """The keeper's descendants, and the orphans that are still in its session."""
    found = {keeper}
    with suppress(psutil.NoSuchProcess):
        found.update(keeper.children(recursive=True))
    if sys.platform != "win32":
        for pid in psutil.pids():
            with suppress(OSError, psutil.NoSuchProcess):
                if os.getsid(pid) == keeper.pid:
                    found.add(psutil.Process(pid))
    return [process for process in found if alive(process)]


def _kill_members(keeper: psutil.Process) -> None:
    seen: set[psutil.Process] = set()  # a killed parent's children drop out of the tree

    def left() -> list[psutil.Process]:
        seen.update(_members(keeper))
        return [process for process in seen if process.pid != os.getpid() and alive(process)]

    kill_all(left)


def _keep_node(owner_pid: int, ready: Path, parameters: dict[str, Any]) -> None:
    """The keeper process: starts the node, and stays until it is killed or its owner dies."""
    lifeline = threading.Thread(target=_end_with_owner, args=(owner_pid,), daemon=True)
    lifeline.start()

    # `ray start` refuses a second node while the address is pinned to loopback, so do as ray.cluster_utils does.
    from ray._private.node import Node as RayNode
    from ray._private.parameter import RayParams

    # Even with the dashboard off, its process starts, and asks DNS for the name of ::1.
    RayNode.start_api_server = lambda *args, **kwargs: None  # type: ignore[method-assign]

    # Port 0 is any free one, so clusters can run side by side.
    ports = dict.fromkeys(("min_worker_port", "max_worker_port", "node_manager_port", "dashboard_agent_listen_port"), 0)
    head, client = "gcs_address" not in parameters, parameters.pop("client", False)
    settings: dict[str, Any] = {"node_ip_address": _LOOPBACK, "object_store_memory": _OBJECT_STORE_BYTES, **ports}
    settings |= {"include_log_monitor": head, "no_monitor": True, **parameters}
    node = RayNode(RayParams(**settings), head=head, shutdown_at_exit=False, spawn_reaper=False)
    with _client_server(node) if client else nullcontext() as client_address:
        report = {"address": node.address, "client_address": client_address, "node_id": node.node_id}
        draft = ready.with_suffix(".draft")
        draft.write_text(json.dumps(report))
        draft.replace(ready)
        lifeline.join()


@contextmanager
def _client_server(node: Any) -> Iterator[str]:
    """Ray Client's own proxy, served from the keeper so that its ports can be chosen."""
    from ray.util.client.server import proxier

    # Every proxy counts its ports up from 23000, so two clusters that start together would take the same one.
    proxier.ProxyManager._get_unused_port = staticmethod(_free_port)  # type: ignore[assignment]
    port = _free_port()
    server = proxier.serve_proxier(
        _LOOPBACK, port, node.address, runtime_env_agent_address=node.runtime_env_agent_address, node_id=node.node_id
    )
    yield f"ray://{_LOOPBACK}:{port}"
    server.stop(0)


def _end_with_owner(owner_pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        owner = psutil.Process(owner_pid)
        while alive(owner):
            time.sleep(0.2)
    try:
        _kill_members(psutil.Process())
        shutil.rmtree(os.environ["RAY_TMPDIR"], ignore_errors=True)
    finally:
        os._exit(1)


if __name__ == "__main__":
    _keep_node(int(sys.argv[1]), Path(sys.argv[2]), json.loads(sys.argv[3]))
