"""What RLlib's own config holds in the end. Importing Ray fixes its settings, so one child process does it all."""

import json
import subprocess
import sys

import pytest

from tests.conftest import ROOT

pytestmark = [pytest.mark.ray, pytest.mark.needs_torch]

SCHEDULE = [[0, 0.001], [1000, 0.0001]]
USELESS = {
    "training": "is a method",
    "sgd_minibatch_size": "deprecated",
    "observation_filter": "old API stack",
    "train_batch_size": "set options.train_batch_size",
    "num_workers": "set the scenario's workers",
    "total_train_batch_size": "is no key",
    "gama": "did you mean 'gamma'",
}


def file_with(**config):
    return {"x": {"env": "CartPole-v1", "run": "PPO", "config": config}}


def scenario_with(**options):
    return {"target": "rllib", "workers": 2, "options": options}


CASES = {
    "silent file": file_with(),
    "long fragments in a file": file_with(rollout_fragment_length=1000),
    "schedule": file_with(lr=SCHEDULE),
    "old schedule": file_with(lr=0.5, lr_schedule=SCHEDULE),
    "model": file_with(model={"fcnet_hiddens": [8]}, **{"lambda": 0.9}),
    "quoted": scenario_with(config={"lr": "0.01", "lambda_": "0.5", "num_epochs": "2"}),
    "silent scenario": scenario_with(),
    "long fragments": scenario_with(fragment_length=1000),
    **{key: scenario_with(config={key: 1}) for key in USELESS},
}


def main():
    from faulty_envs.convert import convert
    from faulty_envs.errors import ConfigError
    from harness.scenario.loading import load_one
    from harness.targets.rllib import RLlib
    from harness.targets.rllib_settings import apply_options, training_config

    def settings(case):
        scenario = load_one(case).scenario
        options = convert(scenario.options, RLlib.Options)
        config = training_config(scenario, "ppo", options)
        try:
            apply_options(config, options)
        except ConfigError as error:
            return str(error)
        sizes = config.num_epochs, config.total_train_batch_size, config.rollout_fragment_length
        return {"lr": config.lr, "sizes": sizes, "model": [config.model_config.get("fcnet_hiddens"), config.lambda_]}

    print(json.dumps({name: settings(case) for name, case in CASES.items()}))


def test_rllib_gets_the_settings_that_were_meant():
    command = sys.executable, "-c", f"from {__name__} import main; main()"
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
    got = json.loads(done.stdout)
    assert got["silent file"] == {"lr": 5e-5, "sizes": [30, 4000, "auto"], "model": [None, 1.0]}
    assert got["long fragments in a file"]["sizes"] == [30, 4000, 1000]
    assert got["schedule"]["lr"] == got["old schedule"]["lr"] == SCHEDULE
    assert got["model"]["model"] == [[8], 0.9]
    assert got["quoted"] == {"lr": 0.01, "sizes": [2, 2800, 200], "model": [[32], 0.5]}
    assert got["silent scenario"] == {"lr": 3e-4, "sizes": [6, 2800, 200], "model": [[32], 1.0]}
    assert got["long fragments"]["sizes"] == [6, 4000, 1000]
    for key, words in USELESS.items():
        assert got[key].startswith(f"options.config.{key}: "), got[key]
        assert words in got[key]
