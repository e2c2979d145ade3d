"""skrl's PPO, with a policy from its instantiator."""

import argparse

from reach import Reach
from skrl.agents.torch.ppo import PPO
from skrl.utils import set_seed
from skrl.utils.model_instantiators.torch import gaussian_model
from skrl_parts import SeededOnce, Value, spaces_of, train, wrapped

parser = argparse.ArgumentParser()
parser.add_argument("--reduction", choices=["sum", "mean"], default="sum")
args = parser.parse_args()

set_seed(1)
env = wrapped(SeededOnce(Reach()))
layers = [{"name": "net", "input": "STATES", "layers": [16], "activations": "tanh"}]
policy = gaussian_model(
    **spaces_of(env), reduction=args.reduction, initial_log_std=0.0, network=layers, output="ACTIONS"
)
settings = {"rollouts": 32, "learning_epochs": 4, "mini_batches": 1, "discount_factor": 0.0}  # each step stands alone
train(PPO, {"policy": policy, "value": Value(env)}, env, settings, 320)
