"""A script connects only to what it started, and to what `reach` names."""

import socket
import sys

import pytest

from faulty_envs.probes.listeners.guard.connections import ConnectionGuard
from harness.report.text import describe
from harness.scenario.loading import load_one
from harness.scenario.model import ScenarioError
from tests.guard.users import STEPS, needs_kernel, posix_only, run

STALL = {"plan": [{"kind": "stall", "n": 5, "seconds": 0.01}]}
CRASH = {"plan": [{"kind": "raise", "n": 5}]}


def report_to(url):
    return f"from urllib.request import urlopen\nurlopen({url!r})\n"


def try_to_report_to(url):
    return f"from urllib.request import urlopen\ntry:\n    urlopen({url!r})\nexcept OSError:\n    pass\n"


@pytest.mark.usefixtures("any_system")
@pytest.mark.parametrize("scratch", [True, False])
def test_a_script_that_dies_of_a_refusal_is_not_blamed(project, tracker, scratch):
    result, _ = run(project, STEPS + report_to(tracker.url), faults=STALL, scratch=scratch)
    assert (result.verdict, tracker.connections) == ("inconclusive", 0)
    assert f"--reach 127.0.0.1:{tracker.port}" in result.reason


def test_a_script_that_goes_on_is_judged_and_the_refusal_is_noted(project, tracker):
    result, _ = run(project, try_to_report_to(tracker.url) + STEPS, faults=STALL, twin=True)
    assert (result.verdict, tracker.connections) == ("pass", 0)
    assert f"--reach 127.0.0.1:{tracker.port}" in describe(result)


def test_a_refusal_does_not_excuse_dying_of_the_fault(project, tracker):
    result, _ = run(project, try_to_report_to(tracker.url) + STEPS, faults=CRASH)
    assert result.check("recovers").verdict == "fail"


@pytest.mark.usefixtures("any_system")
def test_it_reaches_what_is_named(project, tracker):
    run(project, report_to(tracker.url), reach=f"localhost:{tracker.port}")
    assert tracker.connections == 1


@pytest.mark.usefixtures("any_system")
def test_it_reaches_what_it_started(project):
    code = """
        import multiprocessing.connection, socket, subprocess, sys
        serve = "import socket; s = socket.create_server(('127.0.0.1', 0)); print(s.getsockname()[1]); s.accept()"
        with subprocess.Popen([sys.executable, "-uI", "-c", serve], stdout=subprocess.PIPE) as server:
            socket.create_connection(("localhost", int(server.stdout.readline())))
        with multiprocessing.connection.Listener() as listener:
            multiprocessing.connection.Client(listener.address)
        print("done")
    """
    result, output = run(project, code)
    assert (output, result.notes) == ("done", ())


@pytest.mark.usefixtures("any_system")
def test_it_reaches_its_own_process(project):
    code = """
        import asyncio, socket
        asyncio.run(asyncio.sleep(0))
        with socket.create_server(("127.0.0.1", 0)) as server:
            socket.create_connection(server.getsockname())
        print("done")
    """
    assert run(project, code)[1] == "done"


def test_a_host_is_refused_by_its_name_before_any_name_server_is_asked(project):
    result, _ = run(project, report_to("https://tracker.invalid/runs"))
    assert "--reach tracker.invalid:443" in result.reason
    assert "train.py:4" in result.reason


@needs_kernel
def test_a_program_with_no_probes_is_refused_too(project, tracker):
    result, _ = run(project, "", command=[sys.executable, "-I", "-c", report_to(tracker.url)])
    assert (result.verdict, tracker.connections) == ("inconclusive", 0)
    assert f"--reach 127.0.0.1:{tracker.port}" in result.reason


@pytest.mark.usefixtures("any_system")
def test_a_datagram_is_refused(project):
    with socket.socket(type=socket.SOCK_DGRAM) as metrics:
        metrics.bind(("127.0.0.1", 0))
        metrics.setblocking(False)
        send = f"import socket; socket.socket(type=socket.SOCK_DGRAM).sendto(b'1', {metrics.getsockname()})"
        assert "--reach" in run(project, send)[0].reason
        with pytest.raises(BlockingIOError):
            metrics.recv(1)


@posix_only
@pytest.mark.usefixtures("any_system")
def test_a_unix_socket_must_be_named(project, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("s").resolve() / "db")
    with socket.create_server(path, family=socket.AF_UNIX):
        code = f"import socket; socket.socket(socket.AF_UNIX).connect({path!r}); print('connected')"
        assert f"--reach {path}" in run(project, code)[0].reason
        assert run(project, code, reach=path)[1] == "connected"


@pytest.mark.parametrize(
    ("reach", "address", "port", "allowed"),
    [
        ([], "192.0.2.1", 443, False),
        (["all"], "192.0.2.1", 443, True),
        (["192.0.2.1"], "192.0.2.1", 443, True),
        (["192.0.2.1"], "::ffff:192.0.2.1", 443, True),
        (["192.0.2.1"], "192.0.2.10", 443, False),
        (["192.0.2.1:80"], "192.0.2.1", 443, False),
        (["[2001:DB8::1]:443"], "2001:db8:0::1", 443, True),
        (["localhost:2000"], "::1", 2000, True),
        (["localhost:2000"], "127.0.0.1", 2001, False),
        (["localhost"], "192.0.2.1", 2000, False),
        (["localhost"], "198.51.100.1", 2000, True),
        (["bucket.invalid:443"], "192.0.2.7", 443, True),
    ],
)
def test_what_reach_covers(tmp_path, reach, address, port, allowed):
    """Only the rules are asked: nothing is connected to."""
    guard = ConnectionGuard(
        {"reach": reach, "run": str(tmp_path), "addresses": ["198.51.100.1"]}, print, is_foreign=lambda _: True
    )
    guard.reach.note_answer("bucket.invalid", ["192.0.2.7"])
    assert guard.allows_address(address, port) == allowed


@pytest.mark.parametrize("entry", ["http://localhost:5000", "localhost:99999", "two hosts", 2000, "", "*.example.org"])
def test_a_bad_entry_names_its_key(entry):
    with pytest.raises(ScenarioError, match=r"reach\[1\]: expected HOST, HOST:PORT"):
        load_one({"command": "python train.py", "reach": ["localhost", entry]})
