"""The first process of a private Ray node: it starts Ray's own, and reports their addresses."""

import json
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

LOOPBACK = "127.0.0.1"
_OBJECT_STORE_BYTES = 200 * 2**20


def _free_port(family: int = socket.AF_INET) -> int:
    with socket.socket(family) as probe:
        probe.bind((LOOPBACK if family == socket.AF_INET else "::1", 0))
        return int(probe.getsockname()[1])


def main() -> None:
    """Takes the file to report to, and the node's parameters as JSON. It stays until it is killed."""
    ready, parameters = Path(sys.argv[1]), json.loads(sys.argv[2])

    # `ray start` refuses a second node while the address is pinned to loopback, so do as ray.cluster_utils does.
    from ray._private.node import Node as RayNode
    from ray._private.parameter import RayParams

    # Even with the dashboard off, its process starts, and asks DNS for the name of ::1.
    RayNode.start_api_server = lambda *args, **kwargs: None  # type: ignore[method-assign]

    # Port 0 is any free one, so clusters can run side by side.
    ports = dict.fromkeys(("min_worker_port", "max_worker_port", "node_manager_port", "dashboard_agent_listen_port"), 0)
    head, client = "gcs_address" not in parameters, parameters.pop("client", False)
    settings: dict[str, Any] = {"node_ip_address": LOOPBACK, "object_store_memory": _OBJECT_STORE_BYTES, **ports}
    settings |= {"include_log_monitor": head, "no_monitor": True, **parameters}
    node = RayNode(RayParams(**settings), head=head, shutdown_at_exit=False, spawn_reaper=False)
    with _client_server(node) if client else nullcontext() as client_address:
        report = {"address": node.address, "client_address": client_address, "node_id": node.node_id}
        draft = ready.with_suffix(".draft")
        draft.write_text(json.dumps(report))
        draft.replace(ready)
        threading.Event().wait()


@contextmanager
def _client_server(node: Any) -> Iterator[str]:
    """Ray Client's own proxy, served from this process so that its ports can be chosen."""
    from ray.util.client.server import proxier

    # Every proxy counts its ports up from 23000, so two clusters that start together would take the same one.
    proxier.ProxyManager._get_unused_port = staticmethod(_free_port)  # type: ignore[assignment]
    port = _free_port()
    server = proxier.serve_proxier(
        LOOPBACK, port, node.address, runtime_env_agent_address=node.runtime_env_agent_address, node_id=node.node_id
    )
    yield f"ray://{LOOPBACK}:{port}"
    server.stop(0)
