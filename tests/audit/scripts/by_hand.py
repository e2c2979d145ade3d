"""An online actor and critic on Discrete observations, with bare tensors and no optimizer."""

import gymnasium as gym
import torch

env = gym.make("FrozenLake-v1")
policy, values = torch.zeros(16, 4, requires_grad=True), (0.1 * torch.randn(16, 1)).requires_grad_()
codes = torch.eye(16)
state, _ = env.reset()
while True:
    choice = torch.distributions.Categorical(logits=codes[state] @ policy)
    action = choice.sample()
    following, reward, terminated, truncated, _ = env.step(int(action))
    error = reward + 0.9 * (not terminated) * (codes[following] @ values).detach() - codes[state] @ values
    (error**2 - error.detach() * choice.log_prob(action)).sum().backward()
    with torch.no_grad():
        for weight in (policy, values):
            weight -= 0.01 * weight.grad
            weight.grad.zero_()
    state = env.reset()[0] if terminated or truncated else following
