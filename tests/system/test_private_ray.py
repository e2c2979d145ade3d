import ipaddress
import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
from importlib.util import find_spec
from pathlib import Path

import psutil
import pytest

from harness.private_ray import PrivateRayError, private_cluster, private_environment, use_environment
from tests.waiting import gone, wait_until

needs_ray = pytest.mark.skipif(find_spec("ray") is None, reason="pip install 'rl-harness[ray]'")
HOME = "USERPROFILE" if sys.platform == "win32" else "HOME"


def running(pids):
    return [pid for pid in pids if not gone(pid)]


def test_the_environment_is_private_and_leaves_nothing(monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", "127.0.0.1:1")
    monkeypatch.setenv("no_proxy", "kept.invalid")
    with private_environment() as one, private_environment() as other:
        assert "RAY_ADDRESS" not in one
        assert one["RAY_AUTH_TOKEN"] != other["RAY_AUTH_TOKEN"]
        assert one["RAY_TMPDIR"] != other["RAY_TMPDIR"]
        assert Path(one[HOME], "ray_bootstrap_config.yaml").is_file()
        assert {"kept.invalid", "127.0.0.1"} <= set(one["no_proxy"].split(","))
    assert not Path(one["RAY_TMPDIR"]).exists()


@pytest.mark.skipif(sys.platform == "win32", reason="Ray has no Unix sockets there")
def test_a_long_temporary_folder_is_avoided(monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with private_environment() as environment:
        assert len(environment["RAY_TMPDIR"]) < 20


def test_using_the_environment_is_undone(monkeypatch):
    monkeypatch.delitem(sys.modules, "ray", raising=False)
    monkeypatch.setenv("RAY_ADDRESS", "127.0.0.1:1")
    before = dict(os.environ)
    with private_environment() as environment, use_environment(environment):
        assert os.environ["RAY_AUTH_TOKEN"] == environment["RAY_AUTH_TOKEN"]
        assert "RAY_ADDRESS" not in os.environ
    assert dict(os.environ) == before


def test_settings_that_come_too_late_are_refused(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", object())
    with pytest.raises(PrivateRayError, match="already imported"), use_environment({}):
        pass


def test_a_missing_ray_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(PrivateRayError, match=r"pip install 'rl-harness\[ray\]'"), private_cluster():
        pass


@needs_ray
def test_a_bad_cpu_count_is_refused():
    with pytest.raises(ValueError, match="num_cpus"), private_cluster(num_cpus=-1):
        pass


@needs_ray
def test_a_node_that_cannot_start_shows_why(monkeypatch, tmp_path):
    (tmp_path / "ray.py").write_text("raise ImportError('a broken install')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with pytest.raises(PrivateRayError, match=r"(?s)died as it started.*a broken install"), private_cluster():
        pass


def endpoints(trace):
    """Each (system call, address, port) in strace's output."""
    found = []
    for line in trace.splitlines():
        for port, text in re.findall(r'sin6?_port=htons\((\d+)\)[^"]*"([^"]+)"', line):
            address = ipaddress.ip_address(text)
            call = re.match(r"\d+\s+(?:<\.\.\. )?(\w+)", line)[1]
            found.append((call, getattr(address, "ipv4_mapped", None) or address, int(port)))
    return found


def beyond_loopback(trace):
    # A resolver on loopback passes the question on, so port 53 counts wherever it is.
    return [(call, str(ip), port) for call, ip, port in endpoints(trace) if not ip.is_loopback or port == 53]


def test_the_trace_reader_sees_each_way_out():
    trace = """\
1  connect(3, {sa_family=AF_INET, sin_port=htons(80), sin_addr=inet_addr("192.0.2.1")}, 16) = -1 ENETUNREACH
1  connect(3, {sa_family=AF_INET, sin_port=htons(53), sin_addr=inet_addr("127.0.0.53")}, 16) = 0
2  bind(3, {sa_family=AF_INET6, sin6_port=htons(0), sin6_flowinfo=htonl(0), inet_pton(AF_INET6, "::", &sin6_addr)}
2  sendto(3, "x", 1, 0, {sa_family=AF_INET, sin_port=htons(9), sin_addr=inet_addr("192.0.2.2")}, 16 <unfinished ...>
3  connect(3, {sa_family=AF_INET6, sin6_port=htons(7), inet_pton(AF_INET6, "::ffff:127.0.0.1", &sin6_addr)}, 28) = 0
"""
    assert beyond_loopback(trace) == [
        ("connect", "192.0.2.1", 80),
        ("connect", "127.0.0.53", 53),
        ("bind", "::", 0),
        ("sendto", "192.0.2.2", 9),
    ]


WHOLE_LIFE = """
    import json, sys
    from harness.private_ray import private_cluster, use_environment

    with private_cluster(client=True) as cluster, use_environment(cluster.environment):
        second = cluster.add_node(resources={"second": 1})
        import ray

        def node_id():
            return ray.get_runtime_context().get_node_id()

        ray.init(cluster.address)
        assert {node["NodeID"] for node in ray.nodes() if node["Alive"]} == {cluster.head.node_id, second.node_id}
        assert ray.get(ray.remote(resources={"second": 1})(node_id).remote(), timeout=100) == second.node_id
        ray.shutdown()

        lost = second.processes()
        second.kill()
        assert len(lost) > 2 and second.processes() == []

        ray.init(cluster.client_address)
        on_head = ray.remote(resources={"node:__internal_head__": 0.1})(node_id)
        assert ray.get(on_head.remote(), timeout=100) == cluster.head.node_id
        ray.shutdown()
        pids = [process.pid for process in lost + cluster.head.processes()]
    with open(sys.argv[1], "w") as file:
        json.dump([pids, cluster.environment["RAY_TMPDIR"]], file)
"""


@needs_ray
@pytest.mark.ray
@pytest.mark.skipif(shutil.which("strace") is None, reason="needs strace")
def test_two_nodes_and_a_client_contact_loopback_alone_and_leave_nothing(tmp_path):
    if any(stats.isup for name, stats in psutil.net_if_stats().items() if name != "lo"):
        pytest.skip("run under scripts/loopback-only, which holds back whatever this test finds")
    # Nothing of the wrapper's settings is left: only its namespace.
    home = tmp_path / "home"
    home.mkdir()
    environment = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    trace, report = tmp_path / "trace", tmp_path / "report"
    strace = ["strace", "-f", "--seccomp-bpf", "-qq", "-s0", "-o", trace, "-e", "connect,bind,sendto,sendmsg,sendmmsg"]
    command = [*strace, sys.executable, "-c", textwrap.dedent(WHOLE_LIFE), report]
    run = subprocess.run(command, env=environment | {"HOME": str(home)}, capture_output=True, text=True, timeout=300)
    assert run.returncode == 0, run.stderr

    assert beyond_loopback(trace.read_text()) == []
    assert len({port for call, _, port in endpoints(trace.read_text()) if call == "connect"}) > 3
    pids, folder = json.loads(report.read_text())
    assert running(pids) == []
    assert not Path(folder).exists()
    assert list(home.iterdir()) == []


@needs_ray
@pytest.mark.ray
def test_an_error_in_the_body_ends_the_cluster():
    pids = []

    def use_cluster():
        with private_cluster(num_cpus=0) as cluster:
            pids.extend(process.pid for process in cluster.head.processes())
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        use_cluster()
    assert len(pids) > 2
    assert running(pids) == []


KILLED_OWNER = """
    import json, sys, psutil
    from harness.private_ray import private_cluster

    with private_cluster(num_cpus=0) as cluster:
        with open(sys.argv[1], "w") as file:
            json.dump([[process.pid for process in cluster.head.processes()], cluster.environment["RAY_TMPDIR"]], file)
        psutil.Process().kill()
"""


@needs_ray
@pytest.mark.ray
def test_the_cluster_ends_when_its_owner_is_killed(tmp_path):
    subprocess.run([sys.executable, "-c", textwrap.dedent(KILLED_OWNER), tmp_path / "report"], timeout=200)
    pids, folder = json.loads((tmp_path / "report").read_text())
    assert len(pids) > 2
    wait_until(lambda: not running(pids) and not Path(folder).exists())
