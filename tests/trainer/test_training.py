import json
import sys
from collections import Counter

import gymnasium
import numpy as np
import psutil
import pytest

import harness
from harness.history import events as ev
from harness.history.run_dir import read_history
from harness.trainer import APPO, PPO, Callbacks, RandomActions, WorkerFailedError

CRASHING = {"env": "faulty_envs:CartPoleCrashing"}


class Aim(gymnasium.Env):
    """The best action is the observation."""

    observation_space = action_space = gymnasium.spaces.Box(-1, 1, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.aim = self.np_random.uniform(-1, 1, 2).astype(np.float32)
        return self.aim, {}

    def step(self, action):
        assert self.action_space.contains(action)
        return self.aim, -float(np.abs(action - self.aim).sum()), True, False, {}


@pytest.mark.needs_torch
@pytest.mark.parametrize("algorithm", ["ppo", "appo"])
def test_box_actions_are_learnt(run, algorithm):
    faults, expect = {"p_crash": 0.002}, {"min_return": -0.3}  # doing nothing gives -1
    result = run(algorithm=algorithm, env=f"{__name__}:Aim", envs_per_worker=2, faults=faults, expect=expect, budget={})
    assert result.verdict == "pass", result.reason


@pytest.mark.needs_torch
def test_ppo_repeats_bit_for_bit_through_crashes(run):
    def weights(seed):
        result = run(
            algorithm="ppo", seed=seed, faults={"p_crash": 0.004, "crash_kind": "kill"}, budget={"env_steps": 2500}
        )
        assert sum(result.restorations.values()) >= 2
        return [event.weights for event in read_history(result.run_dir).of(ev.Published)][:6]

    assert weights(1) == weights(1) != weights(2)


@pytest.mark.needs_torch
def test_a_stalled_worker_delays_nobody_under_appo(run):
    plan = [{"kind": "stall", "worker": 1, "seconds": 3}]
    history = read_history(run(algorithm="appo", faults={"plan": plan}).run_dir)
    [fault] = history.of(ev.Fault)
    assert history.of(ev.Iteration)[0].t < history.recovery(fault).t


def test_spawned_workers_recover_too(run):
    result = run(options={"start_method": "spawn"}, faults={"plan": [{"kind": "kill", "worker": 2, "n": 9}]})
    assert (result.verdict, result.restorations) == ("pass", {2: 1})


def test_a_sub_env_is_rebuilt_within_its_life(run):
    plan = [{"kind": "raise", "worker": 1, "sub_env": 1, "n": n} for n in (5, 30)]
    result = run(envs_per_worker=2, options={"restart_failed_sub_environments": True}, faults={"plan": plan})
    assert (result.verdict, result.faults_fired, result.restorations) == ("pass", {"raise": 2}, {})


def test_the_restart_limit_ends_in_a_clear_error_that_is_logged(tmp_path):
    config = {**CRASHING, "env_config": {"p_crash_reset": 1.0}, "workers": 1, "max_restarts_in_a_row": 2}
    with RandomActions(tmp_path, config) as trainer:
        with pytest.raises(WorkerFailedError, match=r"worker 1 .* restarted 2 times in a row .*simulated crash"):
            trainer.train()
        assert trainer.total_num_restored_workers == 2
    assert "simulated crash" in (tmp_path / "error.txt").read_text()


def test_corrupt_data_is_reported_with_worker_and_step(run):
    result = run(faults={"plan": [{"kind": "nan_reward", "worker": 2, "n": 7}]})
    [report] = read_history(result.run_dir).of(ev.WorkerFailed)
    assert "the reward is not finite: nan (worker 2, sub-env 0, step 7" in report.error


def test_a_dead_spare_is_not_used(tmp_path):
    with RandomActions(tmp_path, {"workers": 1}) as trainer:
        while not trainer.workers._spare:
            trainer.train()
        for actor in (trainer.workers._spare, trainer.workers.actors[1]):
            psutil.Process(actor.pid).kill()
        trainer.train()
        assert trainer.total_num_restored_workers == 1


@pytest.mark.skipif(sys.platform == "win32", reason="counts descriptors and zombies")
def test_restarts_leave_nothing_behind(tmp_path):
    config = {**CRASHING, "env_config": {"p_crash": 0.02}, "workers": 2}
    me, readings = psutil.Process(), []
    with RandomActions(tmp_path, config) as trainer:
        for restarts in (10, 80):
            while trainer.total_num_restored_workers < restarts:
                trainer.train()
            readings.append(me.num_fds())
        pids = [entry.pid for own in trainer.restorations.values() for entry in own]
    assert readings[1] <= readings[0] + 9  # two workers and the spare may be down at a reading
    assert not any(map(psutil.pid_exists, pids))


@pytest.mark.needs_torch
@pytest.mark.parametrize("algorithm", [PPO, APPO])
def test_a_loop_of_ones_own_logs_every_iteration(tmp_path, algorithm):
    learned = Counter()

    class Counting(Callbacks):
        def on_fragment_learned(self, fragment):
            learned[fragment.worker] += len(fragment)

    with algorithm(tmp_path, {"workers": 2}, Counting()) as trainer:
        for iteration in (1, 2, 3):
            row = trainer.train()
            assert set(harness.read_logs(tmp_path).counts.values()) == {iteration}
    assert json.loads((tmp_path / "result.json").read_text().splitlines()[-1]) == row
    assert row["env_steps"] == learned.total()


class Pixels(gymnasium.Env):
    """It draws each frame into one array."""

    observation_space, action_space = gymnasium.spaces.Box(0, 255, (2, 3), np.uint8), gymnasium.spaces.Discrete(2)
    dtype = np.uint8

    def reset(self, *, seed=None, options=None):
        self.frame = np.zeros((2, 3), self.dtype)
        return self.frame, {}

    def step(self, action):
        self.frame += 1
        return self.frame, float(action), bool(self.frame.max() == 9), False, {}


class FloatPixels(Pixels):
    dtype = np.float32


@pytest.mark.needs_torch
def test_images_travel_as_bytes_and_teach_what_floats_do(tmp_path):
    def learn(env):
        frames = []

        class Keeping(Callbacks):
            def on_fragment_learned(self, fragment):
                frames.append(fragment.transitions.observations)

        with PPO(
            tmp_path / env, {"env": f"{__name__}:{env}", "workers": 1, "fragment_length": 32}, Keeping()
        ) as trainer:
            trainer.train()
        return frames[0], trainer.weights.values

    (small, weights), (large, same_weights) = learn("Pixels"), learn("FloatPixels")
    assert (small.dtype, large.dtype) == (np.uint8, np.float32)
    assert small[:3].tolist() == [[0] * 6, [1] * 6, [2] * 6]
    assert np.array_equal(weights, same_weights)
