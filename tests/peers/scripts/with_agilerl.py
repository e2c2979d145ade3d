"""PPO with `collect_rollouts` and `save_checkpoint`, resumed by `load_checkpoint`."""

import argparse
from pathlib import Path

import gymnasium
import numpy as np
import torch
from agilerl.algorithms import PPO
from agilerl.rollouts import collect_rollouts

parser = argparse.ArgumentParser()
parser.add_argument("--gamma", type=float, default=0.99)
parser.add_argument("--gae-lambda", type=float, default=0.95)
parser.add_argument("--ent-coef", type=float, default=0.01)
parser.add_argument("--vf-coef", type=float, default=0.5)
settings = vars(parser.parse_args())

CHECKPOINT, ROLLOUT = Path("agent.pt"), 128
np.random.seed(1)
torch.manual_seed(1)
env = gymnasium.vector.SyncVectorEnv([lambda: gymnasium.make("CartPole-v1")] * 2, autoreset_mode="SameStep")
agent = PPO(env.single_observation_space, env.single_action_space, num_envs=2, learn_step=ROLLOUT, **settings)
if CHECKPOINT.exists():
    agent.load_checkpoint(str(CHECKPOINT))
observations, info = env.reset(seed=1)
ended, scores = np.zeros(2), np.zeros(2)
while agent.steps < 50_000:
    last = {"last_obs": observations, "last_done": ended, "last_scores": scores, "last_info": info}
    _, observations, ended, scores, info = collect_rollouts(agent, env, **last)
    agent.learn()
    agent.steps += ROLLOUT
    if agent.steps % (3 * ROLLOUT) == 0:
        agent.save_checkpoint(str(CHECKPOINT))
