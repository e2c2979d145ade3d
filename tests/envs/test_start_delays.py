import time

import pytest

from faulty_envs import MultiAgentCartPoleCrashing


def test_a_start_delay_is_paid_once_for_all_agents(monkeypatch):
    slept = []
    monkeypatch.setattr(time, "sleep", slept.append)
    MultiAgentCartPoleCrashing({"num_agents": 3, "init_time_s_min": 10, "init_time_s_max": 11})
    assert 10 <= sum(slept) <= 11


@pytest.mark.parametrize("in_place", [False, True])
def test_a_slow_start_is_no_hang(run, in_place):
    faults = {"init_time_s_min": 1.5, "init_time_s_max": 1.6, "plan": [{"kind": "raise", "n": 5}]}
    options = {"worker_timeout_s": 1, "restart_failed_sub_environments": in_place}
    result = run(workers=1, num_agents=2, faults=faults, options=options)
    assert (result.verdict, result.restorations) == ("pass", {} if in_place else {1: 1}), result.reason
