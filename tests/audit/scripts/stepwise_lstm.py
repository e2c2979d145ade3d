"""PPO whose LSTM is unrolled step by step, with small last layers. Each minibatch is the rollouts of some envs."""

import gymnasium as gym
import numpy as np
import torch
from torch import nn

ENVS, STEPS = 4, 80


class Agent(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder, self.memory = nn.Linear(4, 32), nn.LSTM(32, 16)
        self.actor, self.critic = nn.Linear(16, 2), nn.Linear(16, 1)
        nn.init.orthogonal_(self.actor.weight, 0.01)
        nn.init.zeros_(self.actor.bias)

    def forward(self, observations, state, fresh):
        outputs = []
        for features, begins in zip(self.encoder(observations).tanh(), fresh, strict=True):
            kept = (1 - begins)[None, :, None]
            output, state = self.memory(features[None], (kept * state[0], kept * state[1]))
            outputs.append(output)
        features = torch.cat(outputs)
        return torch.distributions.Categorical(logits=self.actor(features)), self.critic(features)[..., 0], state


envs = gym.make_vec("CartPole-v1", ENVS, vectorization_mode="sync", vector_kwargs={"autoreset_mode": "SameStep"})
agent = Agent()
optimizer = torch.optim.Adam(agent.parameters(), 2.5e-4)
observation, fresh = torch.tensor(envs.reset(seed=1)[0]), torch.ones(ENVS)
state = torch.zeros(1, ENVS, 16), torch.zeros(1, ENVS, 16)
while True:
    first_state, steps = state, []
    with torch.no_grad():
        for _ in range(STEPS):
            policy, value, state = agent(observation[None], state, fresh[None])
            action = policy.sample()
            following, reward, terminated, truncated, info = envs.step(action[0].numpy())
            reward, done = torch.tensor(reward).float(), torch.tensor(terminated | truncated).float()
            for env in np.flatnonzero(truncated & ~terminated):
                final, own = torch.tensor(info["final_obs"][env])[None, None], [part[:, [env]] for part in state]
                reward[env] += 0.99 * agent(final, own, torch.zeros(1, 1))[1].item()
            steps.append((observation, fresh, action[0], policy.log_prob(action)[0], value[0], reward, done))
            observation, fresh = torch.tensor(following), done
        seen, begins, actions, log_probs, values, rewards, dones = map(torch.stack, zip(*steps, strict=True))
        _, last_value, _ = agent(observation[None], state, fresh[None])
        following, advantages, running = last_value[0], torch.zeros(STEPS, ENVS), 0
        for t in reversed(range(STEPS)):
            delta = rewards[t] + 0.99 * following * (1 - dones[t]) - values[t]
            advantages[t] = running = delta + 0.99 * 0.95 * (1 - dones[t]) * running
            following = values[t]
    for _ in range(2):
        for chosen in torch.randperm(ENVS).chunk(2):
            policy, value, _ = agent(seen[:, chosen], [part[:, chosen] for part in first_state], begins[:, chosen])
            ratio = (policy.log_prob(actions[:, chosen]) - log_probs[:, chosen]).exp()
            advantage = advantages[:, chosen]
            loss = torch.max(-advantage * ratio, -advantage * ratio.clamp(0.8, 1.2)).mean()
            optimizer.zero_grad()
            (loss + (value - advantage - values[:, chosen]).square().mean()).backward()
            optimizer.step()
