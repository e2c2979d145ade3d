"""PPO with an adaptive rate and normalisers, which saves into its `log_dir`, resumed by `runner.load`."""

from pathlib import Path

import torch
from points import for_rsl_rl
from rsl_rl.runners import OnPolicyRunner

ITERATIONS = 1000
torch.manual_seed(1)
model = {"class_name": "MLPModel", "hidden_dims": [32], "obs_normalization": True}
settings = {
    "num_steps_per_env": 32,
    "save_interval": 4,
    "obs_groups": {"actor": ["policy"], "critic": ["policy"]},
    "algorithm": {"class_name": "PPO", "num_learning_epochs": 2, "num_mini_batches": 2, "learning_rate": 1e-4},
    "actor": model | {"distribution_cfg": {"class_name": "GaussianDistribution"}},
    "critic": dict(model),
}
runner = OnPolicyRunner(for_rsl_rl(4), settings, log_dir="out")
if newest := max(Path("out").glob("model_*.pt"), key=lambda path: path.stat().st_mtime_ns, default=None):
    runner.load(str(newest))
runner.learn(ITERATIONS - (runner.current_learning_iteration or 0))
