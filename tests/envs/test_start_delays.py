import time

from faulty_envs import MultiAgentCartPoleCrashing


def test_a_start_delay_is_paid_once_for_all_agents(monkeypatch):
    slept = []
    monkeypatch.setattr(time, "sleep", slept.append)
    MultiAgentCartPoleCrashing({"num_agents": 3, "init_time_s_min": 10, "init_time_s_max": 11})
    assert 10 <= sum(slept) <= 11
