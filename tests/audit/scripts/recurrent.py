"""An actor and a critic on one LSTM, trained on padded batches of whole episodes."""

import gymnasium as gym
import numpy as np
import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence

env = gym.make("CartPole-v1")
memory, actor, critic = nn.LSTM(4, 16, batch_first=True), nn.Linear(16, 2), nn.Linear(16, 1)
optimizer = torch.optim.Adam([*memory.parameters(), *actor.parameters(), *critic.parameters()])


@torch.no_grad()
def play():
    seen, actions, rewards, values, hidden, done = [env.reset()[0]], [], [], [], None, False
    while True:
        features, hidden = memory(torch.tensor(seen[-1])[None, None], hidden)
        values.append(critic(features).item())
        if done:
            break
        actions.append(torch.multinomial(actor(features)[0, 0].softmax(0), 1).item())
        observation, reward, terminated, truncated, _ = env.step(actions[-1])
        seen.append(observation)
        rewards.append(reward)
        done = terminated or truncated
    if terminated:
        values[-1] = 0.0
    advantages = np.array(rewards) + 0.99 * np.array(values[1:]) - values[:-1]
    for t in reversed(range(len(rewards) - 1)):
        advantages[t] += 0.99 * 0.9 * advantages[t + 1]
    columns = np.array(seen[:-1]), actions, advantages, advantages + values[:-1], np.ones(len(rewards))
    return [torch.tensor(column, dtype=torch.float32) for column in columns]


while True:
    episodes = [play() for _ in range(8)]
    seen, actions, advantages, returns, mask = (pad_sequence(x, batch_first=True) for x in zip(*episodes, strict=True))
    features, _ = memory(seen)
    log_probs = torch.distributions.Categorical(logits=actor(features)).log_prob(actions)
    losses = -log_probs * advantages + (critic(features)[..., 0] - returns) ** 2
    optimizer.zero_grad()
    ((losses * mask).sum() / mask.sum()).backward()
    optimizer.step()
