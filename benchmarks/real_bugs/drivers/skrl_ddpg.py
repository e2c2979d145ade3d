"""skrl's DDPG."""

import argparse

import gymnasium
from skrl.agents.torch.ddpg import DDPG
from skrl.utils import set_seed
from skrl_parts import SeededOnce, ddpg_models, train, wrapped

parser = argparse.ArgumentParser()
parser.add_argument("--gamma", type=float, default=0.99)
parser.add_argument("--gradient-steps", type=int, default=1)
parser.add_argument("--leave-env-seed", action="store_true", help="trust set_seed with it")
args = parser.parse_args()

set_seed(1)
env = gymnasium.make("Pendulum-v1")
env = wrapped(env if args.leave_env_seed else SeededOnce(env))
settings = {"learning_starts": 192, "gradient_steps": args.gradient_steps, "discount_factor": args.gamma}
train(DDPG, ddpg_models(env), env, settings, 20_000)
