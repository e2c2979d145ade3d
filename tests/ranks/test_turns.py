"""Twins that cannot run side by side. The audit's own cases have the jobs with two ranks."""

import socket

import pytest

from tests.audit.cases import Case

pytestmark = [pytest.mark.needs_torch, pytest.mark.nightly]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def test_twins_take_turns_at_one_rendezvous(job):
    launcher = ["-m", "torch.distributed.run", f"--master-port={free_port()}", "--nproc-per-node=2"]
    result = job("--sharing ddp", launcher=launcher, trial="audit")
    assert result.verdict == "pass", result.reason


def test_twins_that_do_not_fit_on_one_device_take_turns(tmp_path):
    """A port stands in for a GPU's memory: one process can have it, until that process ends."""
    allocation = f"""import socket
try:
    memory = socket.create_server(("127.0.0.1", {free_port()}))
except OSError:
    raise torch.OutOfMemoryError("CUDA out of memory") from None
env = gym.make("""
    case = Case("reinforce", (("env = gym.make(", allocation),))
    assert not case.surprise(case.audit(tmp_path))
