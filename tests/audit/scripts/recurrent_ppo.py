"""PPO with a GRU. Each rollout is cut at the ends of episodes, and the pieces are padded to one length."""

from itertools import pairwise

import gymnasium as gym
import numpy as np
import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence

ENVS, STEPS = 4, 48

envs = gym.make_vec("CartPole-v1", ENVS, vectorization_mode="sync", vector_kwargs={"autoreset_mode": "SameStep"})
memory, actor, critic = nn.GRU(4, 16), nn.Linear(16, 2), nn.Linear(16, 1)
optimizer = torch.optim.Adam(nn.ModuleList([memory, actor, critic]).parameters(), 1e-3)


def look(observations, hidden):
    features, hidden = memory(torch.as_tensor(observations)[None], hidden)
    return torch.distributions.Categorical(logits=actor(features[0])), critic(features[0])[:, 0], hidden


def pieces(dones):
    for env in range(ENVS):
        cuts = sorted({0, STEPS, *(dones[:, env].nonzero()[:, 0] + 1).tolist()})
        yield from ((env, start, stop) for start, stop in pairwise(cuts))


observation, hidden = envs.reset(seed=3)[0], torch.zeros(1, ENVS, 16)
while True:
    steps = []
    with torch.no_grad():
        for _ in range(STEPS):
            seen, before = torch.tensor(observation), hidden
            policy, value, hidden = look(seen, hidden)
            action = policy.sample()
            observation, reward, terminated, truncated, info = envs.step(action.numpy())
            reward, done = torch.tensor(reward).float(), torch.tensor(terminated | truncated).float()
            for env in np.flatnonzero(truncated & ~terminated):
                reward[env] += 0.98 * look(info["final_obs"][env][None], hidden[:, [env]])[1][0]
            hidden = hidden * (1 - done)[None, :, None]
            steps.append((seen, before[0], action, policy.log_prob(action), value, reward, done))
        seen, states, actions, log_probs, values, rewards, dones = map(torch.stack, zip(*steps, strict=True))
        _, following, _ = look(observation, hidden)
        advantages, running = torch.zeros(STEPS, ENVS), 0
        for t in reversed(range(STEPS)):
            delta = rewards[t] + 0.98 * following * (1 - dones[t]) - values[t]
            advantages[t] = running = delta + 0.98 * 0.9 * (1 - dones[t]) * running
            following = values[t]
    spans = list(pieces(dones))
    columns = seen, actions, log_probs, advantages, advantages + values, torch.ones(STEPS, ENVS)
    padded = [pad_sequence([column[start:stop, env] for env, start, stop in spans]) for column in columns]
    first_states = torch.stack([states[start, env] for env, start, _ in spans])
    for _ in range(3):
        for chosen in torch.randperm(len(spans)).chunk(2):
            inputs, taken, old, advantage, target, mask = (column[:, chosen] for column in padded)
            features, _ = memory(inputs, first_states[chosen][None])
            real = mask > 0
            features, taken, old, advantage, target = (x[real] for x in (features, taken, old, advantage, target))
            ratio = (torch.distributions.Categorical(logits=actor(features)).log_prob(taken) - old).exp()
            advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
            gain = torch.min(ratio * advantage, ratio.clamp(0.8, 1.2) * advantage)
            optimizer.zero_grad()
            ((critic(features)[..., 0] - target).square() - gain).mean().backward()
            optimizer.step()
