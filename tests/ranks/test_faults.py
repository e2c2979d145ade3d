"""Faults in one rank of a distributed job."""

import pytest

from harness.history import events as ev
from tests.scripts.conftest import events

pytestmark = [pytest.mark.needs_torch, pytest.mark.nightly]

CRASH = {"kind": "raise", "worker": 2, "n": 100}


def test_a_rank_that_makes_a_new_env_recovers(job):
    result = job("--updates 5 --rebuild", CRASH)
    assert result.verdict == "pass", result.reason
    assert [(fault.worker, fault.rank) for fault in events(result, ev.Fault)] == [(2, 1)]
    assert result.env_steps == 2 * 5 * 64


@pytest.mark.parametrize("sharing", ["ddp", "fsdp"])
def test_a_job_that_dies_of_one_ranks_crash_fails_fast(job, sharing):
    result = job(f"--updates 5 --sharing {sharing}", CRASH, expect={"outcome": "fails_fast"})
    assert result.verdict == "pass", result.reason


def test_it_does_not_recover(job):
    result = job("--updates 5", CRASH)
    assert result.reason.startswith("recovers: the run ended with")
    assert "rank 1 ended with EnvError" in result.reason


@pytest.mark.parametrize("sharing", ["ddp", "fsdp"])
def test_one_ranks_nan_spoils_the_weights(job, sharing):
    result = job(f"--updates 3 --sharing {sharing}", {"kind": "nan_reward", "worker": 2, "n": 150}, twin=False)
    assert result.check("finite_weights").verdict == "fail"
