import pytest
from msgspec.structs import replace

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


def test_no_is_false_as_rllib_reads_it(write):
    text = "x: {env: mine.Maze, run: PPO, config: {use_kl_loss: off, env_config: {slippery: no}}}"
    scenario = load_one(write("e.yaml", text)).scenario
    assert (scenario.env_config, scenario.options["config"]) == ({"slippery": False}, {"use_kl_loss": False})


def test_an_empty_list_of_workers_means_all_as_it_does_to_rllib():
    faults = load_one(
        experiment(env_config={"crash_on_worker_indices": [], "stall_on_worker_indices": []})
    ).scenario.faults
    assert (faults.p_crash, faults.crash_on_worker_indices) == (0.005, None)


def test_another_envs_key_that_looks_like_a_fault_stays_its_own(capsys):
    scenario = load_one(experiment("mine.Maze", env_config={"init_time": 3})).scenario
    assert (scenario.env_config, scenario.faults.init_time_s) == ({"init_time": 3}, None)
    assert "init_time goes to the env; the fault is init_time_s" in capsys.readouterr().err


def test_a_file_that_names_no_algorithm_says_so(capsys):
    load({"x": {"env": "CartPole-v1", "config": {}}})
    assert "x.run names no algorithm" in capsys.readouterr().err


def test_a_schedule_is_listed_as_ignored_on_the_small_trainer(capsys):
    assert load_one(experiment(lr=[[0, 0.1], [9, 0.01]]), target="reference").scenario.options.get("lr") is None
    assert "ignored x.config.lr" in capsys.readouterr().err


PYTHON_FILE = """
from gymnasium.wrappers import TimeLimit
from ray import tune
from ray.rllib.algorithms.appo import APPOConfig
from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig
from ray.rllib.examples.envs.classes.cartpole_crashing import CartPoleCrashing, MultiAgentCartPoleCrashing

tune.register_env("one", lambda config: TimeLimit(CartPoleCrashing(config), 500))
tune.register_env("two", lambda config: MultiAgentCartPoleCrashing(config))
stop = {"env_runners/episode_return_mean": 800, "num_env_steps_sampled_lifetime": 250_000}
config = (
    APPOConfig()
    .environment("two", env_config={"num_agents": 2, "p_crash": 0.0005, "stall_time_sec": (2, 5), "p_stall": 0.001})
    .env_runners(num_env_runners=3, num_envs_per_env_runner=2)
    .training(train_batch_size_per_learner=400)
    .rl_module(model_config=DefaultModelConfig(fcnet_hiddens=[8]))
)
"""


@pytest.mark.ray
def test_a_python_file_reads_like_its_yaml(write, capsys):
    ours, theirs = load_one(write("two-poles.py", PYTHON_FILE)).scenario, load_one(write("e.yaml", NEW)).scenario
    assert replace(ours, options={}) == replace(theirs, options={})
    assert (ours.options["train_batch_size"], ours.options["config"]) == (400, {"model_config": {"fcnet_hiddens": [8]}})
    assert capsys.readouterr().err == ""


@pytest.mark.ray
@pytest.mark.nightly
@pytest.mark.parametrize(
    ("env", "name"), [("'one'", "CartPole-v1"), ("'Acrobot-v1'", "Acrobot-v1"), ("Mine", "e:Mine")]
)
def test_a_python_files_env_gets_a_name_that_other_processes_find(write, env, name):
    text = f"{PYTHON_FILE}class Mine(CartPoleCrashing): pass\nconfig.environment({env})"
    assert load_one(write("e.py", text)).scenario.env == name


@pytest.mark.ray
@pytest.mark.nightly
@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ("import ray; ray.init()", "starts Ray as it is read"),
        ("config.training(lr_rate=1)", "line 18: TypeError: .*lr_rate"),
        ("del config", "config: the file must leave an AlgorithmConfig"),
        ("import gymnasium; tune.register_env('two', lambda _: gymnasium.make('Acrobot-v1'))", "made by a lambda"),
    ],
)
def test_a_python_file_that_cannot_be_used_says_why(write, ending, message):
    with pytest.raises(ScenarioError, match=rf"e\.py: .*{message}"):
        load(write("e.py", PYTHON_FILE + ending))
