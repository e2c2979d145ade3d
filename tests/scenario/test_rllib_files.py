import pytest

from harness import ScenarioError
from harness.scenario.loading import load, load_one

OLD = """
two-poles:
    env: ray.rllib.examples.env.cartpole_crashing.MultiAgentCartPoleCrashing
    run: APPO
    stop:
        evaluation/sampler_results/episode_reward_mean: 800
        num_env_steps_sampled: 250000
        training_iteration: 50
    config:
        framework: torch
        env_config:
            config:
                num_agents: 2
                p_crash: 5e-4
                stall_time_sec: [2, 5]
                p_stall: 0.001
        num_workers: 3
        num_envs_per_worker: 2
        recreate_failed_workers: true
        train_batch_size: 500
        evaluation_config: {env_config: {config: {p_crash: 0.0}}}
"""
NEW = """
two-poles:
    env: ray.rllib.examples.envs.classes.cartpole_crashing.MultiAgentCartPoleCrashing
    run: APPO
    stop: {env_runners/episode_return_mean: 800, num_env_steps_sampled_lifetime: 250_000}
    config:
        env_config: {num_agents: 2, p_crash: 0.0005, stall_time_sec: [2, 5], p_stall: 0.001}
        num_env_runners: 3
        num_envs_per_env_runner: 2
        restart_failed_env_runners: true
        train_batch_size_per_learner: 500
"""


def experiment(env="ray.rllib.examples.env.cartpole_crashing.CartPoleCrashing", **config):
    return {"x": {"env": env, "run": "PPO", "config": config}}


def test_old_and_new_spellings_agree(write):
    old, new = (load_one(write("e.yaml", text)).scenario for text in (OLD, NEW))
    assert old == new
    assert (old.name, old.target, old.algorithm, old.workers, old.envs_per_worker) == (
        "two-poles",
        "rllib",
        "appo",
        3,
        2,
    )
    assert (old.num_agents, old.expect.min_return, old.faults.p_crash) == (2, 400, 0.0005)
    assert (old.options["restart_failed_workers"], old.options["train_batch_size"]) == (True, 500)


def test_each_ignored_key_is_listed(write, capsys):
    load(write("e.yaml", OLD), target="reference")
    assert sorted(line.rpartition("two-poles.")[2] for line in capsys.readouterr().err.splitlines()) == [
        "config.evaluation_config.env_config.config.p_crash",
        "config.framework",
        "config.train_batch_size",
        "stop.training_iteration",
    ]


def test_the_class_default_holds_until_null_clears_it():
    assert load_one(experiment()).scenario.faults.p_crash == 0.005
    assert not load_one(experiment(env_config={"p_crash": None})).scenario.faults.kinds


def test_another_env_keeps_its_own_keys_and_gets_the_faults():
    scenario = load_one(experiment("mine.envs.Maze", env_config={"p_crash": 0.1, "size": 4, "seed": 1})).scenario
    assert (scenario.env, scenario.env_config, scenario.faults.p_crash) == (
        "mine.envs:Maze",
        {"size": 4, "seed": 1},
        0.1,
    )


def test_a_misspelt_fault_is_refused():
    with pytest.raises(ScenarioError, match=r"x\.config\.env_config\.p_crahs: unknown key"):
        load(experiment(env_config={"p_crahs": 0.1}))


def test_a_file_may_hold_several(write):
    assert [job.scenario.name for job in load(write("e.yaml", OLD + NEW.replace("two-", "more-")))] == [
        "two-poles",
        "more-poles",
    ]


@pytest.mark.needs_torch
def test_an_algorithm_that_the_target_lacks_is_refused_with_the_way_out(cli, write):
    data = experiment(env_config={"p_crash": 0.002})
    data["x"] |= {"run": "PG", "stop": {"timesteps_total": 3000}}
    write("e.yaml", data)
    assert "has no pg; use --algorithm ppo" in cli("run", "e.yaml", "--target", "reference", status=2).stderr
    [line] = cli("run", "e.yaml", "--target", "reference", "--algorithm", "ppo", "--json").lines
    assert line["faults_fired"]["raise"] >= 1
