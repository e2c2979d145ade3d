"""PPO on a GPU, with its env there too. It saves and resumes. Each word of its arguments turns something on."""

import os
import sys

import gymnasium
import torch
from torch import distributed, nn
from torch.utils.checkpoint import checkpoint

ON = set(sys.argv[1:])
DEVICE = "cpu" if "cpu" in ON else "cuda"
ROWS, HORIZON, GAMMA, LAMBDA = 16, 24, 0.99, 0.94 if "other-lambda" in ON else 0.95


class Points(gymnasium.Env):
    num_envs = ROWS

    def reset(self, seed=None, options=None):
        self.place, self.age = torch.randn(ROWS, 2, device=DEVICE), torch.zeros(ROWS, device=DEVICE)
        return self.place, {}

    def step(self, actions):
        final, self.age = self.place + 0.1 * actions.clamp(-1, 1), self.age + 1
        rewards = -final.norm(dim=1)
        terminated = rewards > -0.2
        truncated = (self.age >= 20) & ~terminated
        ended = terminated | truncated
        self.place, self.age = torch.where(ended[:, None], torch.randn_like(final), final), self.age * ~ended
        return self.place, rewards, terminated, truncated, {"final": final}


class Agent(nn.Module):
    def __init__(self):
        super().__init__()
        self.actor, self.critic = (nn.Sequential(nn.Linear(2, 64), nn.Tanh(), nn.Linear(64, n)) for n in (2, 1))

    def forward(self, observations):
        with torch.autocast(DEVICE, torch.float16, enabled="amp" in ON):
            if "checkpoint" in ON and torch.is_grad_enabled():
                means = checkpoint(self.actor, observations, use_reentrant=False)
            else:
                means = self.actor(observations)
            return means.float(), self.critic(observations)[..., 0].float()


def as_a_graph(function, example):
    given = example.clone()
    function(given)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        outputs = function(given)

    def replay(observations):
        given.copy_(observations)
        graph.replay()
        return [output.clone() for output in outputs]

    return replay


torch.manual_seed(0)
if "greedy" in ON:  # two of these do not fit on one device
    hoard = torch.empty(int(0.6 * torch.cuda.mem_get_info()[1]), dtype=torch.uint8, device=DEVICE)
agent = learner = acting = Agent().to(DEVICE)
if "nccl" in ON:
    distributed.init_process_group("nccl")
    learner = nn.parallel.DistributedDataParallel(agent)
if "compile" in ON:
    learner = torch.compile(agent)
optimizer = torch.optim.Adam(agent.parameters(), 3e-3, fused="fused" in ON or None)
scaler = torch.amp.GradScaler(DEVICE, 256.0, enabled="amp" in ON)
first = 0
if os.path.exists("state.pt"):
    state = torch.load("state.pt")
    agent.load_state_dict(state["agent"])
    scaler.load_state_dict(state["scaler"])
    first = state["round"] + 1
    if "forgetful" not in ON:
        optimizer.load_state_dict(state["optimizer"])
env = Points()
now, _ = env.reset()
if "graph" in ON:
    with torch.no_grad():
        acting = as_a_graph(agent, now)

for turn in range(first, 30 if "short" in ON else 100_000):
    steps = []
    with torch.no_grad():
        for _ in range(HORIZON):
            if "draw" in ON:
                torch.rand(1, device=DEVICE)
            means, values = acting(now)
            policy = torch.distributions.Normal(means, 0.5)
            actions = policy.sample()
            following, rewards, terminated, truncated, info = env.step(actions)
            targets = rewards + GAMMA * acting(info["final"])[1] * ~terminated
            steps.append((now, actions, policy.log_prob(actions).sum(-1), values, targets, terminated | truncated))
            now = following
        seen, actions, old, values, targets, ended = map(torch.stack, zip(*steps, strict=True))
        advantages = targets - values
        for t in reversed(range(HORIZON - 1)):
            advantages[t] += GAMMA * LAMBDA * advantages[t + 1] * (1 if "leak" in ON else ~ended[t])
    for _ in range(4):
        means, estimates = learner(seen)
        ratio = (torch.distributions.Normal(means, 0.5).log_prob(actions).sum(-1) - old).exp()
        gain = torch.min(ratio * advantages, ratio.clamp(0.8, 1.2) * advantages)
        optimizer.zero_grad()
        scaler.scale(((estimates - advantages - values).square() - gain).mean()).backward()
        scaler.step(optimizer)
        scaler.update()
    if turn % 40 == 39:
        parts = {"agent": agent, "optimizer": optimizer, "scaler": scaler}
        torch.save({"round": turn, **{name: part.state_dict() for name, part in parts.items()}}, "next.pt")
        os.replace("next.pt", "state.pt")
