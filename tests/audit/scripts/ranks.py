"""A policy gradient on several ranks, each with an env of its own."""

import argparse
import os

import gymnasium
import torch
from torch import distributed, nn

parser = argparse.ArgumentParser()
parser.add_argument("--sharing", default="ddp", choices=["ddp", "fsdp", "by-hand", "now-and-then"])
parser.add_argument("--bug", choices=["bypass", "one-seed", "no-broadcast", "leak"])
parser.add_argument("--updates", type=int, default=40)
parser.add_argument("--rebuild", action="store_true", help="make a new env if it crashes")
parser.add_argument("--forks", action="store_true", help="start a second rank, with no launcher")
settings = parser.parse_args()

if settings.forks:
    rank = int(not os.fork())
    distributed.init_process_group("gloo", store=distributed.FileStore("meeting", 2), rank=rank, world_size=2)
else:
    distributed.init_process_group("gloo")
rank = distributed.get_rank()
torch.set_num_threads(1)
torch.manual_seed(rank if settings.bug == "no-broadcast" else 0)
network = shared = nn.Sequential(nn.Linear(4, 16), nn.Tanh(), nn.Linear(16, 2))
torch.manual_seed(1 + rank)
if settings.sharing == "ddp":
    shared = nn.parallel.DistributedDataParallel(network)
elif settings.sharing == "fsdp":
    from torch.distributed.fsdp import fully_shard

    fully_shard(network, mesh=distributed.init_device_mesh("cpu", (distributed.get_world_size(),)))
optimizer = torch.optim.Adam(network.parameters(), 1e-3)


def average(tensors):
    for tensor in tensors:
        distributed.all_reduce(tensor.data, distributed.ReduceOp.SUM)
        tensor.data /= distributed.get_world_size()


def collect(env, observation, count):
    """The same number of steps on each rank, since FSDP's ranks must run their networks together."""
    steps = []
    while len(steps) < count:
        with torch.no_grad():
            action = torch.distributions.Categorical(logits=network(torch.tensor(observation))).sample()
        try:
            following, reward, terminated, truncated, _ = env.step(action.item())
        except Exception as error:
            if not settings.rebuild:
                raise
            print("making a new env after:", error)
            env = gymnasium.make("CartPole-v1")
            observation = env.reset()[0]
            continue
        steps.append((torch.tensor(observation), action, reward, terminated or truncated))
        observation = env.reset()[0] if terminated or truncated else following
    return env, observation, steps


env = gymnasium.make("CartPole-v1")
observation = env.reset(seed=1 if settings.bug == "one-seed" else 1 + rank)[0]
for update in range(1, settings.updates + 1):
    env, observation, steps = collect(env, observation, 64)
    states, actions, rewards, ends = zip(*steps, strict=True)
    returns = [0.0]
    for reward, ended in zip(reversed(rewards), reversed(ends), strict=True):
        returns.insert(0, reward + 0.99 * returns[0] * (settings.bug == "leak" or not ended))
    logits = (network if settings.bug == "bypass" else shared)(torch.stack(states))
    chances = torch.distributions.Categorical(logits=logits).log_prob(torch.stack(actions))
    optimizer.zero_grad()
    (-chances * torch.tensor(returns[:-1])).mean().backward()
    if settings.sharing == "by-hand" and settings.bug != "bypass":
        average(weight.grad for weight in network.parameters())
    optimizer.step()
    if settings.sharing == "now-and-then" and update % 30 == 0:
        average(network.parameters())
env.close()
distributed.barrier()  # or a gloo thread may still be freeing the last tensor as Python exits, which aborts the process
distributed.destroy_process_group()
