"""Getting over each kind of fault. `--rl-target` points the scenarios at another stack."""

from collections import Counter

import gymnasium
import pytest

import harness
from faulty_envs import ResetBudget
from faulty_envs.kinds import PAIRS
from harness.trainer import APPO, PPO, Callbacks, ThreadDiedError

pytestmark = [pytest.mark.recovery, pytest.mark.needs_torch]


@pytest.mark.parametrize(("kind", "site"), PAIRS)
def test_each_fault_at_each_site(run_scenario, kind, site):
    entry = {"kind": kind, "at": site, "worker": 2, "n": {"step": 20, "reset": 2}.get(site, 1)}
    silent = kind in ("hang", "freeze")
    result = run_scenario(
        {
            "workers": 2,
            "faults": {"plan": [entry], "stall_time_sec": 0.2},
            "options": {"worker_timeout_s": 1} if silent else {},
            "budget": {"env_steps": 1500},
        }
    )
    assert result.faults_fired == {kind: 1}


@pytest.mark.parametrize("algorithm", ["ppo", "appo"])
def test_all_workers_down_at_once(run_scenario, algorithm):
    plan = [{"kind": "kill", "at": "idle", "n": 1}]
    result = run_scenario({"algorithm": algorithm, "faults": {"plan": plan}, "budget": {"env_steps": 3000}})
    assert set(result.restorations) == {1, 2, 3}


@pytest.mark.parametrize("algorithm", [PPO, APPO])
def test_the_callback_matches_the_restoration_history(tmp_path, algorithm):
    heard = Counter()

    class Listener(Callbacks):
        def on_workers_recreated(self, worker_ids):
            heard.update(worker_ids)

    config = {"env": "faulty_envs:CartPoleCrashing", "env_config": {"p_crash": 0.005}, "workers": 3}
    with algorithm(tmp_path, config, Listener()) as trainer:
        while trainer.iteration < 5 or len(heard) < 3:
            row = trainer.train()
            assert heard == Counter({worker: len(own) for worker, own in trainer.restorations.items()})
            assert row["total_num_restored_workers"] == heard.total()


@pytest.mark.parametrize(("thread", "hook"), [("loader", "on_batch_loaded"), ("learner", "on_batch_learned")])
def test_a_dead_thread_ends_train_at_once(tmp_path, thread, hook):
    callbacks = Callbacks()
    setattr(callbacks, hook, lambda steps: steps / 0)
    with APPO(tmp_path, {"workers": 1}, callbacks) as trainer:
        with pytest.raises(ThreadDiedError, match=f"the {thread} thread died") as caught:
            trainer.train()
        assert isinstance(caught.value.__cause__, ZeroDivisionError)
    assert "ZeroDivisionError" in (tmp_path / "error.txt").read_text()


@pytest.mark.parametrize(("workers", "envs_per_worker"), [(1, 1), (3, 2), (5, 1)])
def test_four_episodes_take_four_resets(run_scenario, workers, envs_per_worker):
    sizes = {"workers": workers, "envs_per_worker": envs_per_worker}
    result = run_scenario({**sizes, "budget": {"env_steps": 0}, "expect": {"reset_budget": 4}})
    assert result.check("reset_budget").reason == "4 resets for 4 episodes"


def test_a_shared_set_of_four_tasks_is_enough(tmp_path):
    budget = ResetBudget(4)
    harness.register_env("four-tasks", lambda: budget.wrap(gymnasium.make("CartPole-v1")))
    with PPO(tmp_path, {"env": "four-tasks", "workers": 3, "envs_per_worker": 2}) as trainer:
        assert len(trainer.evaluate(episodes=4)) == 4
    assert budget.used == 4


def test_a_stuck_worker_ends_with_its_driver(run_scenario):
    result = run_scenario({"algorithm": "none", "faults": {"plan": [{"kind": "orphan", "worker": 2}]}})
    assert result.check("no_leaked_process").verdict == "pass"
