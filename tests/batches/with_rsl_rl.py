"""rsl_rl's PPO, on a `VecEnv` of the script's own. Arguments: rows and iterations."""

import sys

import torch
from points import for_rsl_rl
from rsl_rl.runners import OnPolicyRunner

torch.manual_seed(0)
torch.set_num_threads(1)
model = {"class_name": "MLPModel", "hidden_dims": [32], "activation": "elu"}
settings = {
    "num_steps_per_env": 24,
    "save_interval": 50,
    "obs_groups": {"actor": ["policy"], "critic": ["policy"]},
    "algorithm": {"class_name": "PPO"},
    "actor": model | {"distribution_cfg": {"class_name": "GaussianDistribution"}},
    "critic": dict(model),
}
OnPolicyRunner(for_rsl_rl(int(sys.argv[1])), settings).learn(int(sys.argv[2]))
